// Undoing a commit or a dream, after seeing what that will touch.

import { h } from "../core/dom.js";
import { address, go, state, update } from "../core/router.js";
import { failure, notice } from "./basics.js";
import { fileDiff, reach } from "./diff.js";
import { button, field, form, perform } from "./forms.js";
import { pages } from "./paging.js";

/** With more notes than this, their names matter more than their lines. */
const MOST_UNFOLDED = 3;

export const undoButton = () => button("Undo…", () => update({ undo: {} }, "undo-title"), { id: "undo" });

/** Shown once `undoButton` is pressed. `undo` is `{ commit }` or `{ dream }`, and `title` starts its reason. */
export async function undoPanel(undo, title) {
  const draft = state.undo;
  if (!draft) return null;
  const preview = await pages("undo pages", (after) => ({ undo_preview: { undo, after } })).catch((error) => ({
    error,
  }));
  if (preview.error) return failure(preview.error);
  const effect = reach(preview.totals, ["bring back", "change", "delete"]);
  const done = (left) => {
    state.undo = null;
    // A dream's page shows what was undone, but a commit's does not.
    if (undo.commit) go(address("changes"));
    return {
      say: left.length ? "Undone, except where others had edited since." : "Undone.",
      focus: undo.dream && "dream-state",
    };
  };
  const reason = () => (draft.reason?.trim() ? `${title}: ${draft.reason}` : title);
  const submit = () => perform(draft, { undo: { undo, reason: reason() } }, done);
  return h(
    "section.card.undo",
    h(
      "h2",
      { id: "undo-title", tabindex: -1 },
      effect ? `Undoing this will ${effect}` : "There is nothing left to undo",
    ),
    h("p.faint", "What others have written since stays. An undo is a new commit, which can be undone in turn."),
    preview.left.map(({ path, reason }) => notice(`${path?.slice(1) ?? "A redacted note"}: ${reason}.`)),
    form(
      { draft, submit, cancel: () => update({ undo: null }, "undo") },
      effect && field("Why? (optional)", draft, "reason"),
      [effect && button(`Undo, and ${effect}`, null, { tone: "danger" })],
    ),
    preview.items.map((diff, at) => fileDiff(`undo ${at}`, diff, { isFolded: preview.items.length > MOST_UNFOLDED })),
    preview.more,
  );
}
