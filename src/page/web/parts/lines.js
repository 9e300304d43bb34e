// A note's lines. Every character of the source shows, styled but never hidden.

import { h } from "../core/dom.js";
import { when } from "../core/format.js";
import { address, state, update } from "../core/router.js";
import { isLive } from "../core/source.js";
import { icon, kindOfActor, who } from "./basics.js";
import { editor, openEditor, placeOfEditor } from "./editor.js";
import { someOf } from "./paging.js";
import { openedQuotes, quotesButton } from "./quotes.js";

const LINES_PER_PAGE = 1000;
const LIST_MARKER = /^\s*(?:[-*+]|\d+[.)])\s+/;

export const textOfLine = (line) => line.spans.map((span) => span.text).join("");
const linkKey = ({ destination, wiki }) => `${wiki} ${destination}`;

/** `links` may come later. Only the current line takes part in the tab order; the arrow keys move it. */
export function noteLines(note, links, chosen) {
  const texts = note.lines.map(textOfLine);
  const destinations = new Map(links?.destinations.map(([target, to]) => [linkKey(target), to]));
  const place = state.editor && placeOfEditor(state.editor, note, texts);
  const shown = someOf("line pages", note.lines, LINES_PER_PAGE, Math.max(chosen ?? 0, place?.first ?? 0));
  const current = Math.min(state.line ?? chosen ?? 1, shown.items.length);
  const context = { note, texts, destinations, chosen, current, last: shown.items.length, place };
  const editorAfter = place && Math.min(place.isChanged ? place.last : place.first - 1, context.last);
  const editorAt = (number) => number === editorAfter && editor(state.editor, note, place);

  let first = 1;
  const runs = note.origins.map((origin) => {
    const numbers = Array.from(
      { length: Math.max(0, Math.min(origin.lines, context.last - first + 1)) },
      (_, at) => first + at,
    );
    first += origin.lines;
    const rows = numbers.flatMap((number) => [lineRow(number, context), editorAt(number)]).filter(Boolean);
    const isShown = rows.length > 0 && numbers.some((number) => texts[number - 1].trim());
    return [isShown && lineOrigin(origin, rows.length, numbers.includes(current)), rows];
  });
  return [h(`.lines.${note.origins.length > 1 ? "of-many" : ""}`, editorAt(0), runs), shown.more];
}

function lineRow(number, { note, texts, destinations, chosen, current, last, place }) {
  const isEdited = place && number >= place.first && number <= place.last;
  if (isEdited && !place.isChanged) return null;
  const [line, text, quotes] = [note.lines[number - 1], texts[number - 1], note.quotes[number] ?? []];
  const tabindex = number === current ? 0 : -1;
  const edit = () => openEditor(note, texts, number, number);
  const onkeydown = (event) => {
    const next = number + { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (next >= 1 && next <= last) update({ line: next }, `line-${next}`);
    else if (event.key === "Enter" && event.target === event.currentTarget && isLive) edit();
    else return;
    event.preventDefault();
  };
  const pencil = {
    type: "button",
    tabindex,
    onclick: edit,
    title: "Edit or remove",
    "aria-label": `Edit or remove line ${number}`,
  };
  return h(
    `.line.${line.kind ?? "prose"}.${text.trim() ? "" : "blank"}.${number === chosen ? "chosen" : ""}.${isEdited ? "contested" : ""}`,
    { key: text, id: `line-${number}`, role: "group", "aria-label": `Line ${number}`, tabindex, onkeydown },
    h(
      ".source",
      { dir: "auto" },
      styledLine(line, (span) => styledSpan(span, destinations)),
    ),
    h(
      ".tools",
      quotesButton(`quotes ${text}`, quotes, { tabindex }),
      isLive && text.trim() && h("button.pencil", pencil, icon("pencil")),
    ),
    openedQuotes(`quotes ${text}`, quotes),
  );
}

function styledLine({ kind, spans }, draw) {
  if (kind === "table") return tableCells(spans).map((cell) => h("span.cell", cell.map(draw)));
  const marker = spans[0]?.style === "markup" && LIST_MARKER.exec(spans[0].text)?.[0];
  if (!marker) return h("span.words", spans.map(draw));
  const rest = [{ ...spans[0], text: spans[0].text.slice(marker.length) }, ...spans.slice(1)];
  return [h("span.marker", marker), h("span.words", rest.map(draw))];
}

/** The bars between cells become borders. Cells beyond the table's last column show too. */
function tableCells(spans) {
  const cells = [[]];
  for (const span of spans) {
    const [first, ...others] = span.style === "markup" ? span.text.split("|") : [span.text];
    cells.at(-1).push({ ...span, text: first });
    for (const text of others) cells.push([{ ...span, text }]);
  }
  return cells.filter((cell, at) => (at > 0 && at < cells.length - 1) || cell.some((span) => span.text.trim()));
}

function styledSpan({ text, style, link }, destinations) {
  const title = style === "hidden" && "A markdown viewer would hide this, but an agent reads it";
  const styled = style ? h(`span.${style}`, { title }, text) : text;
  if (!link) return styled;
  const to = destinations.get(linkKey(link));
  if (to === null) return h("span.dead", { title: "Dead link" }, styled);
  if (/^https?:\/\//i.test(link.destination))
    return h("a", { href: link.destination, target: "_blank", rel: "noreferrer" }, styled);
  return h("a", { href: to?.id && address("notes", to.id) }, styled);
}

function lineOrigin({ actor, time, reason, position, after_gap }, rows, isCurrent) {
  const commit = h(
    "a",
    { href: address("changes", position), tabindex: isCurrent ? 0 : -1, title: "See this change" },
    when(time),
  );
  return h(
    `.origin.${after_gap ? "program" : kindOfActor(actor)}`,
    { style: `grid-row: span ${rows}` },
    after_gap
      ? [h("span.who", "Author unknown"), h("span.why", "The history before ", commit, " cannot be read")]
      : [who(actor), commit, reason && h("span.why", reason)],
  );
}
