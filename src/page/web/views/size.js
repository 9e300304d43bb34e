// Where the bytes are.

import { h } from "../core/dom.js";
import { baseName, bytes, count, folderOf } from "../core/format.js";
import { address, go, state } from "../core/router.js";
import { askLater } from "../core/source.js";
import { awaited, card, cardWidth, empty, heading, noteLink } from "../parts/basics.js";
import { button } from "../parts/forms.js";
import { someOf } from "../parts/paging.js";
import { treemap } from "../parts/treemap.js";

export function sizeView() {
  const { answer, error } = askLater("sizes");
  const title = heading("Size", "Where the bytes are. Open a folder to look inside it.");
  if (!answer) return [title, awaited(error)];
  const { folders, notes } = answer;
  const folder = folders.find(({ path }) => path === state.folder) ?? folders[0];
  if (!folder?.size) return [title, empty("There is nothing to measure yet.")];
  const byFolder = Map.groupBy(
    [...folders.slice(1), ...notes].sort((a, b) => b.size - a.size),
    (item) => folderOf(item.path),
  );
  const above = folders
    .filter(({ path }) => folder.path.startsWith(path) && path !== folder.path)
    .sort((a, b) => a.path.length - b.path.length);
  const name = ({ path }) => (path === "/" ? "All notes" : baseName(path));
  const crumbs = above.map((each) =>
    button(name(each), () => go(address("size"), { folder: each.path }), { tone: "quiet" }),
  );
  const largest = someOf(
    "largest pages",
    notes.filter(({ path }) => path.startsWith(folder.path)),
    10,
  );
  return [
    title,
    card(
      [crumbs, name(folder)],
      h("span.faint.small", `${bytes(folder.size)} in ${count(folder.notes, "note")}`),
      treemap(folder, (path) => byFolder.get(path) ?? [], cardWidth(), 480),
    ),
    card(
      "Largest notes",
      null,
      largest.items.map((note) => h(".row", h("span.grow", noteLink(note)), h("span", bytes(note.size)))),
      largest.more,
    ),
  ];
}
