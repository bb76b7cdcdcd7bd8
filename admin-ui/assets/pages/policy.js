// The policy in force, and how many calls each of its rules matched.

/** @import { Rule, Statistics, Summary } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { get, search } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, number } from "../lib/words.js";
import {
  aside,
  code,
  facts,
  heading,
  link,
  notice,
  status,
  table,
  tabs,
  tag,
} from "../parts/layout.js";
import { empty, region } from "../parts/states.js";

/** @param {string} current */
export function policyHeading(current) {
  return [
    heading("Policy", "Deny beats ask, ask beats allow, and the order of rules does not matter."),
    tabs(
      "Policy",
      [
        ["/policy", "Rules"],
        ["/policy/try", "Try a call"],
        ["/policy/draft", "Test a draft"],
        ["/policy/proposals", "Proposals"],
      ],
      current,
    ),
  ];
}

export function policyPage() {
  const load = () => Promise.all([get("/policy"), get("/statistics", { period: "month" })]);
  return [
    policyHeading("/policy"),
    region(load, ([policy, statistics]) => rules(policy, statistics)).element,
  ];
}

/** @type {(policy: Summary, statistics: Statistics) => Child} */
function rules(policy, statistics) {
  const matches = new Map(Object.entries(statistics.rules));
  /** @param {string} rule */
  const matched = (rule) => {
    const calls = matches.get(rule);
    return calls ? link(`/audit${search({ rule })}`, number(calls)) : h("span", "muted", "0");
  };
  return [
    policy.mode === "observe" &&
      notice(
        "waiting",
        'The policy only observes: every call passes. Set mode = "enforce" to make it bind.',
      ),
    unmatchedNotice(policy),
    facts({
      Default: status(policy.default),
      "Left to the default, 30 days": matched("default"),
      Mode: capital(policy.mode),
      Version: code(policy.version),
    }),
    policy.rules.length
      ? table(policy.rules, {
          Rule: (rule) => [
            h("strong", {}, rule.name),
            rule.table !== "rule" && tag(rule.table),
            rule.unmatched.length > 0 && tag("names nothing", "bad"),
            rule.does !== rule.effect && aside(capital(rule.does)),
          ],
          "Applies to": scope,
          Effect: (rule) => rule.effect && status(rule.effect),
          "Matched, 30 days": (rule) => matched(rule.name),
        })
      : empty(
          "No rules",
          "Every call gets the default. Write some under Test a draft, then put them in the policy file.",
        ),
  ];
}

/** @type {(policy: Summary) => Child} */
export function unmatchedNotice({ rules }) {
  const causes = rules.flatMap((rule) => rule.unmatched);
  return (
    causes.length > 0 &&
    notice("bad", [
      h("strong", {}, "The policy names what does not exist, so no call can match it there."),
      causes.map((cause) => aside(cause)),
    ])
  );
}

/** @param {Rule} rule */
function scope({ targets, who, when }) {
  return [
    targets.join(", ") || "All tools",
    who.length > 0 && aside("by ", who.join(", ")),
    when && aside("when ", code(when)),
  ];
}
