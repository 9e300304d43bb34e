// Correcting lines of a note in place.

import { h } from "../core/dom.js";
import { state, update } from "../core/router.js";
import { announce, notice } from "./basics.js";
import { button, field, form, perform } from "./forms.js";

const CONFLICT = 409;
const CLASH = new Error(
  "Nothing was saved, because you both changed the same lines. Replace theirs, or cancel to keep them.",
);
const REASON = { id: "editor-reason", required: true, pattern: String.raw`.*\S.*`, title: "A few words on why" };
/** A text area would turn a lone carriage return into a line break, so this stands in for it. */
const RETURN_SYMBOL = "\u240d";

export const isTypedIn = (draft) => !!draft && (draft.text !== draft.original || draft.reason !== "");

/** Starts on lines `first` to `last` of the note as it is now. A draft that has been typed in is kept. */
export function openEditor(note, texts, first, last, { isWholeNote = false } = {}) {
  const draft = state.editor;
  if (isTypedIn(draft)) {
    draft.error = new Error("Save or cancel this edit before you start another.");
    return update({}, "editor-text");
  }
  const original = texts
    .slice(first - 1, last)
    .join("\n")
    .replaceAll("\r", RETURN_SYMBOL);
  const editor = { version: note.version, texts, first, last, isWholeNote, original, text: original, reason: "" };
  return update({ editor, line: first }, "editor-text");
}

/** Where the draft's lines are in the note now, and whether someone has changed them since it was opened. */
export function placeOfEditor({ version, texts: then, first, last, isWholeNote, error }, note, now) {
  if (version === note.version) return { first, last, isChanged: false };
  if (isWholeNote) return { first: 1, last: now.length, isChanged: true };
  const nearest = (text, to) =>
    now.flatMap((other, at) => (other === text ? [at + 1] : [])).sort((a, b) => Math.abs(a - to) - Math.abs(b - to))[0];
  const moved = nearest(then[first - 1], first);
  // A line that was moved far cannot be merged, though its words are the same.
  if (moved) return { first: moved, last: moved, isChanged: error?.status === CONFLICT };
  // The line is now whatever stands between the nearest neighbours that are left.
  const isLeft = (text) => text.trim() && now.includes(text);
  const above = nearest(then.slice(0, first - 1).findLast(isLeft), first) ?? 0;
  const below = nearest(then.slice(last).find(isLeft), last) ?? now.length + 1;
  const place = { first: above + 1, last: Math.max(above, below - 1), isChanged: true };
  while (place.first <= place.last && !now[place.first - 1].trim()) place.first++;
  while (place.first <= place.last && !now[place.last - 1].trim()) place.last--;
  return place;
}

export function editor(draft, note, place) {
  const focus = `line-${place.first}`;
  // Once a save is refused and the other wording is on the page, the owner may knowingly write over it.
  const isOverruling = place.isChanged && draft.error?.status === CONFLICT;
  const { version, first, last } = isOverruling ? { ...place, version: note.version } : draft;
  const send = (action, say) =>
    perform(draft, action, () => {
      Object.assign(state, { editor: null, hasDeleted: "delete_note" in action });
      return { say, focus };
    });
  const replace = (text, say) =>
    send({ replace_lines: { version, first, last, text: text && `${text}\n`, reason: draft.reason } }, say);
  const hadReturns = draft.texts.some((text) => text.includes("\r"));
  const typed = () => (hadReturns ? draft.text.replaceAll(RETURN_SYMBOL, "\r") : draft.text);
  const save = () => replace(typed(), isOverruling ? "Saved in place of the other edit." : "Saved.");
  const removeLine = () => replace("", "The line is removed. Changes can bring it back.");
  const deleteNote = () => send({ delete_note: { version, reason: draft.reason } }, "The note is deleted.");
  const ifExplained = (run) => (event) => event.currentTarget.form.reportValidity() && run();
  // Pressing Enter twice must not be enough to overrule someone.
  const submit = () => isOverruling || save();
  const cancel = () => update({ editor: null }, focus);
  const onEscape = () => (isTypedIn(draft) ? announce("To drop what you have typed, press Cancel.") : cancel());
  return form(
    {
      draft,
      error: isOverruling ? CLASH : draft.error,
      key: "editor",
      submit,
      cancel,
      onEscape,
    },
    [
      place.isChanged &&
        notice("Someone changed this while you were typing. The marked lines are what the note says now."),
      field(draft.isWholeNote ? "The whole note" : `Line ${place.first}`, draft, "text", {
        multiline: true,
        id: "editor-text",
      }),
      field("Why? This is kept with the change.", draft, "reason", REASON),
    ],
    [
      isOverruling
        ? button("Replace theirs with mine", ifExplained(save), { tone: "primary" })
        : button("Save", null, { tone: "primary" }),
      draft.isWholeNote
        ? button("Delete the note", ifExplained(deleteNote))
        : button("Remove the line", ifExplained(removeLine)),
    ],
  );
}

/** What was being typed for a note that has gone. */
export const orphanedDraft = (draft) =>
  h("section.card", h("p", "You were editing it. This is what you had typed:"), h("pre.verbatim-block", draft.text));
