// What an agent is told: at the start of a session, and for one prompt.

import { h } from "../core/dom.js";
import { bytes, count, number } from "../core/format.js";
import { state, update } from "../core/router.js";
import { ask, askLater, isLive } from "../core/source.js";
import { card, empty, failure, heading, noteLink, notice } from "../parts/basics.js";
import { button, field, form } from "../parts/forms.js";
import { hitRow } from "./search.js";

export async function contextView() {
  const { text, index, past_budget } = await ask("context");
  return [
    heading("Context", "What an agent is told, word for word."),
    h(
      ".columns",
      h(
        ".column",
        isLive && recallCard(),
        card(
          "At the start of every session",
          h("span.faint.small", bytes(new Blob([text]).size)),
          h("pre.verbatim-block", text),
        ),
        past_budget && card("Past the budget, and so left out", null, h("pre.verbatim-block", past_budget)),
      ),
      h(".column", card("The index", index && noteLink({ path: "/MEMORY.md", id: index.id }), indexMeters(index))),
    ),
  ];
}

function recallCard() {
  const { answer, error } = state.tried ? askLater({ recall: { prompt: state.tried } }) : {};
  const prompt = field("Type a prompt, to see what recall would add to it", state, "prompt", { required: true });
  const result = answer?.text
    ? [
        h("h3", `Injected, about ${count(answer.tokens, "token")}`),
        h("pre.verbatim-block", answer.text),
        h("h3", "Taken from"),
        answer.hits.map(hitRow),
      ]
    : state.tried &&
      !error &&
      empty(answer ? "Nothing would be injected: no passage bears closely enough on this prompt." : "Recalling…");
  return card(
    "For one prompt",
    null,
    form({ submit: () => update({ tried: state.prompt }) }, prompt, button("Recall", null, { tone: "primary" })),
    h(
      ".recalled",
      { "aria-live": "polite" },
      failure(error),
      answer?.warnings.map((warning) => notice(warning)),
      result,
    ),
  );
}

export function indexMeters(index) {
  if (!index) return empty("There is no MEMORY.md, so sessions start without an index. A dream can write one.");
  const meter = (name, used, limit, show) =>
    h(
      `.meter.${used > limit ? "over" : ""}`,
      h("p", h("span", name), h("span", h("strong", show(used)), ` of ${show(limit)}`)),
      h(".track", h("", { style: `width: ${Math.min(100, (100 * used) / limit)}%` })),
    );
  return [
    meter("Lines", index.lines, index.budget.lines, number),
    meter("Bytes", index.bytes, index.budget.bytes, bytes),
    index.left_out > 0 &&
      notice(`No session is given its last ${count(index.left_out, "line")}, from line ${index.first_left_out}.`),
  ];
}
