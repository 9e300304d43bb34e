// One numbered change of a proposal, to accept, reword or reject.

import { h } from "../core/dom.js";
import { state, update } from "../core/router.js";
import { isLive } from "../core/source.js";
import { failure, noteLink, notice, tag } from "./basics.js";
import { holdNotice } from "./checks.js";
import { diffLines } from "./diff.js";
import { button, field, form, perform } from "./forms.js";
import { openedQuotes, quotesButton } from "./quotes.js";

const CHANGE_STATES = {
  proposed: { label: "waiting", tone: "accent", waits: true },
  held: { label: "held", tone: "warn", waits: true },
  conflicts: { label: "no longer fits", tone: "warn", waits: true },
  applied: { label: "applied", tone: "good" },
  undone: { label: "applied, then undone" },
  rejected: { label: "rejected", tone: "bad" },
  discarded: { label: "discarded" },
};

export function proposedChange(dream, change) {
  const { number, note, action, hold, follows, needs, losses, kept_in } = change;
  const { label, tone, waits } = CHANGE_STATES[change.state.is] ?? { label: change.state.is };
  const name = `change-${number}`;
  const lost = [...new Set(losses.flatMap(({ line, items }) => (items.length ? items : [line])))];
  return h(
    "section.box.change",
    { id: name, tabindex: -1, "aria-label": `Change ${number}` },
    h(
      ".box-head",
      h("span.faint", `${number}`),
      action.move_from && h("span.path", `${action.move_from.slice(1)} →`),
      noteLink(note),
      action === "delete" && tag("deletes the note", "bad"),
      tag(change.reworded && change.state.is === "applied" ? `${label} in your words` : label, tone),
    ),
    change.reason && h("p.reason", change.reason),
    diffLines(name, change.lines),
    hold && waits && holdNotice(hold),
    outcome(change.state, note),
    lost.length > 0 &&
      (waits || change.state.is === "applied") &&
      h(
        "p.reason",
        "No other note says:",
        lost.map((item) => [" ", tag(item, "warn")]),
      ),
    kept_in.length > 0 &&
      h(
        "p.reason",
        "What it removes is kept in ",
        kept_in.map((other, at) => [at > 0 && ", ", noteLink(other)]),
      ),
    needs.length > 0 && waits && h("p.reason", `Accepting it also accepts change ${needs.join(", ")}.`),
    follows.length > 0 && h("p.reason", `It goes with change ${follows.join(", ")}.`),
    changeFoot(dream, change, isLive && waits),
  );
}

function outcome({ is, cause, by, reason }, note) {
  if (is === "conflicts") return notice(`${cause}. Reject this change, or see what `, noteLink(note), " says now.");
  if (is === "undone") return h("p.reason", `Undone${by ? ` by ${by}` : ""}${reason && `: ${reason}`}`);
  return reason && h("p.reason", `Rejected: ${reason}`);
}

function changeFoot(dream, change, canDecide) {
  const name = `change-${change.number}`;
  state[name] ??= {};
  const draft = state[name];
  const decide = (action, verb) =>
    perform(draft, action, () => {
      draft.step = null;
      return { say: `Change ${change.number} is ${verb}.`, focus: name };
    });
  const start = (step) => () => {
    Object.assign(draft, { step, error: null, text: draft.text ?? change.adds.join("\n") });
    update({}, step ? `${name}-field` : name);
  };
  const subject = () => ({ dream, change: change.number, reason: draft.reason ?? "" });
  const accept = () => decide({ accept: { dream, changes: [change.number] } }, "applied");
  const reword = () => decide({ reword: { ...subject(), text: draft.text } }, "applied in your words");
  const reject = () => decide({ reject: subject() }, "rejected");
  const why = (id) => field("Why? Later dreams are told. (optional)", draft, "reason", { id });
  const forms = {
    reword: () => [
      reword,
      [field("Your wording", draft, "text", { multiline: true, required: true, id: `${name}-field` }), why()],
      "Apply my wording",
    ],
    reject: () => [reject, why(`${name}-field`), "Reject the change"],
  };
  const [submit, fields, label] = forms[draft.step]?.() ?? [];
  const fits = change.state.is !== "conflicts";
  const buttons = canDecide &&
    !submit && [
      fits && (change.hold ? button("Accept anyway", accept) : button("Accept", accept, { tone: "primary" })),
      fits && change.adds.length > 0 && button("Reword", start("reword")),
      button("Reject", start("reject")),
    ];
  const quotes = quotesButton(`${name} quotes`, change.quotes);
  return [
    (buttons || quotes) && h(".actions", buttons, quotes),
    submit
      ? form({ draft, submit, cancel: start(null) }, fields, button(label, null, { tone: "primary" }))
      : failure(draft.error),
    openedQuotes(`${name} quotes`, change.quotes),
  ];
}
