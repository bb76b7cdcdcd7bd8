// Narrower rules, in place of those that people nearly always approve.

/** @import { Proposal } from "#api" */

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number, target } from "../lib/words.js";
import { button, save } from "../parts/actions.js";
import { aside, code, notice, section } from "../parts/layout.js";
import { empty, region } from "../parts/states.js";
import { patch } from "../parts/values.js";
import { changeTable } from "./draft.js";
import { policyHeading } from "./policy.js";

export function proposalsPage() {
  const list = region(
    () => get("/policy/proposals"),
    (/** @type {{ items: Proposal[] }} */ { items }) => {
      if (items.length) return items.map(card);
      return empty(
        "Nothing to propose",
        "A proposal needs 20 approved calls of one tool that have much in common, under a rule of whose calls people approve nine in ten. None may be like a call that they turned down.",
      );
    },
  );
  return [policyHeading("/policy/proposals"), list.element];
}

/** @param {Proposal} proposal */
function card(proposal) {
  const { rule, approved, turned_down, terms, diff, text, replay } = proposal;
  const { changed, uncertain = [] } = replay;
  const passing = changed.filter((it) => it.now === "allow").length;
  const others = changed.length - passing + uncertain.length;
  const all = [...changed, ...uncertain];
  return section(
    `Narrow “${rule}”`,
    h(
      "div",
      "stack",
      h(
        "p",
        {},
        `People approved ${number(approved)} of its ${count(approved + turned_down, "decided call")} as they came. A call of `,
        h("strong", {}, target(proposal)),
        " would pass unasked where:",
      ),
      h("ul", "terms", terms.map(term)),
      notice(others ? "waiting" : "good", [
        `Replayed on the log: ${count(passing, "call")} would have passed unasked, and none that people rejected or edited.`,
        others > 0 && ` ${count(others, "other call")} would or may be decided otherwise too.`,
      ]),
      h("details", {}, h("summary", {}, `Show the ${count(all.length, "call")}`), changeTable(all)),
      patch(diff),
      h(
        "div",
        "line",
        aside("Nothing changes until you put this in the policy file yourself."),
        button("Save the draft", () => save(new Blob([text]), "policy.toml")),
      ),
    ),
  );
}

/** The first backticks hold the argument's name. */
function term(/** @type {string} */ text) {
  const [, before, argument, after] = /^(.*?)`(.*?)`(.*)$/s.exec(text) ?? [];
  return h("li", {}, argument ? [before, code(argument), after] : text);
}
