// Addresses, the browser's history, and drawing the current view.
//
// An address holds only ids and numbers. Whatever is typed stays in RAM, with the visit that it belongs to,
// because a browser saves addresses and history to disk, where erasure cannot reach.

import { patchChildren } from "./patch.js";
import { arrivals } from "./source.js";

const FOCUSABLE = "main :is(a, button, input, textarea, [tabindex])";

/** For each entry of the history: the view's state, the scroll position and the focus. */
const visits = new Map();
let visit;
let render;
let drawings = 0;
/** What to do once the next drawing is on the page. */
let afterDrawing;

/** What the current view keeps between drawings: what is open, what is typed, and how much is shown. */
export let state;

export const address = (...parts) =>
  `#${parts
    .filter((part) => part != null)
    .map(encodeURIComponent)
    .join("/")}`;

/** The view's name and its arguments. An address that was cut off gives what is left of them. */
export function addressParts() {
  return location.hash
    .slice(1)
    .split("/")
    .filter(Boolean)
    .map((part) => {
      try {
        return decodeURIComponent(part);
      } catch {
        return part;
      }
    });
}

/** Opens `to` as a new entry of the history, with this state. */
export function go(to, initial = {}) {
  history.pushState(null, "", to);
  return arrive(initial);
}

/** Draws the view again, then focuses the element with the id `focus`, if one is given. */
export async function redraw(focus) {
  if (typeof focus === "string")
    afterDrawing = () => (document.getElementById(focus) ?? document.querySelector("h1")).focus();
  const drawing = ++drawings;
  const { header, main } = await render();
  if (drawing !== drawings) return;
  const focused = document.activeElement;
  patchChildren(document.querySelector("header"), header);
  patchChildren(document.querySelector("main"), main);
  if (document.activeElement !== focused) {
    (focused.isConnected ? focused : document.getElementById(focused.id))?.focus({ preventScroll: true });
  }
  document.body.ariaBusy = null;
  afterDrawing?.();
  afterDrawing = undefined;
}

/** Changes the state, and draws the result. */
export function update(changes, focus) {
  Object.assign(state, changes);
  return redraw(focus);
}

/** Has the browser ask before it leaves the page, while the state of any visit `isUnsaved`. */
export function guardUnsaved(isUnsaved) {
  addEventListener("beforeunload", (event) => {
    if ([...visits.values()].some((each) => isUnsaved(each.state))) event.preventDefault();
  });
}

/** Drops all that was typed, on this visit and every other. */
export function forgetVisits() {
  for (const each of visits.values()) each.state = {};
  state = visit.state;
}

/** `draw` gives the children of the header and of the main element. */
export function startRouter(draw) {
  render = draw;
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => arrive());
  // This lets a reload return to the same place.
  addEventListener("scrollend", () => history.replaceState({ ...history.state, scroll: scrollY }, ""));
  arrivals.addEventListener("answer", () => redraw());
  return arrive();
}

function arrive(initial = {}) {
  // A view that was left before it was drawn has no place to remember.
  if (visit && !document.body.ariaBusy) {
    visit.scroll = scrollY;
    visit.focus = [...document.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  }
  if (!history.state?.visit) history.replaceState({ visit: Math.random() }, "");
  visit = visits.get(history.state.visit) ?? { state: initial, scroll: history.state.scroll };
  visits.set(history.state.visit, visit);
  state = visit.state;
  document.body.ariaBusy = "true";
  afterDrawing = restorePlace;
  return redraw();
}

function restorePlace() {
  const chosen = document.querySelector("main .chosen");
  const start = chosen ?? document.querySelector("main [data-first-focus]") ?? document.querySelector("h1");
  (document.querySelectorAll(FOCUSABLE)[visit.focus] ?? start)?.focus({ preventScroll: true });
  if (chosen && visit.scroll === undefined)
    chosen.scrollIntoView({ block: chosen.offsetHeight < innerHeight ? "center" : "start" });
  else scrollTo(0, visit.scroll ?? 0);
  const [list, current] = [document.querySelector(".tree"), document.querySelector(".tree [aria-current]")];
  if (current) list.scrollTop = current.offsetTop - list.clientHeight / 2;
}
