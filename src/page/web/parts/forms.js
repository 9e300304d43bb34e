// Fields, forms and the actions that they send.

import { h } from "../core/dom.js";
import { redraw } from "../core/router.js";
import { expireAnswers, post } from "../core/source.js";
import { announce, failure } from "./basics.js";

const TYPING_PAUSE = 200;
let typingTimer;

/** Whether a key belongs to an input method, as Enter does while Chinese is typed. Safari says so by key code. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

export const button = (label, onclick, { tone = "", ...attributes } = {}) =>
  h(
    `button.${tone}`,
    { type: onclick ? "button" : "submit", key: onclick ? label : "submit", onclick, ...attributes },
    label,
  );

/** A labelled field that keeps its text in `values[name]`. `onpause` is called when typing stops for a moment. */
export function field(label, values, name, { multiline, onpause, ...attributes } = {}) {
  const oninput = (event) => {
    values[name] = event.target.value;
    clearTimeout(typingTimer);
    if (onpause) typingTimer = setTimeout(onpause, TYPING_PAUSE);
  };
  // A browser would save what is typed, or send it away to check its spelling.
  const unsaved = { autocomplete: "off", spellcheck: "false" };
  const input = h(multiline ? "textarea" : "input", { value: values[name] ?? "", oninput, ...unsaved, ...attributes });
  return h("label.field", { key: name }, h("span", label), input);
}

export function choice(label, { type = "checkbox", ...attributes }) {
  return h("label.choice", h("input", { type, autocomplete: "off", ...attributes }), label);
}

/** Ctrl-Enter sends it and Escape cancels it. It shows `error`. */
export function form(
  { draft, error = draft?.error, submit, cancel, onEscape = cancel, key = "form" },
  fields,
  buttons,
) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  const onkeydown = (event) => {
    if (isComposing(event)) return;
    if (event.key === "Escape") onEscape?.();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
  };
  const actions = buttons && h(".actions", buttons, cancel && button("Cancel", cancel, { tone: "quiet" }));
  return h(
    "form",
    { key, onsubmit, onkeydown, "aria-busy": draft?.isSending && "true" },
    fields,
    failure(error),
    actions,
  );
}

/**
 * Sends an action, one at a time for each `draft`. If it fails, the draft keeps what was typed and gets the
 * `error`. Otherwise `done` is given the outcome, and returns what to announce and the id to focus.
 */
export async function perform(draft, action, done) {
  if (draft.isSending) return;
  Object.assign(draft, { isSending: true, error: null });
  announce();
  redraw();
  let next = {};
  try {
    next = done(await post("/act", action));
  } catch (error) {
    draft.error = error;
  }
  draft.isSending = false;
  expireAnswers();
  await redraw(next.focus);
  if (next.say) announce(next.say);
}
