// Times the page in stores of 100 and of 100,000 notes, and a large report. Run it with `.ci/browser bench`.

import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { follow, newTab, openTab, serve, workspace } from "./harness.js";

const SIZES = [100, 100_000];
const REPORTED_NOTES = 10_000;
const INDEX_LINES = 200;
const RUNS = 5;

const tab = (page, name) => page.locator(".tabs").getByRole("link", { name });
const button = (page, name) => page.getByRole("button", { name, exact: true }).last();

/** Each view's address, and a text that shows once all that it first puts on the screen is there. */
const FIRST_VIEWS = { overview: "0 conversations", notes: "Fact 2 of note" };

/** In order, in one tab. Each gets ready, and gives what to press Enter on and the text that then shows. */
const STEPS = {
  async "save an edit"(page) {
    await page.locator("#line-1").press("Enter");
    await page.locator("textarea").fill(`- This was corrected at ${Date.now()}.`);
    await page.getByLabel("Why?").fill("To time it");
    return [button(page, "Save"), "Saved."];
  },
  changes: (page) => [tab(page, "Changes"), "Every commit"],
  async "preview an undo"(page) {
    await follow(page, page.locator("a.row").first());
    return [button(page, "Undo…"), "Undoing this will"];
  },
  async "open a proposal"(page) {
    await openTab(page, "Dreams");
    return [page.getByRole("link", { name: "waiting for review" }), "that passed"];
  },
  "accept a change": (page) => [button(page.locator(".change", { hasText: "[[note_" }), "Accept"), " is applied."],
  context: (page) => [tab(page, "Context"), "At the start"],
  async recall(page) {
    await page.getByLabel("Type a prompt").fill("What is fact 3 of note 42?");
    return [button(page, "Recall"), "Taken from"];
  },
  async search(page) {
    await openTab(page, "Search");
    await page.locator("#query").fill("fact 3 of note 42");
    return [page.locator("#query"), "best first"];
  },
  size: (page) => [tab(page, "Size"), "Largest notes"],
  links: (page) => [tab(page, "Links"), "The graph"],
  async "an erasure's dry run"(page) {
    await openTab(page, "Erase");
    await page.locator("textarea").fill("of note 42.");
    return [button(page, "Find it"), "Dry run"];
  },
};

const stores = workspace();
const median = (times) => times.toSorted((a, b) => a - b)[Math.floor(times.length / 2)];

/** Looks on every frame, since the pauses of a locator's own wait grow to half a second. */
async function timeUntil(page, text, start) {
  const began = performance.now();
  await start();
  const shows = (wanted) =>
    [...document.querySelectorAll("main, #status")].some((it) => it.textContent.includes(wanted));
  await page.waitForFunction(shows, text);
  return Math.round(performance.now() - began);
}

/** The index is full, and each note has eight facts and two links. A dream proposes to mend the few that are dead. */
function addStore(notes, notesPerFolder) {
  const name = `${notes} by ${notesPerFolder}`;
  for (let at = 0; at < notes; at++) {
    const file = join(stores.dir, name, `topic-${Math.floor(at / notesPerFolder)}`, `note-${at}.md`);
    const facts = Array.from({ length: 8 }, (_, fact) => `- Fact ${fact} of note ${at}.\n`).join("");
    const links = `See [[note-${(at * 7) % notes}]] and [[note${at < 2 * RUNS ? "_" : "-"}${(at + 1) % 50}]].\n`;
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `# Note ${at}\n\n${facts}${links}`);
  }
  const index = Array.from({ length: INDEX_LINES }, (_, at) => `- Fact ${at} of note [[note-${at % notes}]]\n`);
  writeFileSync(join(stores.dir, name, "MEMORY.md"), index.join(""));
  const { id } = JSON.parse(stores.run(["--json", "store", "create", name]));
  for (const command of [
    ["import", id, join(stores.dir, name)],
    ["dream", "run", id],
    ["reindex", id],
  ])
    stores.run(command);
  return id;
}

/** Opens a view with a new server and a new tab, so that neither has anything cached, and then takes the `steps`. */
async function timeVisit(t, store, view, steps) {
  const { address, stop } = await serve(t, stores);
  const page = await newTab(t, address);
  const load = () => page.goto(`${address}&store=${store}#${view}`);
  const times = { [`first view, ${view}`]: await timeUntil(page, FIRST_VIEWS[view], load) };
  for (const [name, prepare] of Object.entries(steps)) {
    const [control, text] = await prepare(page);
    await control.focus();
    times[name] = await timeUntil(page, text, () => page.keyboard.press("Enter"));
  }
  await page.close();
  await stop();
  return times;
}

async function compare(t, ids, view, steps = {}) {
  const runs = ids.map(() => []);
  for (let run = 0; run < RUNS; run++) {
    for (const [at, id] of ids.entries()) runs[at].push(await timeVisit(t, id, view, steps));
  }
  for (const name of Object.keys(runs[0][0])) {
    const [few, many] = runs.map((all) => median(all.map((times) => times[name])));
    console.log(`| ${name} | ${few} ms | ${many} ms | ${(many / few).toFixed(1)} |`);
  }
}

const inFolders = SIZES.map((notes) => addStore(notes, 100));
const inOneFolder = SIZES.map((notes) => addStore(notes, notes + 1));
const reported = addStore(REPORTED_NOTES, 100);

test("in folders of 100 notes", async (t) => {
  await compare(t, inFolders, "overview");
  await compare(t, inFolders, "notes", STEPS);
});

test("in one folder", (t) => compare(t, inOneFolder, "notes"));

test("a report", async (t) => {
  const file = join(stores.dir, "report.html");
  stores.run(["report", reported, "-o", file]);
  const page = await newTab(t, pathToFileURL(file).href);
  const opened = await timeUntil(page, FIRST_VIEWS.overview, () => page.goto(pathToFileURL(file).href));
  console.log(`${REPORTED_NOTES} notes: ${Math.round(statSync(file).size / 1e6)} MB, opened in ${opened} ms`);
});
