// Puts every view, with its forms open, to axe-core. With SCREENSHOTS=DIR it also saves a picture of each.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import {
  follow,
  line,
  NARROW,
  open,
  openNote,
  openProposal,
  openTab,
  press,
  sees,
  WIDE,
  workspace,
} from "./harness.js";

const VIEWS = {
  overview: (page) => sees(page, "5 conversations"),
  async note(page) {
    await openNote(page, "deploy.md");
    await page.getByRole("button", { name: "1 quote" }).click();
    await line(page, "Never deploy").press("Enter");
    await sees(page, "Person (Ada)");
  },
  "styled-note": (page) => openNote(page, "styles.md"),
  changes: (page) => openTab(page, "Changes"),
  async undo(page) {
    await follow(page, page.locator("a.row").nth(1));
    await press(page, "Undo…");
    await sees(page, "Undoing this will");
  },
  dreams: (page) => openTab(page, "Dreams"),
  "failed-dream": (page) => follow(page, page.getByRole("link", { name: "failed" })),
  async proposal(page) {
    await openProposal(page);
    await page.getByRole("button", { name: "Checks that" }).click();
    await press(page.locator(".change").first(), "Reword");
    await page.locator("textarea").waitFor();
  },
  async context(page) {
    await openTab(page, "Context");
    await page.getByLabel("Type a prompt").fill("When are restores rehearsed?");
    await press(page, "Recall");
    await sees(page, "Taken from");
  },
  size: (page) => openTab(page, "Size").then(() => sees(page, "Largest notes")),
  links: (page) => openTab(page, "Links").then(() => sees(page, "The graph")),
  async search(page) {
    await openTab(page, "Search");
    await page.keyboard.type("release");
    await sees(page, "best first");
  },
  conversations: (page) => openTab(page, "Conversations"),
  conversation: (page) => follow(page, page.locator("a.row").first()),
  async erase(page) {
    await openTab(page, "Erase");
    await page.locator("textarea").fill("canary");
    await press(page, "Find it");
    await sees(page, "Dry run");
  },
  stores: (page) => follow(page, page.getByRole("link", { name: "All stores" })),
};

const STYLES =
  "---\na: b\n---\n# A\n\n**b** `c` [d](https://example.com) [[none]] \u200b\n\n[//]: # (e)\n\n| f |\n|---|\n| g |\n";

for (const [size, viewport] of Object.entries({ wide: WIDE, narrow: NARROW })) {
  for (const colorScheme of ["light", "dark"]) {
    test(`every view passes, ${size} and ${colorScheme}`, async (t) => {
      const stores = workspace();
      stores.write("styles.md", STYLES);
      const { page } = await open(t, stores, { viewport, colorScheme });
      await page.evaluate(axe.source);
      const faults = [];
      for (const [view, reach] of Object.entries(VIEWS)) {
        await reach(page);
        const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
        faults.push(
          ...violations.map(({ id, nodes }) => `${view}: ${id} at ${nodes[0].target}: ${nodes[0].failureSummary}`),
        );
        if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
          faults.push(`${view} scrolls sideways`);
        if (process.env.SCREENSHOTS) {
          await page.screenshot({
            path: join(process.env.SCREENSHOTS, `${size}-${colorScheme}-${view}.png`),
            fullPage: true,
          });
        }
      }
      assert.deepEqual(faults, []);
    });
  }
}
