// Runs the real command on a copy of the example's workspace, and opens its page in Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { chromium } from "playwright-core";

const { DREAMSTORE, DREAMSTORE_EXAMPLE, CHROMIUM } = process.env;
export const WIDE = { width: 1320, height: 900 };
export const NARROW = { width: 390, height: 800 };
/** No test waits for a set time, so a busy machine only makes them slower. */
const PATIENCE_MILLISECONDS = 60_000;

const scratch = mkdtempSync(join(tmpdir(), "dreamstore-browser-"));
execFileSync(DREAMSTORE_EXAMPLE, [join(scratch, "report.html"), join(scratch, "example")]);
// Chromium looks up its maker's hosts as it starts, and the tests need none.
const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
const browser = await chromium.launch({ executablePath: CHROMIUM, args });
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** A workspace whose one store, `harbor`, has notes, conversations, a proposal with a held change, and a failed dream. */
export function workspace() {
  const dir = mkdtempSync(join(scratch, "test-"));
  const env = { ...process.env, DREAMSTORE_ROOT: join(dir, "workspace"), USER: "owner" };
  cpSync(join(scratch, "example"), env.DREAMSTORE_ROOT, { recursive: true });
  const run = (args, input) => execFileSync(DREAMSTORE, args, { env, input, encoding: "utf8", stdio: "pipe" });
  return {
    dir,
    env,
    run,
    cat: (path) => run(["cat", "harbor", path]),
    write: (path, text) => run(["write", "harbor", path, "--session", "other"], text),
  };
}

/** Starts `dreamstore ui`, and gives its address and a way to stop it. */
export async function serve(test, { env }) {
  const server = spawn(DREAMSTORE, ["ui", "--listen", "127.0.0.1:0", "--no-open"], { env });
  const exited = once(server, "exit");
  const stop = () => server.kill() && exited;
  test.after(stop);
  for await (const address of createInterface(server.stdout)) return { address, stop };
  assert.fail(`it printed no address: ${server.stderr.read()}`);
}

/** A tab for `address`. The test fails if the page throws, breaks its own policy, or asks anything of another site. */
export async function newTab(test, address, options = {}) {
  const context = await browser.newContext({ viewport: WIDE, ...options });
  const page = await context.newPage();
  const faults = [];
  page.setDefaultTimeout(PATIENCE_MILLISECONDS);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    "request",
    (request) => new URL(request.url()).origin !== new URL(address).origin && faults.push(request.url()),
  );
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

export async function visit(test, address, options) {
  const page = await newTab(test, address, options);
  await page.goto(address);
  await drawn(page);
  return page;
}

export async function open(test, stores = workspace(), options = {}) {
  const { address, stop } = await serve(test, stores);
  return { ...stores, address, stop, page: await visit(test, address, options) };
}

export const drawn = (page) => page.locator("body:not([aria-busy]) h1").waitFor();
export const sees = (scope, text) => scope.getByText(text).first().waitFor();
export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
export const line = (page, text) => page.locator(".line", { hasText: text });

/** Follows a link, and waits for the view that it leads to. */
export async function follow(page, link) {
  const hash = await link.getAttribute("href");
  await link.click();
  await page.waitForFunction((wanted) => document.querySelector(".view").key === wanted, hash);
  await drawn(page);
}

export const openTab = (page, name) => follow(page, page.locator(".tabs").getByRole("link", { name }));

export async function openNote(page, name) {
  await openTab(page, "Notes");
  await follow(page, page.locator(".tree").getByRole("link", { name, exact: true }));
}

export async function openProposal(page) {
  await openTab(page, "Dreams");
  await follow(page, page.getByRole("link", { name: "waiting for review" }));
}
