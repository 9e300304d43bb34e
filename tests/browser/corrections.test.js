// Correcting, undoing and erasing, as an owner would.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { follow, line, open, openNote, openTab, press, sees, workspace } from "./harness.js";

const edit = (page, text) => line(page, text).getByRole("button", { name: "Edit or remove" }).click();

test("a line is edited and another removed, each with its reason", async (t) => {
  const { page, cat, run } = await open(t);
  await openNote(page, "deploy.md");
  await edit(page, "Never deploy");
  await page.locator("textarea").fill("- Never deploy before 10:00.");
  await page.getByLabel("Why?").fill("The timetable changed");
  await press(page, "Save");
  await sees(page.locator(".origin"), "The timetable changed");

  await edit(page, "Roll back");
  await press(page, "Remove the line");
  assert.equal(await page.evaluate(() => document.activeElement.id), "editor-reason");
  await page.keyboard.type("There is no rollback");
  await press(page, "Remove the line");
  await sees(page, "The line is removed");
  assert.match(cat("ops/deploy.md"), /`main`\.\n- Never deploy before 10:00\.\n- Wait for/);
  assert.match(run(["log", "harbor"]), /user:owner.*There is no rollback/);
});

test("another process's write shows while the owner types, and both edits are kept", async (t) => {
  const { page, cat, write } = await open(t);
  await openNote(page, "deploy.md");
  await edit(page, "Never deploy");
  await page.keyboard.press("End");
  await page.keyboard.type(" Not even");
  write("ops/deploy.md", cat("ops/deploy.md").replace("- Ship", "- Tell the harbour master.\n- Ship"));
  await sees(page, "Tell the harbour master");
  await page.keyboard.type(" hotfixes.");
  await page.getByLabel("Why?").fill("Ada said so");
  await page.keyboard.press("Enter");
  await sees(page, "Saved.");
  assert.match(cat("ops/deploy.md"), /harbour master\.\n- Ship.*\n- Never.*09:00\. Not even hotfixes\.\n/);
});

test("a conflicting edit saves nothing until the owner has seen the other wording", async (t) => {
  const { page, cat, write } = await open(t);
  await openNote(page, "deploy.md");
  await edit(page, "Never deploy");
  await page.locator("textarea").fill("- Mine.");
  await page.getByLabel("Why?").fill("Mine is right");
  const theirs = cat("ops/deploy.md").replace(/- Never.*/, "- Theirs.");
  write("ops/deploy.md", theirs);
  await press(page, "Save");
  await sees(page.getByRole("alert"), "the same lines");
  assert.equal(await page.locator(".contested .source").textContent(), "- Theirs.");
  await page.getByLabel("Why?").press("Enter");
  assert.equal(cat("ops/deploy.md"), theirs);
  await press(page, "Replace theirs with mine");
  await sees(page, "Saved in place");
  assert.equal(cat("ops/deploy.md"), theirs.replace("Theirs", "Mine"));
});

test("an edit of a line that someone has moved can follow it", async (t) => {
  const stores = workspace();
  stores.write("list.md", "one\ntwo\nthree\nfour\nfive\n");
  const { page, cat, write } = await open(t, stores);
  await openNote(page, "list.md");
  await edit(page, "two");
  await page.locator("textarea").fill("TWO");
  await page.getByLabel("Why?").fill("Louder");
  write("list.md", "one\nthree\nfour\nfive\ntwo\n");
  await sees(page, "Line 5");
  await press(page, "Save");
  await press(page, "Replace theirs with mine");
  await sees(page, "Saved in place");
  assert.equal(cat("list.md"), "one\nthree\nfour\nfive\nTWO\n");
});

test("a deleted note comes back with an undo", async (t) => {
  const { page, cat, run } = await open(t);
  const before = cat("people/lin.md");
  await openNote(page, "lin.md");
  await press(page, "Edit the note");
  await page.getByLabel("Why?").fill("Lin has left");
  await press(page, "Delete the note");
  await sees(page, "Its history stays");
  assert.doesNotMatch(run(["ls", "harbor", "people/"]), /lin\.md/);
  await openTab(page, "Changes");
  await follow(page, page.getByRole("link", { name: "Lin has left" }));
  await press(page, "Undo…");
  await press(page, "Undo, and bring back 1 note");
  await sees(page.locator("a.row").first(), /Undo commit \d+/);
  assert.equal(cat("people/lin.md"), before);
});

