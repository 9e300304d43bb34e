// Where answers come from: the server for the live page, and the file itself for a report.

/** What a report carries; null on the live page. */
export const report = JSON.parse(document.getElementById("data").textContent);
export const isLive = !report;
export const storeId = new URLSearchParams(location.search).get("store");
export const hasStore = !isLive || storeId !== null;
/** Fires "answer" when one that `askLater` waited for has come. */
export const arrivals = new EventTarget();

const TOO_LARGE = 413;

/** The answers since the store last changed, as promises. */
const current = new Map();
/** What `askLater` last got for each question, which is shown until a newer answer comes. */
const latest = new Map();

/** An error with the status that the server gave it. */
class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Asks the server, past every cache. */
export async function post(route, body) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(route + location.search, request).catch(() => {
    throw new Refusal(
      "The page cannot reach dreamstore. Run “dreamstore ui” again, and open the address that it prints.",
    );
  });
  if (response.status === TOO_LARGE)
    throw new Refusal("That is more than the 2 MiB that the page can send. Shorten it.");
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response.json();
}

export const inReport = (question) => report.answers[JSON.stringify(question)];

export async function ask(question) {
  if (!isLive) {
    if (!inReport(question))
      throw new Refusal("This report does not hold that. “dreamstore ui” shows everything.", 404);
    return inReport(question);
  }
  const key = JSON.stringify(question);
  if (!current.has(key)) current.set(key, post("/ask", question));
  return current.get(key);
}

/**
 * For what a view should not wait for: gives `{ answer }` or `{ error }` if it has come, and else `{}`.
 * A `final` answer is not asked for again when the store changes.
 */
export function askLater(question, { final = false } = {}) {
  if (!isLive)
    return inReport(question) ? { answer: inReport(question) } : { error: new Refusal("Left out of this report.") };
  const key = JSON.stringify(question);
  const known = latest.get(key) ?? { outcome: {}, isStale: true };
  latest.set(key, known);
  if (known.isStale && !known.isAsked && !(final && known.outcome.answer)) {
    Object.assign(known, { isStale: false, isAsked: true });
    const settle = (outcome) => {
      Object.assign(known, { outcome, isAsked: false });
      arrivals.dispatchEvent(new Event("answer"));
    };
    post("/ask", question).then(
      (answer) => settle({ answer }),
      (error) => settle({ error }),
    );
  }
  return known.outcome;
}

/** Has every question asked again. */
export function expireAnswers() {
  current.clear();
  for (const known of latest.values()) known.isStale = true;
}

/** Also drops the old answers, so that erased text is not shown while new ones come. */
export function forgetAnswers() {
  current.clear();
  latest.clear();
}
