// The evidence behind a line, which opens on demand, with the conversation around it.

import { h } from "../core/dom.js";
import { count, dotted, when } from "../core/format.js";
import { address, state } from "../core/router.js";
import { askLater, isLive } from "../core/source.js";
import { disclosure, icon, noteLink, tag } from "./basics.js";
import { eventEntry } from "./events.js";

const distinctQuotes = (quotes) => [
  ...new Map(quotes.map((each) => [JSON.stringify([each.source, each.quote]), each])).values(),
];

/** The button that opens `quotes`, if there are any. */
export function quotesButton(name, quotes, attributes) {
  const label = count(distinctQuotes(quotes).length, "quote");
  return quotes.length > 0 && disclosure(name, [icon("quote"), label], { key: "quotes", ...attributes });
}

export const openedQuotes = (name, quotes) =>
  state[name] && quotes.length > 0 && h(".quotes", { key: name }, distinctQuotes(quotes).map(quoteInContext));

function quoteInContext({ quote, source, note, said_at, tool_output }) {
  const question = { around_quote: { session: source.session, event: source.event } };
  const { answer, error } = isLive && source.type === "event" ? askLater(question) : {};
  const place = note ? ["From ", noteLink(note)] : `Session ${source.session}, event ${source.event}`;
  const opener =
    answer && h("a", { href: address("conversations", source.session, answer.chosen) }, "Open the conversation");
  const caption = dotted(place, when(said_at), opener, error && "The transcript is no longer there to read");
  const entry = (event) =>
    eventEntry(source.session, event, event.number === answer.chosen ? { quote, tone: "quoted" } : {});
  return h(
    "figure.quote",
    h("blockquote", `“${quote}”`),
    h("figcaption", caption, tool_output && [" ", tag("from a tool’s output", "warn")]),
    answer && h(".conversation", answer.items.map(entry)),
  );
}
