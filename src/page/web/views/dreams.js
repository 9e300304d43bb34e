// The dreams, and the review of one proposal.

import { h } from "../core/dom.js";
import { capitalized, count, dotted, MINUTE, when } from "../core/format.js";
import { address, state, update } from "../core/router.js";
import { isLive } from "../core/source.js";
import { card, command, empty, failure, heading, notice, tag } from "../parts/basics.js";
import { checkList } from "../parts/checks.js";
import { reach } from "../parts/diff.js";
import { button, field, form, perform } from "../parts/forms.js";
import { pages, someOf } from "../parts/paging.js";
import { proposedChange } from "../parts/proposed-change.js";
import { undoButton, undoPanel } from "../parts/undo.js";

const DREAM_TONES = {
  open: "accent",
  applied: "good",
  failed: "bad",
  stalled: "bad",
  running: "warn",
  pending: "warn",
};
const STALLED = "it gives no sign of life, so its process has probably ended";
const PROGRESS_SECONDS = 2;

export const hasFailed = (dream) => ["failed", "stalled"].includes(dream.state);
const isUnderWay = (dream) => ["pending", "running"].includes(dream.state);
const troubleOf = (dream) => (dream.state === "stalled" ? STALLED : dream.error);
const dreamTitle = (dream) => `${capitalized(dream.name)} dream`;

function dreamTag(dream) {
  const label = dream.state === "open" ? "waiting for review" : dream.state;
  return tag(label, DREAM_TONES[dream.state], { "data-stale-after": isUnderWay(dream) && PROGRESS_SECONDS });
}

function dreamFacts(dream) {
  const { state: is, summary, waiting, progress, is_untouched } = dream;
  if (!summary) return capitalized(troubleOf(dream) ?? progress.stage);
  const effect = reach(summary, ["create", "edit", "delete"]);
  const facts = dotted(
    is === "open" && `${count(waiting, "change")} to review`,
    is_untouched && summary.held > 0 && `${summary.held} held by a check`,
    effect && `Proposed to ${effect}`,
  );
  return facts.length ? facts : "No changes";
}

export const dreamRow = (dream) =>
  h(
    "a.row",
    { key: dream.id, href: address("dreams", dream.id) },
    h("span.grow", h("strong", dreamTitle(dream)), " ", dreamTag(dream), h("span.detail", dreamFacts(dream))),
    when(dream.time, MINUTE),
  );

export async function dreamsView(id) {
  if (id) return dreamView(id);
  const dreams = await pages("dream pages", (after) => ({ dreams: { after } }));
  return [
    heading("Dreams", "A dream proposes changes, code checks them, and you decide which to take."),
    dreams.items.length
      ? h(".card.flush", dreams.items.map(dreamRow), dreams.more)
      : [empty("No dream has run yet. This one tidies the notes, and needs no model:"), await command("dream run")],
  ];
}

async function dreamView(id) {
  const proposal = await pages("change pages", (after) => ({ dream: { id, after } }));
  const { dream, forgotten } = proposal;
  state.dream ??= {};
  const lead = dotted(
    dreamTag(dream),
    when(dream.time, MINUTE),
    dream.progress.calls > 0 && count(dream.progress.calls, "model call"),
  );
  const title = heading([dreamTitle(dream)], lead, isLive && proposal.applied > 0 && undoButton());
  if (!dream.summary) return [title, await unfinishedDream(dream)];
  const remarks = someOf("remark pages", proposal.remarks, 10);
  return [
    title,
    isLive
      ? [await undoPanel({ dream: id }, `Undo the ${dream.name} dream`), reviewBar(proposal)]
      : await reviewCommands(proposal),
    checkList(proposal.checks),
    proposal.items.length
      ? proposal.items.map((change) => proposedChange(id, change))
      : empty("It found nothing to change."),
    proposal.more,
    forgotten.length > 0 && notice(`These changes were forgotten with their source: ${forgotten.join(", ")}.`),
    remarks.items.length > 0 &&
      card(
        "Noticed and left alone",
        null,
        remarks.items.map((remark) => h("p.row", remark)),
        remarks.more,
      ),
  ];
}

function actOnDream(action, say) {
  return perform(state.dream, action, () => {
    state.dream = {};
    return { say, focus: "dream-state" };
  });
}

/** Accepting names the changes that fit, so one that no longer does cannot block the rest. */
function reviewBar({ dream: { id: dream }, passed, waiting, applied }) {
  const draft = state.dream;
  const acceptAll = () =>
    actOnDream({ accept: { dream, changes: passed } }, `${count(passed.length, "change")} applied.`);
  const rejectAll = () =>
    actOnDream(
      { reject: { dream, change: null, reason: draft.reason ?? "" } },
      "The changes that waited are rejected.",
    );
  const discard = () => actOnDream({ discard: { dream } }, "The changes that waited are discarded.");
  const confirmation = (submit, verb, explanation) =>
    form(
      { draft, submit, cancel: () => update({ dream: {} }, "dream-state") },
      explanation,
      button(`${verb} ${count(waiting, "change")}`, null, { tone: "danger", id: "confirm" }),
    );
  const steps = {
    reject: () =>
      confirmation(
        rejectAll,
        "Reject",
        field("Why? Later dreams are told. (optional)", draft, "reason", { id: "why" }),
      ),
    discard: () =>
      confirmation(
        discard,
        "Discard",
        h("p", "This does not call them wrong, so a later dream may propose them again."),
      ),
  };
  const buttons = [
    passed.length > 0 && button(`Accept the ${passed.length} that passed`, acceptAll, { tone: "primary" }),
    button("Reject all…", () => update({ dream: { step: "reject" } }, "why")),
    button("Discard…", () => update({ dream: { step: "discard" } }, "confirm")),
  ];
  return h(
    ".review-bar",
    h(
      "p",
      { id: "dream-state", tabindex: -1 },
      dotted(h("strong", waiting ? `${count(waiting, "change")} to review` : "Nothing waits"), `${applied} applied`),
    ),
    waiting > 0 && (steps[draft.step]?.() ?? h(".actions", buttons)),
    !draft.step && failure(draft.error),
  );
}

async function reviewCommands({ dream, waiting, passed, items }) {
  const first = items.find((change) => ["proposed", "held"].includes(change.state.is));
  if (!waiting) return null;
  return card(
    "Reviewing it",
    null,
    h(
      "p",
      "“dreamstore ui” lets you accept, reword or reject each change. These commands take all that passed, or one change:",
    ),
    passed.length > 0 && (await command("dream apply", dream.id)),
    first && (await command("dream apply", dream.id, "--change", first.number)),
  );
}

async function unfinishedDream(job) {
  const [dream, progress, error, hasStopped] = [job.id, job.progress, troubleOf(job), !isUnderWay(job)];
  const action =
    hasStopped && job.state !== "stalled"
      ? button("Dismiss", () => actOnDream({ archive: { dream } }, "It is archived, and no longer listed."))
      : button("Cancel the dream", () => actOnDream({ cancel: { dream } }, "It is canceled."));
  return h(
    "section.card",
    h(
      "h2",
      { id: "dream-state", tabindex: -1 },
      hasStopped ? "It stopped before it had a proposal" : "It has not finished",
    ),
    error && h("p.notice.bad", capitalized(error)),
    progress.stage && h("p.faint", `${capitalized(progress.stage)}: ${progress.done} of ${progress.total} done.`),
    hasStopped && [
      h("p", "No note was changed. This continues it, without paying again for the steps that it finished:"),
      await command("dream resume", dream),
    ],
    isLive && [failure(state.dream.error), h(".actions", action)],
  );
}
