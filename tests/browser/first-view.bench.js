// Times the first view of a store of 100 notes and of one of 100,000, from the address to the drawn page.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { drawn, newTab, sees, serve, workspace } from "./harness.js";

const SIZES = [100, 100_000];
const RUNS = 9;
/** Each view's address, and a text that shows once all that it first puts on the screen is there. */
const VIEWS = { overview: /^[\d,]+ notes$/, notes: "fact number" };

function addStore({ dir, run }, notes) {
  const folder = join(dir, `${notes}`);
  for (let at = 0; at < notes; at++) {
    const topic = join(folder, `topic-${Math.floor(at / 100)}`);
    mkdirSync(topic, { recursive: true });
    writeFileSync(join(topic, `${at}.md`), `# Note ${at}\n\n${`- This is fact number ${at}.\n`.repeat(8)}`);
  }
  const { id } = JSON.parse(run(["--json", "store", "create", `${notes}`]));
  run(["import", id, folder]);
  return id;
}

test("the first view", async (t) => {
  const stores = workspace();
  const ids = SIZES.map((notes) => addStore(stores, notes));
  for (const [view, text] of Object.entries(VIEWS)) {
    const times = SIZES.map(() => []);
    for (let run = 0; run < RUNS; run++) {
      for (const [size, id] of ids.entries()) {
        // A new server each time, so that nothing is cached in it.
        const { address, stop } = await serve(t, stores);
        const page = await newTab(t, address);
        const start = performance.now();
        await page.goto(`${address}&store=${id}#${view}`);
        await Promise.all([drawn(page), sees(page, text)]);
        times[size].push(performance.now() - start);
        await page.close();
        await stop();
      }
    }
    const [small, large] = times.map((each) => each.sort((a, b) => a - b)[Math.floor(RUNS / 2)]);
    console.log(`${view}: ${small.toFixed(0)} ms and ${large.toFixed(0)} ms, ${(large / small).toFixed(2)} times`);
  }
});
