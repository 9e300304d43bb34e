// The links between notes.

import { h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { askLater } from "../core/source.js";
import { awaited, card, cardWidth, empty, heading, noteLink, notice } from "../parts/basics.js";
import { linkGraph } from "../parts/graph.js";
import { someOf } from "../parts/paging.js";

export function linksView() {
  const { answer, error } = askLater("links");
  if (!answer) return [heading("Links"), awaited(error)];
  const { totals, dead, orphans, drawing } = answer;
  const drawn = drawing.nodes.filter((node) => node.note).length;
  const deadRow = ({ from, line, target, likely }) =>
    h(
      ".row",
      h(
        "span.grow",
        h("span.dead.path", target),
        h("span.detail", `Line ${line} of `, noteLink(from, line), likely && [". It may mean ", noteLink(likely)]),
      ),
    );
  return [
    heading("Links", `${count(totals.links, "link")} between notes. Point at a note to see its neighbours.`),
    card(
      "The graph",
      drawn < drawing.linked_notes &&
        h("span.faint.small", `The best-linked ${number(drawn)} of ${count(drawing.linked_notes, "note")}`),
      drawing.nodes.length ? linkGraph(drawing, cardWidth()) : empty("No note links to another."),
      totals.cut > 0 &&
        notice(`Not all links were read in ${count(totals.cut, "note")}, which the links command names.`),
    ),
    h(
      ".columns.even",
      listCard(count(totals.dead, "dead link"), dead, totals.dead, deadRow, "Every link leads to a note."),
      listCard(
        `${count(totals.orphans, "note")} that nothing links to`,
        orphans,
        totals.orphans,
        (note) => h(".row", noteLink(note)),
        "Every note has a link to it.",
      ),
    ),
  ];
}

function listCard(title, listed, total, row, ifEmpty) {
  const { items, more } = someOf(ifEmpty, listed, 15);
  return card(
    title,
    null,
    items.length ? items.map(row) : empty(ifEmpty),
    more,
    !more && total > listed.length && notice(`Only the first ${number(listed.length)} are listed.`),
  );
}
