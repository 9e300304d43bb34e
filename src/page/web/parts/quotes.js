// The evidence behind a line, which opens on demand, with the conversation around it.

import { h } from "../core/dom.js";
import { count, dotted, shortId, when } from "../core/format.js";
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
  const session = () =>
    answer ? `Session ${shortId(source.session)}` : `Session ${source.session}, event ${source.event}`;
  const place = note ? ["From ", noteLink(note)] : session();
  const opener =
    answer && h("a", { href: address("conversations", source.session, answer.chosen) }, "Open the conversation");
  const caption = dotted(place, when(said_at), opener, error && unreadable(error));
  return h(
    "figure.quote",
    h("blockquote", `“${quote}”`),
    h("figcaption", caption, tool_output && [" ", tag("from a tool’s output", "warn")]),
    answer && conversationAround(source.session, quote, answer),
  );
}

const unreadable = (error) => (error.status === 404 ? "The transcript is no longer there to read" : error.message);

function conversationAround(session, quote, { chosen, items }) {
  const entry = (event, at) => {
    const skipped = at > 0 && event.number - items[at - 1].number - 1;
    return [
      skipped > 0 && h("p.skipped", `⋯ ${count(skipped, "other event")}, such as tool calls`),
      eventEntry(session, event, event.number === chosen ? { quote, tone: "quoted" } : {}),
    ];
  };
  return h(".conversation", items.map(entry));
}
