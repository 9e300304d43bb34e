// The commits to the notes, and one commit with its undo.

import { h } from "../core/dom.js";
import { capitalized, dotted, MINUTE, when } from "../core/format.js";
import { address } from "../core/router.js";
import { askLater, isLive } from "../core/source.js";
import { card, command, empty, heading, who } from "../parts/basics.js";
import { fileDiff, reach, tally } from "../parts/diff.js";
import { pages } from "../parts/paging.js";
import { undoButton, undoPanel } from "../parts/undo.js";

const PAST_TENSE = ["created", "changed", "deleted"];

const totalsOf = ({ position, totals }) => totals ?? askLater({ commit_totals: { position } }, { final: true }).answer;
const isOfOneNote = (totals) => totals && totals.created + totals.modified + totals.deleted === 1;

function whatItDid(commit) {
  const [totals, { path, operation }] = [totalsOf(commit), commit.first];
  if (isOfOneNote(totals))
    return `${operation === "modified" ? "Changed" : capitalized(operation)} ${path?.slice(1) ?? "a redacted note"}`;
  return totals ? capitalized(reach(totals, PAST_TENSE)) : "Counting the notes…";
}

export async function changesView(position) {
  if (position) return commitView(Number(position));
  const commits = await pages("commit pages", (after) => ({ commits: { after } }));
  const row = (commit) =>
    h(
      "a.row",
      { key: commit.position, href: address("changes", commit.position) },
      h("span.grow", h("span", whatItDid(commit)), h("span.detail", commit.first.reason)),
      tally(totalsOf(commit) ?? {}),
      h("span.end", who(commit.actor), when(commit.time, MINUTE)),
    );
  return [
    heading("Changes", "Every commit to the notes, newest first. Open one to see it, or to undo it."),
    commits.items.length
      ? h(".card.flush", commits.items.map(row), commits.more)
      : empty("No note has been written yet."),
  ];
}

async function commitView(position) {
  const { commit, items, more } = await pages("file pages", (after) => ({ commit: { position, after } }));
  const totals = totalsOf(commit);
  const dream =
    commit.actor.startsWith("dream:") &&
    h("a", { href: address("dreams", commit.actor.slice("dream:".length)) }, "its proposal");
  const lead = dotted(
    `Commit ${position}`,
    who(commit.actor),
    when(commit.time, MINUTE),
    totals && tally(totals),
    dream,
  );
  return [
    heading(whatItDid(commit), lead, isLive && undoButton()),
    isLive ? await undoPanel({ commit: commit.id }, `Undo commit ${position}`) : await undoCommand(position, totals),
    card(
      "What it changed",
      null,
      items.map((change, at) => fileDiff(`file ${at}`, change.diff, change)),
      more,
    ),
  ];
}

async function undoCommand(position, { created, modified, deleted }) {
  const effect = reach({ created: deleted, modified, deleted: created }, ["bring back", "change", "delete"]);
  const warning = h(
    "p",
    `Undoing the whole commit can ${effect}. This command shows what it would do, and does it without --dry-run. `,
    "To correct one line, use “dreamstore ui”.",
  );
  return card("Undoing it", null, warning, await command("revert", "--commit", position, "--dry-run"));
}
