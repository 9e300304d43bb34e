// Reviewing dreams, and following the evidence.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { follow, line, open, openNote, openProposal, openTab, press, sees } from "./harness.js";

const change = (page, path) => page.locator(".change", { hasText: path });
const stands = (change, state) => change.locator(".box-head").getByText(state, { exact: true }).waitFor();

test("each change is accepted, reworded or rejected, the held one included", async (t) => {
  const { page, cat, run, write } = await open(t);
  await openProposal(page);
  const [held, removal, edit, addition] = ["fares.md", "database.md", "deploy.md", "ada.md"].map((path) =>
    change(page, path),
  );
  assert.deepEqual(await edit.locator("mark").allInnerTexts(), ["release", "ship", "; it also tags the image"]);
  await stands(held, "held");
  await sees(held, "The Evidence check found a fault");
  await page.getByRole("button", { name: "Checks that found something" }).click();
  await sees(page, "No password, key or token is added");

  await press(edit, "Accept");
  await stands(edit, "applied");
  await press(held, "Reword");
  await held.getByLabel("Your wording").fill("Residents get a 20% discount.");
  await press(held, "Apply my wording");
  await stands(held, "applied in your words");
  await press(removal, "Reject");
  await removal.getByLabel("Why?").fill("The drill stays");
  await press(removal, "Reject the change");
  await sees(removal, "Rejected: The drill stays");
  await stands(addition, "waiting");
  await sees(page, "1 change to review");

  assert.match(cat("ops/deploy.md"), /make ship/);
  assert.match(cat("domain/fares.md"), /20% discount/);
  assert.match(run(["blame", "harbor", "domain/fares.md"]), /The discount was stated \(reworded by the owner\)/);
  assert.match(cat("ops/database.md"), /first Monday/);
  assert.doesNotMatch(cat("people/ada.md"), /schema changes/);
  write("ops/deploy.md", "# Deploying\n");
  await stands(edit, "applied, then undone");
});

test("accepting all leaves out what is held or no longer fits, and the dream can be undone", async (t) => {
  const { page, cat, run, write } = await open(t);
  await openProposal(page);
  write("ops/deploy.md", cat("ops/deploy.md").replace("make release", "make launch"));
  await stands(change(page, "deploy.md"), "no longer fits");
  await press(page, "Accept the 2 that passed");
  await stands(change(page, "ada.md"), "applied");
  assert.doesNotMatch(cat("domain/fares.md"), /25%/);
  await press(change(page, "fares.md"), "Accept anyway");
  await stands(change(page, "fares.md"), "applied");
  assert.match(cat("domain/fares.md"), /25%/);
  assert.match(run(["blame", "harbor", "domain/fares.md"]), /held by a check, and accepted by the owner/);

  await press(page, "Undo…");
  await press(page, "Undo, and change 3 notes");
  await stands(change(page, "ada.md"), "applied, then undone");
  assert.doesNotMatch(cat("domain/fares.md"), /25%/);
});

test("all that waits is discarded or rejected only after a second press", async (t) => {
  for (const [opener, verb, outcome] of [
    ["Discard…", "Discard", "discarded"],
    ["Reject all…", "Reject", "rejected"],
  ]) {
    const { page, cat } = await open(t);
    await openProposal(page);
    await press(page, opener);
    await press(page, `${verb} 4 changes`);
    await stands(change(page, "deploy.md"), outcome);
    await sees(page, "Nothing waits");
    assert.match(cat("ops/deploy.md"), /make release/);
  }
});

test("the overview says what failed, what waits and what is new", async (t) => {
  const { page } = await open(t);
  for (const text of ["the server was overloaded", "4 changes to review", "Wait for the canary", "5 conversations"])
    await sees(page, text);
  assert.equal(await page.locator("blockquote").count(), 0);
  await follow(page, page.getByRole("link", { name: "failed" }));
  await sees(page, "dream resume harbor drm_");
  await press(page, "Dismiss");
  await sees(page, "It is archived");
  await openTab(page, "Overview");
  assert.equal(await page.getByText("overloaded").count(), 0);
});

test("a quote opens with who said what around it, for a removal too", async (t) => {
  const { page } = await open(t);
  await openProposal(page);
  await press(change(page, "database.md"), "Accept");
  await stands(change(page, "database.md"), "applied");
  await openTab(page, "Changes");
  await follow(page, page.locator("a.row").first());
  await press(page.locator(".removed"), "1 quote");
  await sees(page, "Shall I schedule next month's restore drill?");

  await openNote(page, "deploy.md");
  await press(line(page, "canary"), "1 quote");
  await sees(page.locator(".quoted"), "Person (Ada)");
  assert.deepEqual(await page.locator(".event .who").allInnerTexts(), ["Agent", "Person (Ada)", "Agent"]);
  await follow(page, page.getByRole("link", { name: "Open the conversation" }));
  await sees(page.locator(".event.chosen"), "Next time let the canary");
});

test("conversations that another process imports show, with their tool calls folded", async (t) => {
  const { page, run, dir } = await open(t);
  const events = [
    { role: "user", text: "Is the night sailing full?" },
    { role: "tool_call", name: "Query", text: "select lanes" },
    { role: "tool_result", name: "Query", text: "2 lanes" },
    { role: "assistant", text: "Not yet." },
  ];
  await openTab(page, "Conversations");
  writeFileSync(join(dir, "log.jsonl"), events.map((event) => JSON.stringify({ session: "s", ...event })).join("\n"));
  run(["transcripts", "import", "harbor", join(dir, "log.jsonl")]);
  await follow(page, page.getByRole("link", { name: "Is the night sailing full?" }));
  assert.deepEqual(await page.locator(".said").allTextContents(), ["Is the night sailing full?", "Not yet."]);
  await press(page, "2 events: Query");
  await sees(page, "2 lanes");
});

test("search ranks and marks notes and conversations, and recall shows what it would inject", async (t) => {
  const { page, run } = await open(t);
  await page.keyboard.press("/");
  await page.getByLabel("Words or a question").fill("rehearsing a restore");
  await sees(page.locator(".hit", { hasText: "ops/database.md" }).locator("mark"), "rehearsed");
  await sees(page.locator(".hit"), "in session backups-9");
  await follow(page, page.locator(".hit", { hasText: "ops/database.md:" }));
  await sees(page.locator(".line.chosen"), "Restores are rehearsed");

  const prompt = "When are restores rehearsed?";
  await openTab(page, "Context");
  assert.equal(await page.locator("pre").textContent(), run(["context", "harbor"]));
  await page.getByLabel("Type a prompt").fill(prompt);
  await press(page, "Recall");
  assert.equal(await page.locator(".recalled pre").textContent(), run(["recall", "harbor", prompt]));
});
