// Times the page in stores of 100 and of 100,000 notes, and a large report. Run it with `.ci/browser bench`.

import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { drawn, newTab, openTab, sees, serve, workspace } from "./harness.js";

const [FEW, MANY, REPORTED] = [100, 100_000, 10_000];
const RUNS = 7;
const LAYOUTS = { "in folders": (at) => `topic-${Math.floor(at / 100)}/${at}.md`, "in one folder": (at) => `${at}.md` };
/** Each view's address, and a text that shows once all that it first puts on the screen is there. */
const FIRST_VIEWS = { overview: /^[\d,]+ notes$/, notes: "fact number" };

const stores = workspace();
const median = (times) => times.toSorted((a, b) => a - b)[Math.floor(times.length / 2)];

async function timed(work) {
  const start = performance.now();
  await work();
  return Math.round(performance.now() - start);
}

/** Each note has eight facts and two links. */
function addStore(notes, layout) {
  const name = `${notes} ${layout}`;
  for (let at = 0; at < notes; at++) {
    const file = join(stores.dir, name, LAYOUTS[layout](at));
    const links = `See [[${(at * 7) % notes}]] and [[${at % 50}]].\n`;
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `# Note ${at}\n\n${`- This is fact number ${at}.\n`.repeat(8)}${links}`);
  }
  const { id } = JSON.parse(stores.run(["--json", "store", "create", name]));
  stores.run(["import", id, join(stores.dir, name)]);
  stores.run(["reindex", id]);
  return id;
}

/** From the address to the drawn view, with a new server and a new tab, so that neither has anything cached. */
async function timeView(t, store, view, text) {
  const { address, stop } = await serve(t, stores);
  const page = await newTab(t, address);
  const time = await timed(async () => {
    await page.goto(`${address}&store=${store}#${view}`);
    await Promise.all([drawn(page), sees(page, text)]);
  });
  await page.close();
  await stop();
  return time;
}

for (const layout of Object.keys(LAYOUTS)) {
  test(`notes ${layout}`, async (t) => {
    const [small, large] = [FEW, MANY].map((notes) => addStore(notes, layout));
    for (const [view, text] of Object.entries(FIRST_VIEWS)) {
      const times = [[], []];
      for (let run = 0; run < RUNS; run++) {
        times[0].push(await timeView(t, small, view, text));
        times[1].push(await timeView(t, large, view, text));
      }
      const [few, many] = times.map(median);
      console.log(`${view}: ${few} ms with ${FEW} notes and ${many} ms with ${MANY}, ${(many / few).toFixed(2)} times`);
    }
    for (const [view, text] of Object.entries({ size: "Largest notes", links: "The graph" })) {
      console.log(`${view}, which reads every note: ${await timeView(t, large, view, text)} ms with ${MANY}`);
    }
  });
}

test("a report", async (t) => {
  const [store, file] = [addStore(REPORTED, "in folders"), join(stores.dir, "report.html")];
  const written = await timed(() => stores.run(["report", store, "-o", file]));
  const page = await newTab(t, pathToFileURL(file).href);
  const opened = await timed(() => page.goto(pathToFileURL(file).href).then(() => drawn(page)));
  const megabytes = Math.round(statSync(file).size / 1e6);
  console.log(`${REPORTED} notes: ${megabytes} MB, written in ${written} ms and opened in ${opened} ms`);
  for (const view of ["Notes", "Size", "Links"]) console.log(`${view}: ${await timed(() => openTab(page, view))} ms`);
});
