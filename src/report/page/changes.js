// What changed, and what dreams propose to change.

function diff(file) {
  if (file.hunks == null) return omitted("The text was redacted or pruned.");
  const quotes = Map.groupBy(file.evidence, (evidence) => evidence.line.trim());
  const line = (text, at) => {
    if (text[0] === "@") return at > 0 && h(".gap", "⋯");
    const kind = { "+": "ins", "-": "del", " ": "span" }[text[0]], cited = text[0] === "+" && quotes.get(text.slice(1).trim());
    return kind && [h(`${kind}.line`, { "data-sign": text[0].replace("-", "−") }, text.slice(1)), cited && cited.map(quote)];
  };
  return [file.hunks && h(".diff", file.hunks.split(/\r\n|\r|\n/).map(line)), file.cut && omitted("The rest of this diff is left out.")];
}

function fileTitle({ old_path, new_path, operation, added, removed }) {
  const path = new_path ?? old_path, moved = old_path && new_path && old_path !== new_path;
  return [h("span.path", moved && `${old_path.slice(1)} → `, path?.slice(1) ?? "(redacted)"),
    operation !== "modified" && h("span.tag", operation), tally(added, removed)];
}

const tally = (added, removed) => h("span.tally", added && h("ins", `+${number(added)}`), removed && h("del", `−${number(removed)}`));

function headline({ files, more }) {
  const [first] = files, path = (first?.new_path ?? first?.old_path)?.slice(1) ?? "a redacted note";
  const others = files.length > 1 ? ` and ${more ? "many" : files.length - 1} more` : "";
  const verb = { created: "Created", modified: "Changed", deleted: "Deleted" }[first?.operation];
  return first?.reason ? first.reason + (files.every((file) => file.reason === first.reason) ? "" : others) : `${verb} ${path}${others}`;
}

function changesView(position) {
  const { commits, more } = data.changes, chosen = commits.findIndex((commit) => `${commit.position}` === position);
  const entry = (commit, at) => folded(`.commit.${at === chosen ? "chosen" : ""}`,
    [h("span.position", `@${commit.position}`), who(commit.actor), h("span.grow", headline(commit)),
      tally(sum(commit.files, (file) => file.added), sum(commit.files, (file) => file.removed)), when(commit.time, MINUTE)],
    () => [
      commit.files.map((file, nth) => folded(".file", fileTitle(file),
        () => [file.reason !== headline(commit) && file.reason && h("p.reason", file.reason), diff(file)], nth < 5)),
      commit.more && omitted(`Only the first ${commit.files.length} notes of this commit are shown.`),
      command(cli("revert", "--commit", commit.position))],
    at === Math.max(chosen, 0));
  return [heading("Changes", "Commits to the notes, newest first, each with the command that undoes it."),
    commits.length ? h(".card.flush", paged(commits, 50, entry, Math.max(50, chosen + 1))) : empty("Nothing has been written yet."),
    more && omitted(`Commits before these ${commits.length} are left out. ${cli("log")} lists them all.`)];
}

function proposedChange({ number: nth, path, action, removes, adds, reworded, reason, evidence, losses, kept_in, follows, hold, state, status }, open) {
  const written = reworded ?? adds, filled = (texts) => texts.filter((text) => text.trim());
  const lines = (kind, sign, texts) => filled(texts).map((text) => h(`${kind}.line`, { "data-sign": sign }, text));
  // What the note itself said is shown already.
  const quotes = Map.groupBy(evidence.filter((each) => !removes.some((line) => line.trim() === each.quote)), (each) => JSON.stringify([each.source, each.quote]));
  const lost = ({ line, items }) => h("li", h("code", line), items.map((item) => h("span.tag.warn", item)));
  const tone = { proposed: "open", applied: "applied", held: "warn", conflicts: "warn" }[state.is] ?? "";
  const title = [h("span.position", `${nth}`), h("span.path", action.move_from && `${action.move_from.slice(1)} → `, path.slice(1)),
    h(`span.tag.${tone}`, state.is), action === "delete" && h("span.tag", "deleted"),
    losses.length && h("span.tag.warn", `${count(losses.length, "line")} lost`), tally(filled(written).length, filled(removes).length)];
  return folded(".file", title, () => [
    status !== state.is && h("p.reason", status),
    hold && h("p.reason", h("span.tag.warn", hold.check.replace("_", " ")), " ", hold.reason),
    follows.length ? h("p.reason", `Goes with ${follows.join(", ")}`) : reason && h("p.reason", reason),
    h(".diff", lines("del", "−", removes), lines("ins", "+", written), !follows.length && [...quotes.values()].map(([first]) => quote(first))),
    losses.length && h(".losses", h("h3", "Lost: no other note says this"), h("ul", losses.map(lost))),
    kept_in.length && h("p.reason", "What it removes is kept in ", kept_in.map((path, at) => [at && ", ", noteLink(path)])),
  ], open);
}

function dreamBody(dream, opened) {
  const { summary, changes, left_out, forgotten } = dream, first = (state) => changes.find((change) => change.state.is === state);
  const check = ([name, faults]) => h(`li.${faults ? "warn" : "good"}`, faults ? `✗ ${name} (${faults})` : `✓ ${name}`);
  const isStopped = ["failed", "canceled"].includes(dream.state);
  const verb = isStopped ? "resume" : first("proposed") ? "apply" : first("applied") && "revert";
  return [
    dream.error && omitted(dream.error),
    summary && h("ul.checks", { "aria-label": "Checks" }, dream.checks.map(check)),
    summary && !changes.length && !left_out && !forgotten.length && empty("It found nothing to change."),
    paged(changes, 25, (change, at) => proposedChange(change, at < opened)),
    left_out && omitted(`${count(left_out, "more change")} left out. See ${cli("dream show", dream.id)}.`),
    forgotten.length && omitted(`Forgotten with their source: ${forgotten.join(", ")}.`),
    dream.remarks.length && [h("h3", "Noticed and left alone"), paged(dream.remarks, 10, (remark) => h("p.reason", remark))],
    verb && command(cli(`dream ${verb}`, dream.id)),
    first("held") && command(cli("dream apply", dream.id, "--change", first("held").number)),
  ];
}

function dreamFacts({ summary, calls }) {
  const facts = ["created", "modified", "deleted"].filter((what) => summary?.[what]).map((what) => `${number(summary[what])} ${what}`);
  return [...facts, summary && `${count(summary.losses, "line")} lost`, calls && count(calls, "model call")].filter(Boolean).join(" · ");
}

function dreamsView() {
  const { shown, total } = data.dreams;
  const entry = (dream, at) => folded(".commit",
    [who(`dream:${dream.id}`), h("strong", dream.name), h(`span.tag.${dream.state}`, dream.state === "open" ? "waiting for review" : dream.state),
      h("span.grow.faint", dreamFacts(dream)), when(dream.time, MINUTE)],
    () => dreamBody(dream, 10), at === 0 || dream.state === "open");
  return [heading("Dreams", "A dream proposes changes, code checks them, and nothing changes until you apply them."),
    shown.length ? h(".card.flush", shown.map(entry)) : [empty("No dream has run yet. This one needs no model:"), command(cli("dream run"))],
    total > shown.length && omitted(`${count(total - shown.length, "older dream")} left out.`)];
}
