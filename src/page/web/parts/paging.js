// Long lists, a page at a time.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { redraw, state } from "../core/router.js";
import { ask, inReport, isLive } from "../core/source.js";
import { notice } from "./basics.js";

/** How many pages are fetched unasked, in search of the item that a view is about. */
const MOST_PAGES_UNASKED = 10;

/**
 * The first page's answer, with the `items` of every page that is shown, and a button for `more`.
 * `question` makes the question for the page that follows `after`. Pages are fetched `until` an item is found.
 */
export async function pages(name, question, until = () => true) {
  const first = await ask(question(null));
  const items = [...first.items];
  let [next, shown] = [first.next, 1];
  const canAsk = () => next != null && (isLive || inReport(question(next)));
  while (canAsk() && (shown < (state[name] ?? 1) || (shown < MOST_PAGES_UNASKED && !items.some(until)))) {
    const page = await ask(question(next));
    items.push(...page.items);
    [next, shown] = [page.next, shown + 1];
  }
  const leftOut = next != null && notice("The rest is left out of this report.");
  return { ...first, items, more: canAsk() ? moreButton("Show more", name, shown + 1) : leftOut };
}

/** The same, for a list that is already here. At least the first `needed` items are shown. */
export function someOf(name, all, size, needed = 0) {
  const shown = Math.max(state[name] ?? 1, Math.ceil(needed / size));
  const left = all.length - shown * size;
  return {
    items: all.slice(0, shown * size),
    more: left > 0 && moreButton(`Show more (${number(left)} left)`, name, shown + 1),
  };
}

function moreButton(label, name, wanted) {
  const onclick = async ({ currentTarget }) => {
    const last = currentTarget.previousElementSibling;
    state[name] = wanted;
    await redraw();
    const added = last?.nextElementSibling;
    (added?.querySelector("a, button") ?? added)?.focus({ preventScroll: true });
  };
  return h("button.more", { type: "button", onclick }, label);
}
