// The events of a conversation, each with who spoke.

import { h } from "../core/dom.js";
import { MINUTE, when } from "../core/format.js";
import { address, state } from "../core/router.js";
import { disclosure, marked } from "./basics.js";

const ROLES = {
  user: "Person",
  assistant: "Agent",
  tool_call: "Tool call",
  tool_result: "Tool output",
  context: "Injected context",
  supplied: "Pasted material",
};
/** How much of a long event shows until it is opened. */
const EXCERPT_CHARACTERS = { user: 600, assistant: 600, other: 160 };

export function speakerOf({ role, name, speaker }) {
  const named = name ?? (role === "user" && speaker);
  const kind = { user: "person", assistant: "agent" }[role] ?? "program";
  return h(`span.who.${kind}`, ROLES[role] ?? role, named && ` (${named})`);
}

/** `quote` is marked where the event holds it. */
export function eventEntry(session, event, { quote, tone = "" } = {}) {
  const name = `event ${session} ${event.number}`;
  const found = quote ? event.text.indexOf(quote) : -1;
  const [start, end] = found < 0 ? [0, 0] : [found, found + quote.length];
  const isOpen = state[name] || tone === "chosen";
  const room = EXCERPT_CHARACTERS[event.role] ?? EXCERPT_CHARACTERS.other;
  const from = isOpen ? 0 : Math.max(0, start - room / 2);
  const to = isOpen ? Infinity : Math.max(end + room / 2, room);
  const isShortened = from > 0 || to < event.text.length;
  const pieces = [event.text.slice(from, start), event.text.slice(start, end), event.text.slice(end, to)];
  return h(
    `.event.${event.role}.${tone}.${isShortened ? "shortened" : ""}`,
    { key: name, tabindex: -1 },
    h(".byline", speakerOf(event), when(event.time, MINUTE)),
    h("p.said", from > 0 && "…", found < 0 ? pieces : marked(pieces), (to < event.text.length || event.cut) && "…"),
    (isShortened || state[name]) && disclosure(name, state[name] ? "Show less" : "Show all"),
    state[name] &&
      event.cut &&
      h("a.small", { href: address("conversations", session, event.number) }, "Open the whole event"),
  );
}
