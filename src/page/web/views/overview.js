// What failed, what waits, and what is new.

import { h } from "../core/dom.js";
import { bytes, count, dotted, sum, when } from "../core/format.js";
import { address } from "../core/router.js";
import { ask, askLater, isLive, report } from "../core/source.js";
import { card, command, empty, failure, heading, notice, who } from "../parts/basics.js";
import { diffLines, diffTitle } from "../parts/diff.js";
import { indexMeters } from "./context.js";
import { dreamRow, hasFailed } from "./dreams.js";

/** Headings, rules and fields of front matter, which say less than the lines around them. */
const STRUCTURE = /^\s*(#+ |[-|: ]+$|[a-z_]\w*:( |$))/;
const NEW_LINES_SHOWN = 3;
const NEW_CHARACTERS_SHOWN = 240;
const DREAMS_SHOWN = 5;

export async function overviewView() {
  const { answer: totals, error } = askLater("totals");
  const [store, { news, dreams, index }] = await Promise.all([ask("store"), ask("overview")]);
  const failed = dreams.filter(hasFailed);
  const waiting = dreams.filter((dream) => !hasFailed(dream));
  const link = (view, text) => h("a.small", { href: address(view) }, text);
  const others = (some) => some.length > DREAMS_SHOWN && link("dreams", `${some.length - DREAMS_SHOWN} more`);
  const dreamCard = (title, some) =>
    some.length > 0 && card(title, others(some), some.slice(0, DREAMS_SHOWN).map(dreamRow));
  return [
    heading(`What ${store.name} remembers`, store.description),
    reportLimits(),
    h(
      ".columns",
      h(
        ".column",
        dreamCard("Failed", failed),
        dreamCard("Waiting", waiting),
        card(
          "Recently changed notes",
          link("changes", "All changes"),
          news.length ? news.map(newsItem) : await noNotes(totals),
        ),
      ),
      h(
        ".column",
        card("In this store", null, totals ? holdings(totals) : (failure(error) ?? empty("Counting…"))),
        card("The index", link("context", "Context"), indexMeters(index)),
      ),
    ),
  ];
}

async function noNotes(totals) {
  if (!totals?.transcripts) return empty("There are no notes yet.");
  return [
    empty(`There are no notes yet. A dream can propose some from the ${count(totals.transcripts, "conversation")}.`),
    totals.unread > 0 && (await command("dream run", "--model", "MODEL")),
  ];
}

function holdings({ notes, bytes: size, transcripts, unread }) {
  const row = (view, label, detail) =>
    h("a.row", { href: address(view) }, h("strong.grow", label), h("span.faint.small", detail));
  return [
    row("notes", count(notes, "note"), bytes(size)),
    row(
      "conversations",
      count(transcripts, "conversation"),
      transcripts > 0 && (unread ? `${unread} unread by dreams` : "all read by dreams"),
    ),
  ];
}

/** What a note's last change wrote, or what it removed if it wrote nothing. */
function newsItem({ id, position, actor, time, reason, quotes, diff }) {
  const filled = (is) => (diff.lines ?? []).filter((line) => line.is === is && line.text.join("").trim());
  const lines = filled("added").length ? filled("added") : filled("removed");
  const facts = lines.filter((line) => !STRUCTURE.test(line.text.join("")));
  const shown = firstLines(facts.length ? facts : lines);
  const commit = h("a", { href: address("changes", position) }, when(time));
  const name = `news ${position} ${diff.new_path ?? diff.old_path}`;
  return h(
    ".news",
    { key: name },
    h(".byline", diffTitle(diff, id), h("span.end", who(actor), commit)),
    diffLines(name, shown, quotes),
    h(
      "p.faint.small",
      dotted(
        lines.length > shown.length && `and ${diff.cut ? "more" : count(lines.length - shown.length, "more line")}`,
        reason,
      ),
    ),
  );
}

/** The first line, and those after it that there is room for, with no words marked. */
function firstLines(lines) {
  const plain = lines.slice(0, NEW_LINES_SHOWN).map(({ is, text }) => ({ is, text: [text.join("")] }));
  const lengthUpTo = (at) => sum(plain.slice(0, at + 1), ({ text }) => text[0].length);
  return plain.filter((_, at) => at === 0 || lengthUpTo(at) <= NEW_CHARACTERS_SHOWN);
}

function reportLimits() {
  if (isLive || report.notes.in_full === report.notes.all) return null;
  const { all, listed, in_full } = report.notes;
  return notice(
    `This report holds the text of ${count(in_full, "note")} of ${all}: the index and the newest. Raise --text-mb for more.`,
    listed < all && ` The oldest ${count(all - listed, "note")} are not listed.`,
  );
}
