// The transcripts that dreams and recall draw on.

import { h } from "../core/dom.js";
import { count, dotted, MINUTE, shortId, when } from "../core/format.js";
import { address, state, update } from "../core/router.js";
import { isLive } from "../core/source.js";
import { command, empty, heading } from "../parts/basics.js";
import { dialogue } from "../parts/events.js";
import { button } from "../parts/forms.js";
import { pages } from "../parts/paging.js";

const EARLIER_EVENTS = 50;

const aboutTranscript = ({ agent, speaker, branch, events }) => [count(events, "event"), agent, speaker, branch];

export async function conversationsView(session, event) {
  if (!isLive) {
    const why =
      "A report holds no conversations, since erasure cannot reach it. “dreamstore ui” shows them, and this lists them:";
    return [heading("Conversations"), empty(why), await command("transcripts list")];
  }
  if (session) return conversationView(session, /^\d+$/.test(event) ? Number(event) : null);
  const { items, more, total } = await pages("transcript pages", (after) => ({ conversations: { after } }));
  const row = (info) =>
    h(
      "a.row",
      { key: info.id, href: address("conversations", info.id) },
      h(
        "span.grow",
        h("span", info.title ?? info.id),
        h("span.detail", dotted(info.title && shortId(info.id), ...aboutTranscript(info))),
      ),
      when(info.last_time, MINUTE),
    );
  return [
    heading("Conversations", `${count(total, "conversation")}, latest first. Dreams and recall draw on these.`),
    items.length ? h(".card.flush", items.map(row), more) : empty("None has been recorded or imported yet."),
  ];
}

async function conversationView(session, chosen) {
  const question = (after) => ({ conversation: { session, chosen, after: after ?? state.from } });
  const { info, items, more } = await pages("event pages", question);
  const first = items[0]?.number ?? 0;
  const showEarlier = () =>
    update({ from: Math.max(0, first - EARLIER_EVENTS), "event pages": (state["event pages"] ?? 1) + 1 });
  return [
    heading(info.title ?? info.id, dotted(info.title && info.id, ...aboutTranscript(info), info.directory)),
    h(
      ".card.conversation",
      first > 0 && button("Show earlier", showEarlier, { tone: "more" }),
      dialogue(session, items, chosen),
      more,
    ),
  ];
}
