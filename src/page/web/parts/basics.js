// The small pieces that every view is made of.

import { h } from "../core/dom.js";
import { capitalized, shortId } from "../core/format.js";
import { address, state, update } from "../core/router.js";
import { ask } from "../core/source.js";

const ICONS = {
  pencil: "M3 13l.7-3L11 2.7 13.3 5 6 12.3zM9.5 4.2l2.3 2.3",
  quote: "M2.5 3.5h11v7.5h-6l-3 2.5V11h-2z",
  theme:
    "M8 5a3 3 0 100 6 3 3 0 000-6zM8 1v2M8 13v2M1 8h2M13 8h2M3 3l1.4 1.4M13 13l-1.4-1.4M3 13l1.4-1.4M13 3l-1.4 1.4",
};
const ACTORS = { dream: "dream", session: "agent", user: "person" };

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));
export const heading = (title, lead, ...actions) =>
  h(".title", h("", h("h1", { tabindex: -1 }, title), lead && h("p.faint", lead)), actions);
export const card = (title, aside, ...body) => h("section.card", h(".head", h("h2", title), aside), body);
/** About how many pixels a drawing has in a card that spans the view. */
export const cardWidth = () => Math.round(document.querySelector("main").clientWidth * 0.89);
export const empty = (...text) => h("p.empty", text);
export const notice = (...text) => h("p.notice", text);
export const failure = (error) =>
  error && h("p.notice.bad", { role: "alert" }, capitalized(error.message || "It failed."));
/** Stands in for an answer about the whole store, which takes a while in a large one. */
export const awaited = (error) => failure(error) ?? empty("Going through every note…");
export const tag = (text, tone = "", attributes = {}) => h(`span.tag.${tone}`, attributes, text);

export const kindOfActor = (actor) => ACTORS[actor.split(":")[0]] ?? "program";

export function who(actor) {
  const [kind, id] = [kindOfActor(actor), actor.slice(actor.indexOf(":") + 1)];
  const names = { dream: `dream ${id.slice(-6)}`, agent: `agent ${shortId(id)}`, person: id };
  return h(`span.who.${kind}`, { title: actor }, names[kind] ?? actor);
}

export const noteLink = ({ path, id }, line) =>
  id ? h("a.path", { href: address("notes", id, line) }, path.slice(1)) : h("span.path", path.slice(1));

/** A button that shows and hides something, which `state[name]` remembers. */
export function disclosure(name, label, attributes = {}) {
  const toggle = () => update({ [name]: !state[name] });
  return h(
    "button.disclosure",
    { type: "button", "aria-expanded": `${!!state[name]}`, onclick: toggle, ...attributes },
    label,
  );
}

/** A command of dreamstore for this store, to copy. */
export async function command(verb, ...words) {
  const { program, store } = (await ask("store")).command;
  const text = [program, verb, store, ...words].join(" ");
  const copy = async ({ currentTarget }) => {
    getSelection().selectAllChildren(currentTarget.previousSibling);
    await navigator.clipboard.writeText(text);
    announce("Copied.");
  };
  return h(".command", h("code", text), h("button", { type: "button", onclick: copy }, "Copy"));
}

/** Says what has just happened, for a moment. With no text, it takes back what it said last. */
export function announce(text) {
  document.getElementById("status").replaceChildren(text ? h("p", text) : "");
}
