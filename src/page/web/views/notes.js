// The notes, each beside where its lines came from.

import { h } from "../core/dom.js";
import { baseName, bytes, count, dotted, when } from "../core/format.js";
import { address, redraw, state } from "../core/router.js";
import { ask, askLater, isLive } from "../core/source.js";
import { empty, heading, noteLink, notice, who } from "../parts/basics.js";
import { openEditor, orphanedDraft } from "../parts/editor.js";
import { button } from "../parts/forms.js";
import { noteLines, textOfLine } from "../parts/lines.js";
import { pages } from "../parts/paging.js";

/** Up to this many folders at the top are open from the start. */
const FEW_FOLDERS = 8;
/** The folders that the owner has opened or closed. They stay so from note to note. */
const toggledFolders = new Map();

export async function notesView(id, line) {
  // Once shown, the first note stays, even if another takes its place as the first.
  state.noteId ??= id ?? (await ask("store")).first_note;
  if (!state.noteId) return [heading("Notes"), empty("This store has no notes yet.")];
  const note = await ask({ note: { id: state.noteId } }).catch((error) => ({ error }));
  return h(
    ".split",
    note.error ? missingNote(note.error) : noteArticle(note, Number.parseInt(line, 10) || undefined),
    h("nav.tree", { id: "tree", tabindex: -1, "aria-label": "Notes" }, await folderRows("/", note.path ?? "")),
  );
}

function missingNote(error) {
  if (state.hasDeleted) {
    const changes = h("a", { href: address("changes") }, "Changes");
    return h(
      ".missing",
      heading("The note is deleted", ["Its history stays. To bring it back, undo that in ", changes, "."]),
    );
  }
  const gone = "It may have been deleted, or the address cut off. Choose another from the list.";
  const leftOut = "This report does not hold its text. Raise --text-mb, or use “dreamstore ui”.";
  const why = error.status === 404 || error.status === 422 ? (isLive ? gone : leftOut) : error.message;
  return h(".missing", heading("That note is not here"), notice(why), state.editor && orphanedDraft(state.editor));
}

function noteArticle(note, chosen) {
  const links = askLater({ note_links: { id: note.id } }).answer;
  const editAll = () => openEditor(note, note.lines.map(textOfLine), 1, note.lines.length, { isWholeNote: true });
  const toList = button("All notes", () => document.getElementById("tree").focus(), { tone: "narrow-only" });
  return h(
    "article.card",
    { key: note.id },
    heading(
      h("span.path", note.path.slice(1)),
      dotted(bytes(note.size), ["changed ", when(note.time), " by ", who(note.actor)]),
      h(".actions", toList, isLive && button("Edit the note", editAll)),
    ),
    noteLines(note, links, chosen),
    !note.lines.length && empty("This note is empty."),
    links && backlinks(links),
  );
}

function backlinks({ sources, source_count }) {
  const others =
    source_count > sources.length && h("span.faint", `and ${count(source_count - sources.length, "other")}`);
  return h(
    ".backlinks",
    h("h2", sources.length ? "Linked from" : "No note links here"),
    sources.map((source) => noteLink(source)),
    others,
  );
}

async function folderRows(path, current) {
  const leadsToCurrent = (item) => current === item.path || (!item.id && current.startsWith(item.path));
  const until = current.startsWith(path) ? leadsToCurrent : undefined;
  const { items, more } = await pages(`folder ${path}`, (after) => ({ folder: { path, after } }), until);
  const [folders, notes] = [items.filter((item) => !item.id), items.filter((item) => item.id)];
  const noteRow = (item) =>
    h(
      "a",
      {
        key: item.id,
        href: address("notes", item.id),
        title: item.path.slice(1),
        "aria-current": item.path === current && "page",
      },
      baseName(item.path),
    );
  const folderRow = async (item) => {
    const isOpen =
      toggledFolders.get(item.path) ?? (leadsToCurrent(item) || (path === "/" && folders.length <= FEW_FOLDERS));
    const onclick = () => {
      toggledFolders.set(item.path, !isOpen);
      redraw();
    };
    const opener = h(
      "button.disclosure",
      { type: "button", "aria-expanded": `${isOpen}`, onclick },
      baseName(item.path),
    );
    return h(".folder", { key: item.path }, opener, isOpen && h(".inside", await folderRows(item.path, current)));
  };
  return [notes.map(noteRow), await Promise.all(folders.map(folderRow)), more];
}

/** Opens the note that is `step` places from the current one in the list. */
export function stepNote(step) {
  const links = [...document.querySelectorAll(".tree a")];
  links[links.findIndex((link) => link.ariaCurrent) + step]?.click();
}
