// Erasing a text for good: a dry run first, and a receipt after.

import { h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { forgetVisits, state, update } from "../core/router.js";
import { forgetAnswers } from "../core/source.js";
import { empty, failure, heading, notice } from "../parts/basics.js";
import { button, choice, field, form, perform } from "../parts/forms.js";
import { someOf } from "../parts/paging.js";

const PATHS_PER_PAGE = 10;
const PLACES = {
  notes: "Current notes, which get “[erased]” in its place",
  versions: "Past versions of notes, which lose all their text",
  paths: "Paths",
  messages: "Reasons for changes",
  evidence: "Quotes",
  events: "Events of conversations",
  records: "Records of dreams",
  details: "Names and descriptions of stores",
  files: "Files in synced folders",
};

const placesIn = (receipt) => Object.entries(PLACES).filter(([place]) => receipt[place] > 0);

export function eraseView() {
  state.erasure ??= { text: "", regex: false, every_store: false };
  const draft = state.erasure;
  const request = () => ({ text: draft.text, regex: draft.regex, every_store: draft.every_store });
  const dryRun = (tried = request()) =>
    perform(draft, { erase: { ...tried, dry_run: true } }, (found) => {
      Object.assign(state, { dryRun: { tried, found }, receipt: null });
      return { focus: "erase-result" };
    });
  const option = (label, name) =>
    choice(label, {
      checked: draft[name],
      onchange: ({ target }) => {
        draft[name] = target.checked;
        update({});
      },
    });
  const isTried = JSON.stringify(state.dryRun?.tried) === JSON.stringify(request());
  return [
    heading("Erase", "Removes a text for good from notes, history, conversations, dreams, indexes and synced folders."),
    h(
      "section.card",
      form(
        { draft, submit: dryRun },
        [
          field("The text to erase. It is looked for whole, and case matters.", draft, "text", {
            multiline: true,
            required: true,
            onpause: () => update({}),
          }),
          h(
            ".actions",
            option("It is a regular expression", "regex"),
            option("In every store, not just this one and its forks", "every_store"),
          ),
        ],
        button(draft.isSending ? "Looking…" : "Find it", null, { tone: "primary" }),
      ),
    ),
    isTried && dryRunCard(state.dryRun),
    state.receipt &&
      receiptCard(
        "Receipt: it is erased",
        state.receipt,
        h("p.faint", "Reports, exports, backups and agents’ own logs are copies that erasure does not reach."),
      ),
  ];
}

/** What is erased is what the dry run looked for, whatever has been typed since. */
function dryRunCard(dryRun) {
  const erase = () =>
    perform(dryRun, { erase: { ...dryRun.tried, dry_run: false } }, (receipt) => {
      forgetAnswers();
      forgetVisits();
      state.receipt = receipt;
      return { focus: "erase-result" };
    });
  const confirmation = h(
    ".actions",
    button(dryRun.isSending ? "Erasing…" : "Erase it for good", erase, { tone: "danger" }),
    h("span.faint", "This cannot be undone."),
  );
  return receiptCard(
    "Dry run: nothing has changed yet",
    dryRun.found,
    failure(dryRun.error),
    placesIn(dryRun.found).length > 0 && confirmation,
  );
}

function receiptCard(title, receipt, ...foot) {
  const { dry_run, stores, note_paths, unreached } = receipt;
  const { items, more } = someOf("path pages", note_paths, PATHS_PER_PAGE);
  const paths = (place) => place === "notes" && [items.map((path) => h("span.detail.path", path.slice(1))), more];
  const row = ([place, label]) => h(".row", h("span.grow", label, paths(place)), h("strong", number(receipt[place])));
  return h(
    "section.card.receipt",
    { key: title },
    h(
      "h2",
      { id: "erase-result", tabindex: -1 },
      dry_run || !unreached.length ? title : "Receipt: some places were not reached",
    ),
    h("p.faint", `${count(stores.length, "store")} searched.`),
    placesIn(receipt).length ? h("", placesIn(receipt).map(row)) : empty("The text was not found."),
    unreached.map(({ place, reason }) => notice(h("strong", `Not reached: ${place}. `), reason)),
    foot,
  );
}
