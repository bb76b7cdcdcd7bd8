// Trying a call against the policy, without making it.

/** @import { Explanation } from "#api" */

import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { parse } from "../lib/json.js";
import { capital } from "../lib/words.js";
import { field, form, input } from "../parts/actions.js";
import { aside, notice, status } from "../parts/layout.js";
import { cause, empty } from "../parts/states.js";
import { policyHeading } from "./policy.js";

/** @type {Record<string, [string, string]>} */
const VERDICTS = {
  allow: ["good", "It would be allowed."],
  ask: ["waiting", "It would be held for approval."],
  deny: ["bad", "It would be denied."],
};

/** How often a verdict is asked for again: budgets, roles and the policy change under it. */
const AGAIN_MS = 2000;

/** @param {import("../lib/navigation.js").Visit} visit */
export function trialPage({ signal }) {
  const result = h(
    "div",
    { "aria-live": "polite" },
    empty(
      "Nothing tried yet",
      "Describe a call to see what each rule makes of it. Nothing is sent or recorded.",
    ),
  );
  /** The latest call that was tried, until a field changes. @type {object | null} */
  let tried = null;
  let shown = "";
  /** @param {object} call */
  const show = async (call) => {
    const answer = await post("/policy/explain", call);
    if (tried !== call || JSON.stringify(answer) === shown) return;
    shown = JSON.stringify(answer);
    fill(result, explanation(answer));
  };
  /** @param {string} why */
  const withdraw = (why) => {
    if (shown) fill(result, empty("Try it again", why));
    shown = "";
  };
  const timer = setInterval(() => {
    if (tried && shown && !document.hidden) show(tried).catch((error) => withdraw(cause(error)));
  }, AGAIN_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  /** @param {Record<string, string>} values */
  const work = async ({ principal, target, labels, text, cwd, request }) => {
    const [server, ...tool] = target.trim().split("/");
    if (!tool.length) throw new Error("Write the tool as SERVER/TOOL");
    const call = {
      principal: principal.trim(),
      server,
      tool: tool.join("/"),
      cwd: cwd || null,
      request: request || null,
      labels: labels.split(/[\s,]+/).filter(Boolean),
    };
    tried = { ...call, arguments: read(text) };
    await show(tried);
    result.scrollIntoView({ block: "nearest" });
  };
  const call = form(
    { submit: "Try it", work },
    field("Agent", input("principal", { required: true }), "The name of its key."),
    field("Tool", input("target", { required: true, placeholder: "server/tool" })),
    field(
      "Arguments",
      h("textarea", {
        name: "text",
        class: "code",
        rows: 5,
        spellcheck: "false",
        placeholder: "{}",
      }),
    ),
    field("Working folder", input("cwd"), "Optional, as a harness's hook reports it."),
    field(
      "What the person asked for",
      h("textarea", { name: "request", rows: 2 }),
      "Optional. It vouches for the targets that it names.",
    ),
    field("Labels of the run", input("labels"), "Optional, with commas between them."),
  );
  call.addEventListener("input", () => {
    tried = null;
    withdraw("The call has changed since the last verdict.");
  });
  return [policyHeading("/policy/try"), h("div", "pair", call, result)];
}

/** @param {string} text */
function read(text) {
  try {
    return parse(text.trim() || "{}");
  } catch (error) {
    throw new Error(`The arguments are not valid JSON. ${cause(error)}`);
  }
}

/** @param {Explanation} explanation */
function explanation({ effect, observed, rules, messages, findings, targets = [] }) {
  const [tone, verdict] = VERDICTS[effect];
  const more = [
    rules.includes("default") && "That is the default.",
    observed && "The policy only observes, so it would pass.",
    ...messages,
    ...targets.map(({ value, vouched }) => `“${value}” is ${vouched ? "" : "not "}vouched.`),
  ];
  return [
    notice(tone, [h("strong", {}, verdict), more.map((it) => it && ` ${it}`)]),
    h(
      "ul",
      "rows",
      findings
        .toSorted((a, b) => Number(b.matched) - Number(a.matched))
        .map(({ rule, matched, why }) =>
          h(
            "li",
            "line",
            h("p", {}, h("span", matched ? "strong" : "", rule.name), aside(capital(why))),
            matched
              ? status((rule.table === "rule" && rule.effect) || "applies")
              : h("span", "muted", "No match"),
          ),
        ),
    ),
  ];
}
