// Diffs, and the totals of a change.

import { h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { state } from "../core/router.js";
import { disclosure, noteLink, notice, tag } from "./basics.js";
import { excerpt } from "./excerpt.js";
import { openedQuotes, quotesButton } from "./quotes.js";

const DIFF_LINES = { added: ["ins", "+"], removed: ["del", "−"], kept: ["span", ""] };

export const tally = ({ added, removed }) =>
  h(
    "span.tally",
    added > 0 && h("span.good", `+${number(added)}`),
    removed > 0 && h("span.bad", `−${number(removed)}`),
  );

/** Such as "deletes 14 notes and changes 1 note". */
export function reach({ created, modified, deleted }, [creates, changes, deletes]) {
  const parts = [
    [deletes, deleted],
    [changes, modified],
    [creates, created],
  ].filter(([, n]) => n > 0);
  return new Intl.ListFormat("en-GB").format(parts.map(([verb, n]) => `${verb} ${count(n, "note")}`));
}

/** Each line that is added or removed offers its own `quotes`. */
export function diffLines(name, lines, quotes = []) {
  const byLine = Map.groupBy(quotes, (each) => each.line.trim());
  const draw = ({ is, text }, at) => {
    if (is === "gap") return h(".diff-gap", "⋯");
    const [element, sign] = DIFF_LINES[is];
    const own = (is !== "kept" && byLine.get(text.join("").trim())) || [];
    const opener = `${name} quotes ${at}`;
    const line = h(
      `.diff-line.${is}`,
      h("span.sign", { "aria-hidden": "true" }, sign),
      h(`${element}.excerpt`, excerpt(text)),
      quotesButton(opener, own),
    );
    return [line, openedQuotes(opener, own)];
  };
  return lines.length > 0 && h(".diff", lines.map(draw));
}

/** The note that a diff is about, and what happened to it. */
export function diffTitle({ old_path, new_path }, id) {
  const path = new_path ?? old_path;
  return [
    old_path && new_path && old_path !== new_path && h("span.path", `${old_path.slice(1)} →`),
    path ? noteLink({ path, id }) : h("span.faint", "A redacted note"),
    !old_path && tag("new", "good"),
    !new_path && tag("deleted", "bad"),
  ];
}

/** The lines of a diff that `isFolded` open on demand. */
export function fileDiff(name, diff, { id, reason, quotes, isFolded } = {}) {
  const body = () => [
    reason && h("p.reason", reason),
    diff.lines ? diffLines(name, diff.lines, quotes) : notice("The text was redacted or pruned."),
    diff.cut && notice("The rest of this diff is left out."),
  ];
  return h(
    ".box",
    { key: name },
    h(".box-head", diffTitle(diff, id), h("span.end", tally(diff), isFolded && disclosure(name, "Lines"))),
    (!isFolded || state[name]) && body(),
  );
}
