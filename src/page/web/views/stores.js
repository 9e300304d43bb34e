// The workspace's stores.

import { h } from "../core/dom.js";
import { count, dotted, sum, when } from "../core/format.js";
import { state, update } from "../core/router.js";
import { askLater } from "../core/source.js";
import { empty, heading, tag } from "../parts/basics.js";
import { field } from "../parts/forms.js";
import { pages } from "../parts/paging.js";
import { hasFailed } from "./dreams.js";

const ATTENTION_SECONDS = 10;

/** Another store is another page, so nothing that was typed carries over. */
export function addressOfStore(id) {
  const query = new URLSearchParams(location.search);
  query.set("store", id);
  return `?${query}`;
}

function attention(store) {
  const dreams = askLater({ attention: { store } }).answer ?? [];
  const [failed, waiting] = [dreams.filter(hasFailed).length, sum(dreams, (dream) => dream.waiting)];
  return [
    failed > 0 && tag(count(failed, "failed dream"), "bad"),
    waiting > 0 && tag(`${count(waiting, "change")} to review`, "accent"),
  ];
}

export async function storesView() {
  const filter = state.filter ?? "";
  const stores = await pages("store pages", (after) => ({ stores: { filter, after } }));
  const row = ({ id, name, description, project, time, archived }) =>
    h(
      "a.row",
      { key: id, href: addressOfStore(id) },
      h(
        "span.grow",
        h("strong", name),
        [archived && tag("archived"), ...attention(id)].map((each) => each && [" ", each]),
        h("span.detail", dotted(project, description)),
      ),
      when(time),
    );
  const none = filter
    ? "No store has that in its name."
    : "There is no store yet. “dreamstore init” or “dreamstore store create NAME” makes one.";
  return [
    heading("Stores", `${count(stores.total, "store")}, newest first. Choose one to see what it remembers.`),
    field("Find a store by name", state, "filter", { type: "search", onpause: () => update({ "store pages": 1 }) }),
    stores.items.length
      ? h(".card.flush", { "data-stale-after": ATTENTION_SECONDS }, stores.items.map(row), stores.more)
      : empty(none),
  ];
}
