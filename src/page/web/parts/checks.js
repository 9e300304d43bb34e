// The gate's checks, each explained.

import { h } from "../core/dom.js";
import { capitalized, count } from "../core/format.js";
import { state } from "../core/router.js";
import { disclosure, tag } from "./basics.js";

const CHECKS = {
  form: "The model’s answer can be understood, and names only lines that it was shown.",
  evidence: "Each new line has a quote that was really said, and that gives its numbers, dates and names.",
  tool_output: "What only a tool’s output says, which anyone may have written, enters the index only if you accept it.",
  losses: "A line is removed only for newer evidence on the same subject.",
  pinned: "A note with “pinned: true” in its front matter is left alone.",
  links: "No change makes a dead link. Those that were dead already count too, but hold nothing back.",
  budget: "The index stays small enough for every session to be given all of it.",
  secrets: "No password, key or token is added.",
  refused: "What you rejected, deleted or corrected does not come back from the same evidence.",
};

const nameOfCheck = (check) => capitalized(check.replaceAll("_", " "));

/** `checks` are pairs of a check and how many faults it found. */
export function checkList(checks) {
  const failed = checks.filter(([, faults]) => faults > 0).map(([check]) => nameOfCheck(check));
  const summary = failed.length
    ? `Checks that found something: ${failed.join(", ")}`
    : `All ${checks.length} checks passed`;
  const row = ([check, faults]) =>
    h(
      "li",
      h("strong", nameOfCheck(check)),
      h("span", CHECKS[check]),
      faults ? tag(count(faults, "fault"), "warn") : tag("passed", "good"),
    );
  return h(".checks", disclosure("checks", summary), state.checks && h("ul.card", checks.map(row)));
}

/** Why the gate held a change, and what that check is for. */
export function holdNotice({ check, reason, unsure }) {
  const verdict = unsure ? "could not tell whether this is right" : "found a fault";
  return h(
    ".notice",
    h("p", h("strong", `The ${nameOfCheck(check)} check ${verdict}: `), reason, "."),
    h("p.small", "The rule: ", CHECKS[check]),
  );
}
