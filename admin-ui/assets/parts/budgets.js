// Budgets, and who has spent most of each.

/** @import { Budget, Spender } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { h } from "../lib/dom.js";
import { amount, count, name } from "../lib/words.js";
import { aside } from "./layout.js";
import { empty } from "./states.js";
import { runLink } from "./stops.js";

/** @type {Record<string, string>} */
const SHARERS = {
  run: "for each run",
  principal: "for each agent",
  all: "for all agents together",
};
/** @type {Record<string, string>} */
const UNITS = { d: "day", h: "hour", m: "minute", s: "second", ms: "millisecond" };

/** @type {(budgets: Budget[]) => Child} */
export function budgetList(budgets) {
  if (!budgets.length)
    return empty("No budgets", "Add a [[budget]] to the policy to limit what agents can spend.");
  return h(
    "ul",
    "rows",
    budgets.map((budget) =>
      h(
        "li",
        {},
        h("strong", {}, budget.name),
        aside(terms(budget)),
        !budget.spenders.length && aside("Nothing counts against it now."),
        budget.spenders.map((spender) => use(spender, budget)),
      ),
    ),
  );
}

/** A window slides: it is no day of the calendar. */
function terms(/** @type {Budget} */ { limit, per, window }) {
  const spelt = window?.replace(
    /(\d+)(ms|[dhms]) ?/g,
    (_, n, unit) => `${count(Number(n), UNITS[unit])} `,
  );
  const length = spelt
    ?.trim()
    .replace(/^1 day$/, "24 hours")
    .replace(/^1 (?=\w+$)/, "");
  const span = length ? `in any ${length}` : "and it never renews";
  return `Up to ${amount(limit)} ${SHARERS[per]}, ${span}`;
}

/** @type {(spender: Spender, budget: Budget) => Child} */
function use({ owner, run, spent }, budget) {
  const [value, max] = [spent, budget.limit].map((it) => Number(JSON.stringify(it)));
  const words = `${amount(spent)} of ${amount(budget.limit)}`;
  return h(
    "div",
    "use",
    h("p", {}, run ? runLink(run) : owner === "all" ? "All agents" : name(owner)),
    h(
      "span",
      value >= max ? "strong" : "muted",
      words,
      value > max ? ", over" : value === max && ", used up",
    ),
    h("progress", { max, value, class: value >= 0.8 * max && "high", "aria-label": words }),
  );
}
