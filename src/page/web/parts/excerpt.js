// A line of markdown outside its note, in a diff or a search result. It is lightly styled, and keeps its markup.

import { h } from "../core/dom.js";

const INLINE = /(`[^`]+`)|(\*\*)([^*]+)(\*\*)|(\[\[?)([^[\]]+)(\]\]|\]\([^()]*\))/;
/** For the text before a match of `INLINE`, and then for each of its groups. */
const INLINE_STYLES = ["", "code", "markup", "strong", "markup", "markup", "", "markup"];

/** Every second of the `pieces` is marked. */
export function excerpt(pieces) {
  const runs = pieces
    .join("")
    .split(INLINE)
    .flatMap((text, at) => (text ? [{ text, style: INLINE_STYLES[at % INLINE_STYLES.length] }] : []))
    .reverse();
  return pieces.map((piece, at) => (at % 2 ? h("mark", takeRuns(runs, piece.length)) : takeRuns(runs, piece.length)));
}

/** Draws the next `length` characters, and takes them off the end of `runs`. */
function takeRuns(runs, length) {
  const drawn = [];
  for (let left = length; left > 0; ) {
    const { text, style } = runs.pop();
    if (text.length > left) runs.push({ text: text.slice(left), style });
    drawn.push(style ? h(`span.${style}`, text.slice(0, left)) : text.slice(0, left));
    left -= text.length;
  }
  return drawn;
}
