// The notes, each beside its blame.

const reading = { filter: "", source: false };
const folderOf = (note) => note?.path.slice(1, note.path.lastIndexOf("/") + 1);
const ordered = [...Map.groupBy(data.notes, folderOf)].sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(([, notes]) => notes);

function notesView(path) {
  const note = byPath.get(path ?? "/MEMORY.md") ?? (path ? null : (ordered.find((note) => note.body) ?? ordered[0]));
  if (!data.notes.length) return [heading("Notes", ""), empty("This store has no notes yet.")];
  const list = h("nav.list", { "aria-label": "Notes" });
  const draw = () => list.replaceChildren(noteList(note));
  const filter = h("input", {
    type: "search", placeholder: "Search notes", "aria-label": "Search notes", value: reading.filter,
    oninput: ({ target }) => { reading.filter = target.value; draw(); },
    onkeydown: ({ key }) => key === "Enter" && list.querySelector("a")?.click(),
  });
  draw();
  return h(".split", h("aside", filter, list), note ? article(note) : empty("That note is not listed in this report."));
}

function matching() {
  const words = reading.filter.normalize().toLowerCase().split(/\s+/).filter(Boolean);
  const searched = (note) => (note.searched ??= `${note.path}\n${note.body?.text ?? ""}`.normalize().toLowerCase());
  return ordered.filter((note) => words.every((word) => searched(note).includes(word)));
}

/** Opens the note `step` places from the current one. */
function stepNote(step) {
  const notes = matching(), current = byPath.get(document.querySelector("article")?.dataset.path);
  const next = notes[notes.indexOf(current) + step];
  if (next) location.hash = address("notes", next.path);
}

function noteList(current) {
  const notes = matching(), list = h("");
  if (!notes.length) return empty("No note matches.");
  const show = (from) => {
    const row = (note, at, rows) => h("",
      folderOf(note) !== (folderOf(rows[at - 1]) ?? "") && h(".folder", folderOf(note) || "/"),
      h(`a.${kindOf(note.actor)}`, { href: address("notes", note.path), "aria-current": note === current && "page" },
        h("span", baseName(note.path)), h("small", bytes(note.size))));
    const back = () => { show(Math.max(0, from - 200)); list.querySelector("button, a").focus(); };
    const earlier = from > 0 && h("button.more", { onclick: back }, `Show earlier (${number(from)})`);
    list.replaceChildren(earlier || "", paged(notes.slice(from), 200, row));
  };
  show(Math.max(0, notes.indexOf(current) - 100));
  return list;
}

function article(note) {
  const text = h(".text");
  const draw = () => text.replaceChildren(blamed(note.body, reading.source || !note.body.blocks.length));
  const toggle = ({ target }) => { target.ariaPressed = reading.source = !reading.source; draw(); };
  if (note.body) draw();
  else text.append(omitted("To keep this page quick, this note’s text is left out. Raise --text-mb, unless it has over 500,000 lines, or print it:"),
    command(cli("cat", `'${note.path.replaceAll("'", "'\\''")}'`)));
  const sources = data.edges.filter(([, to]) => to === note.at).map(([from]) => data.notes[from].path);
  return h("article.card", { "data-path": note.path },
    h(".head", h("", h("h1.path", note.path.slice(1)),
      h("p.faint", `${bytes(note.size)} · last changed `, when(note.time), " by ", who(note.actor))),
      note.body?.blocks.length && h("button", { onclick: toggle, "aria-pressed": `${reading.source}` }, "Line by line")),
    text,
    h("footer", h("h2", sources.length ? "Linked from" : "No note links here"), paged(sources, 30, noteLink)));
}

function blamed(body, asSource) {
  const lines = body.text.replace(/^\uFEFF/, "").split(/\r?\n/);
  const origins = body.runs.flatMap((run) => Array(run.lines).fill(run));
  const blocks = asSource ? origins.map((_, at) => [at + 1, at + 1]) : body.blocks;
  const row = ([first, last, html], at) => {
    const distinct = (from, to) =>
      [...new Map(origins.slice(from - 1, to).map((run) => [run.position, run])).values()].sort((a, b) => b.position - a.position);
    const runs = distinct(first, last), above = at ? distinct(...blocks[at - 1]) : [];
    const continues = runs.length === 1 && above.length === 1 && above[0].position === runs[0].position;
    const content = asSource ? h("pre.line", { "data-number": first }, lines[first - 1]) : rendered(html);
    const cited = Array.from({ length: last - first + 1 }, (_, nth) => body.evidence[first + nth] ?? []).flat();
    return h(`.row.${kindOf(runs[0]?.actor ?? "")}.${continues ? "" : "starts"}`, h(".content", content, cited.map(quote)),
      h(".blame", !continues && [runs.slice(0, 2).map(origin), runs.length > 2 && h("small", `and ${runs.length - 2} earlier`)]));
  };
  return blocks.length ? paged(blocks, 1000, row) : empty("This note is empty.");
}

/** The one place where a string becomes markup. The library built it, and escaped the note's text. */
function rendered(html) {
  const prose = h(".prose");
  prose.innerHTML = html;
  for (const link of prose.querySelectorAll("a:not([href^='#'])")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
  }
  return prose;
}

function origin({ actor, time, reason, position, gap }) {
  const listed = data.changes.commits.some((commit) => commit.position === position);
  return h(".origin", who(actor), listed ? h("a", { href: address("changes", position) }, when(time)) : when(time),
    gap && h("span.tag.warn", { title: "The history before this was redacted, pruned or too large to compare" }, "or earlier"),
    reason && h("small", { title: reason }, reason));
}
