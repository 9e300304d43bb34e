// Searching notes and conversations.

import { h } from "../core/dom.js";
import { count, shortId, sum, when } from "../core/format.js";
import { address, state, update } from "../core/router.js";
import { askLater, isLive, report } from "../core/source.js";
import { empty, failure, heading, notice } from "../parts/basics.js";
import { speakerOf } from "../parts/events.js";
import { excerpt } from "../parts/excerpt.js";
import { choice, field, form } from "../parts/forms.js";
import { textOfLine } from "../parts/lines.js";

const SCOPES = { all: "Everything", notes: "Notes", transcripts: "Conversations" };
const LINES_OF_A_HIT = 3;
const MOST_REPORT_HITS = 50;

export function searchView() {
  const [query, scope] = [state.sought?.trim(), state.scope ?? "all"];
  const { answer, error } = query
    ? isLive
      ? askLater({ search: { query, scope } })
      : { answer: searchReport(query) }
    : {};
  // The last results stay until the next ones come.
  if (answer || error || !query) state.found = answer;
  const { hits = [], warnings = [] } = state.found ?? {};
  const search = () => update({ sought: state.query });
  const scopeChoice = ([value, label]) =>
    choice(label, { type: "radio", name: "scope", checked: scope === value, onchange: () => update({ scope: value }) });
  const progress = answer
    ? hits.length
      ? `${count(hits.length, "result")}, best first`
      : "Nothing matches."
    : "Searching…";
  return [
    heading(
      "Search",
      isLive
        ? "The same search that agents use."
        : "Finds words in this report’s notes. “dreamstore ui” has the agents’ own search, with conversations.",
    ),
    form({ submit: search }, [
      field("Words or a question", state, "query", {
        id: "query",
        type: "search",
        "data-first-focus": true,
        onpause: search,
      }),
      isLive &&
        h(".actions", { role: "radiogroup", "aria-label": "Where to search" }, Object.entries(SCOPES).map(scopeChoice)),
    ]),
    failure(error),
    warnings.map((warning) => notice(warning)),
    h("", { role: "status" }, query && !error && empty(progress)),
    hits.length > 0 && h(".card.flush", hits.map(hitRow)),
  ];
}

export function hitRow({ address: at, note, title, time, snippet }) {
  const { first, pieces } = bestLines(snippet);
  const line = at.first_line + first;
  const href = note ? address("notes", note.id, line) : address("conversations", at.session, at.number);
  const place = note
    ? h("span.path", `${note.path.slice(1)}:${line}`)
    : [speakerOf(at), h("span.faint.small", `in ${title ?? `session ${shortId(at.session)}`}`)];
  return h(
    "a.row.hit",
    { href },
    h("span.byline", place, h("span.end", when(time))),
    pieces.map((each) => h("span.said.excerpt", excerpt(each))),
  );
}

/** The lines of a passage that have most marked text, in their order, and the place of the best. */
function bestLines(snippet) {
  const lines = [{ at: 0, pieces: [], marks: 0 }];
  for (const [nth, piece] of snippet.entries()) {
    const [start, ...others] = piece.split("\n");
    lines.at(-1).pieces.push(start);
    lines.at(-1).marks += nth % 2 ? start.length : 0;
    for (const text of others) lines.push({ at: lines.length, pieces: nth % 2 ? ["", text] : [text], marks: 0 });
  }
  const hasMarks = lines.some(({ marks }) => marks > 0);
  const filled = lines.filter(({ pieces, marks }) => (hasMarks ? marks > 0 : pieces.join("").trim()));
  const best = filled.toSorted((a, b) => b.marks - a.marks).slice(0, LINES_OF_A_HIT);
  return { first: best[0]?.at ?? 0, pieces: filled.filter((line) => best.includes(line)).map((line) => line.pieces) };
}

/** A report has no index. A note must hold every word, and ranks by how many of them its best line has. */
function searchReport(query) {
  const words = query
    .normalize()
    .split(/\s+/)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const patterns = words.map((word) => new RegExp(word, "iu"));
  const score = (text) => sum(patterns, (pattern) => pattern.test(text));
  const answers = Object.entries(report.answers);
  const of = (view) => answers.filter(([question]) => question.startsWith(`{"${view}":`)).map(([, answer]) => answer);
  const inFull = new Map(of("note").map((note) => [note.id, note]));
  const hits = of("folder")
    .flatMap(({ items }) => items.filter((item) => item.id))
    .flatMap((note) => {
      const { lines = [], time } = inFull.get(note.id) ?? {};
      note.texts ??= lines.map((line) => textOfLine(line).normalize());
      if (score([note.path, ...note.texts].join("\n")) < words.length) return [];
      const scores = note.texts.map(score);
      const best = scores.reduce((found, each, at) => (each > scores[found] ? at : found), 0);
      const snippet = (note.texts[best] ?? "").split(new RegExp(`(${words.join("|")})`, "iu"));
      return [{ address: { first_line: best + 1 }, note, time, snippet, rank: (scores[best] ?? 0) + score(note.path) }];
    });
  return { hits: hits.sort((a, b) => b.rank - a.rank).slice(0, MOST_REPORT_HITS) };
}
