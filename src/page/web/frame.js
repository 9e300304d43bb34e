// The frame around every view, and the choice of view.

import { h } from "./core/dom.js";
import { capitalized, MINUTE, number, when } from "./core/format.js";
import { address, addressParts } from "./core/router.js";
import { ask, hasStore, isLive, report } from "./core/source.js";
import { switchTheme } from "./core/theme.js";
import { failure, heading, icon, notice } from "./parts/basics.js";
import { changesView } from "./views/changes.js";
import { contextView } from "./views/context.js";
import { conversationsView } from "./views/conversations.js";
import { dreamsView } from "./views/dreams.js";
import { eraseView } from "./views/erase.js";
import { linksView } from "./views/links.js";
import { notesView } from "./views/notes.js";
import { overviewView } from "./views/overview.js";
import { searchView } from "./views/search.js";
import { sizeView } from "./views/size.js";
import { storesView } from "./views/stores.js";

/** In the order of the tabs, and of the number keys. */
export const VIEWS = new Map([
  ["overview", overviewView],
  ["notes", notesView],
  ["changes", changesView],
  ["dreams", dreamsView],
  ["context", contextView],
  ["size", sizeView],
  ["links", linksView],
  ["search", searchView],
  ["conversations", conversationsView],
  ...(isLive ? [["erase", eraseView]] : []),
]);

/** Why the page has stopped following the store, if it has. */
export const connection = { error: null };

export function currentView() {
  const [name] = addressParts();
  if (isLive && (name === "stores" || !hasStore)) return "stores";
  return VIEWS.has(name) ? name : "overview";
}

export async function drawPage() {
  const name = currentView();
  const content = async () => (VIEWS.get(name) ?? storesView)(...addressParts().slice(1));
  const [store, view] = await Promise.all([
    hasStore && ask("store").catch(() => null),
    content().catch((error) => errorView(error, name)),
  ]);
  // A browser saves titles with its history, so this holds no stored text.
  document.title = `${capitalized(name)} · dreamstore`;
  const archived = store?.archived && notice("This store is archived, so its notes cannot be edited.");
  const main = h(`.view.${name}`, { key: location.hash }, failure(connection.error), archived, view, colophon());
  return { header: [...header(name, store).childNodes], main: [main] };
}

function errorView(error, name) {
  const isBadAddress = error.status === 422;
  // With nothing after the view's name in the address, it is the store that cannot be shown.
  const way = isLive && addressParts().length < 2 ? "stores" : name;
  const back = h("a", { href: address(way) }, `Back to ${capitalized(way)}`);
  return [
    heading("This cannot be shown"),
    isBadAddress ? notice("The address seems to be cut off.") : failure(error),
    h("p", back),
  ];
}

function header(name, store) {
  const tab = (view) => h("a", { href: address(view), "aria-current": view === name && "page" }, capitalized(view));
  const storeName = h("strong", store?.name ?? "No store chosen");
  return h(
    "",
    h("button.skip", { type: "button", onclick: () => document.querySelector("h1").focus() }, "Skip to the content"),
    h("span.brand", h("i"), h("span", "dreamstore")),
    isLive
      ? h("a.store", { href: address("stores") }, storeName, h("span", "All stores"))
      : h("span.store", storeName, h("span", "Read-only report")),
    h(
      "button.theme",
      { type: "button", onclick: switchTheme, "aria-label": "Switch between light and dark" },
      icon("theme"),
    ),
    hasStore && h("nav.tabs", { "aria-label": "Views" }, [...VIEWS.keys()].map(tab)),
  );
}

function colophon() {
  const keys = h("span.keys", "Keys: 1–9 views, / search, j and k notes, ↑ and ↓ lines, t theme");
  return h(
    "p.colophon",
    report && h("span", `Position ${number(report.position)}, `, when(report.made, MINUTE)),
    hasStore && keys,
  );
}
