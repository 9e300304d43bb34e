// The keys that work on every view.

import { address } from "./core/router.js";
import { hasStore } from "./core/source.js";
import { switchTheme } from "./core/theme.js";
import { VIEWS } from "./frame.js";
import { isComposing } from "./parts/forms.js";
import { stepNote } from "./views/notes.js";

function openView(name) {
  if (hasStore && name) location.hash = address(name);
}

function openSearch() {
  const query = document.getElementById("query");
  if (query) query.select();
  else openView("search");
}

export function onKey(event) {
  if (isComposing(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("form, input")) return;
  const line = event.target.matches("h1") && document.querySelector('.line[tabindex="0"]');
  const keys = {
    "/": openSearch,
    j: () => stepNote(1),
    k: () => stepNote(-1),
    t: switchTheme,
    ArrowDown: line && (() => line.focus()),
  };
  const action = /^[1-9]$/.test(event.key) ? () => openView([...VIEWS.keys()][event.key - 1]) : keys[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}