test("a draft survives Escape, and a reload asks first", async (t) => {
  const { page } = await open(t);
  await openNote(page, "deploy.md");
  await page.keyboard.press("ArrowDown");
  await page.locator("#line-1:focus").press("Enter");
  await page.locator("textarea:focus").fill("A long thought");
  await page.keyboard.press("Escape");
  await sees(page, "press Cancel");
  const asked = page.waitForEvent("dialog").then((dialog) => dialog.dismiss());
  await Promise.all([asked, page.evaluate(() => location.reload())]);
  assert.equal(await page.locator("textarea").inputValue(), "A long thought");
});

test("editing a whole note keeps the line endings that it did not touch", async (t) => {
  const [stores, text] = [workspace(), "# Mixed\r\n- lf\n- crlf\r\n- cr\rafter\n"];
  stores.write("mixed.md", text);
  const { page, cat } = await open(t, stores);
  await openNote(page, "mixed.md");
  await press(page, "Edit the note");
  await page.locator("textarea").fill(`#${await page.locator("textarea").inputValue()}`);
  await page.getByLabel("Why?").fill("A smaller heading");
  await press(page, "Save");
  await sees(page, "Saved.");
  assert.equal(cat("mixed.md"), `#${text}`);
});

test("a line whose history was erased is credited to nobody", async (t) => {
  const stores = workspace();
  for (const text of ["Older.\nzanzibar\n", "Older.\n"]) stores.write("gap.md", text);
  stores.run(["erase", "harbor"], "zanzibar");
  const { page } = await open(t, stores);
  await openNote(page, "gap.md");
  assert.deepEqual(await page.locator(".origin .who").allTextContents(), ["Author unknown"]);
});

test("what was typed outlasts the note, and the server", async (t) => {
  const { page, run, stop } = await open(t);
  await openNote(page, "deploy.md");
  await edit(page, "Never deploy");
  await page.locator("textarea").fill("A long thought");
  run(["rm", "harbor", "ops/deploy.md"]);
  await sees(page, "That note is not here");
  await stop();
  await sees(page, "cannot reach dreamstore");
  await sees(page, "A long thought");
});

test("a large commit has true totals, and its undo says what it will delete", async (t) => {
  const stores = workspace();
  mkdirSync(join(stores.dir, "notes"));
  for (let at = 0; at < 97; at++) writeFileSync(join(stores.dir, "notes", `bulk-${at}.md`), "line\n".repeat(36));
  stores.run(["import", "harbor", join(stores.dir, "notes")]);
  const { page, run } = await open(t, stores);
  await openTab(page, "Changes");
  await follow(page, page.getByRole("link", { name: /Created 97 notes \+3,492/ }));
  await press(page, "Undo…");
  await sees(page, "Undoing this will delete 97 notes");
  await press(page.locator(".undo .box").first(), "Lines");
  await page.locator(".undo del").first().waitFor();
  assert.match(run(["ls", "harbor"]), /bulk-96/);
  await press(page, "Undo, and delete 97 notes");
  await sees(page, "Undone.");
  assert.doesNotMatch(run(["ls", "harbor"]), /bulk/);
});

test("an erasure has a dry run and a receipt, and leaves nothing in the browser", async (t) => {
  const stores = workspace();
  stores.write("people/zanzibar.md", "The code word is zanzibar.\n");
  const { page, run } = await open(t, stores);
  await openNote(page, "zanzibar.md");
  await page.keyboard.press("/");
  await page.getByLabel("Words or a question").fill("zanzibar");
  await page.locator("mark").first().waitFor();
  await openTab(page, "Erase");
  await page.locator("textarea").fill("zanzibar");
  await press(page, "Find it");
  await sees(page, "Dry run");
  await sees(page, "Current notes");
  assert.match(run(["ls", "harbor", "people/"]), /zanzibar/);
  await press(page, "Erase it for good");
  await sees(page, "Receipt: it is erased");
  assert.doesNotMatch(run(["log", "harbor"]), /zanzibar/);

  const history = await (await page.context().newCDPSession(page)).send("Page.getNavigationHistory");
  assert.doesNotMatch(JSON.stringify([history, await page.context().storageState()]), /zanzibar/);
  for (const view of ["erase", "search", "notes"]) {
    await page.locator(`.view.${view}`).waitFor();
    const kept = await page.evaluate(() => [
      window.history.state,
      { ...sessionStorage },
      document.body.textContent,
      [...document.querySelectorAll("input, textarea")].map((input) => input.value),
    ]);
    assert.doesNotMatch(JSON.stringify(kept), /zanzibar/, view);
    await page.goBack();
  }
});
