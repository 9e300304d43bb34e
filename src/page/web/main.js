// Starts the page, and keeps the live one up to date.

import { guardUnsaved, redraw, startRouter } from "./core/router.js";
import { ask, expireAnswers, hasStore, isLive, post } from "./core/source.js";
import { restoreTheme } from "./core/theme.js";
import { connection, currentView, drawPage } from "./frame.js";
import { onKey } from "./keyboard.js";
import { isTypedIn } from "./parts/editor.js";
import { addressOfStore } from "./views/stores.js";

const POLL_MILLISECONDS = 1000;

/** What can change with no commit, such as a dream's progress, says after how many seconds it is stale. */
function period() {
  const seconds = document.querySelector("[data-stale-after]")?.dataset.staleAfter;
  return seconds && Math.floor(performance.now() / 1000 / seconds);
}

/** Differs whenever what the view shows may have changed. */
async function revision() {
  try {
    const answer = await post("/ask", currentView() === "stores" ? "stores_revision" : "revision");
    return { mark: JSON.stringify([answer, period()]), error: null };
  } catch (error) {
    return { mark: error.message, error };
  }
}

/** Each redraw is awaited, so a slow view of a busy store still gets drawn. */
async function followChanges(seen) {
  for (let last = seen; ; ) {
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
    if (document.hidden) continue;
    const { mark, error } = await revision();
    if (mark === last) continue;
    last = mark;
    connection.error = error;
    // Without a server, the old answers keep the view, and whatever is being typed in it, on the page.
    if (!error) expireAnswers();
    await redraw();
  }
}

async function start() {
  restoreTheme();
  addEventListener("keydown", onKey);
  if (!isLive) return startRouter(drawPage);
  guardUnsaved((state) => isTypedIn(state.editor));
  const { mark } = await revision();
  const stores = !hasStore && (await ask({ stores: { filter: "", after: null } }).catch(() => null));
  if (stores?.total === 1) return location.replace(addressOfStore(stores.items[0].id) + location.hash);
  await startRouter(drawPage);
  followChanges(mark);
}

start();
