// The events of a conversation, each with who spoke.

import { h } from "../core/dom.js";
import { count, MINUTE, when } from "../core/format.js";
import { address, state } from "../core/router.js";
import { disclosure } from "./basics.js";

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

/** What people and agents said. Each run of other events opens on demand, unless it holds the `chosen` one. */
export function dialogue(session, events, chosen) {
  const isSpeech = (event) => ["user", "assistant"].includes(event.role);
  const entry = (event) => eventEntry(session, event, { tone: event.number === chosen ? "chosen" : "" });
  const runs = [];
  for (const event of events) {
    if (runs.length > 0 && isSpeech(event) === isSpeech(runs.at(-1)[0])) runs.at(-1).push(event);
    else runs.push([event]);
  }
  return runs.map((run) => {
    if (isSpeech(run[0]) || run.some((event) => event.number === chosen)) return run.map(entry);
    const name = `events from ${run[0].number}`;
    const kinds = new Set(run.map((event) => (event.role.startsWith("tool") && event.name) || ROLES[event.role]));
    const opener = disclosure(name, `${count(run.length, "event")}: ${[...kinds].join(", ")}`);
    return h(".asides", { key: name }, opener, state[name] && run.map(entry));
  });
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
  const text = [event.text.slice(from, start), found >= 0 && h("mark", quote), event.text.slice(end, to)];
  return h(
    `.event.${event.role}.${tone}.${isShortened ? "shortened" : ""}`,
    { key: name, tabindex: -1 },
    h(".byline", speakerOf(event), when(event.time, MINUTE)),
    h("p.said", from > 0 && "…", text, (to < event.text.length || event.cut) && "…"),
    (isShortened || state[name]) && disclosure(name, state[name] ? "Show less" : "Show all"),
    state[name] &&
      event.cut &&
      h("a.small", { href: address("conversations", session, event.number) }, "Open the whole event"),
  );
}
