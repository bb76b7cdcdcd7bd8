// What one's own agents have asked for: what waits, for whom, and what was refused and why.

/** @import { Missing, OwnCall } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { get, search } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { every, live } from "../lib/live.js";
import { introduce, name, target, when } from "../lib/words.js";
import { afterCancelling, stateOf } from "../parts/calls.js";
import { aside, heading, link, tabs } from "../parts/layout.js";
import { empty, paged } from "../parts/states.js";
import { argumentsOf, gist } from "../parts/values.js";

/** @type {Record<string, { tab: string, none: string }>} */
const VIEWS = {
  waiting: { tab: "Waiting", none: "None of your calls is waiting" },
  refused: { tab: "Refused", none: "None of your calls was refused" },
  all: { tab: "All", none: "Your agents have made no call" },
};

/** @param {import("../lib/navigation.js").Visit} visit */
export function ownCallsPage({ me, query, signal }) {
  const show = Object.hasOwn(VIEWS, query.show ?? "") ? query.show : "waiting";
  /** @param {string} view */
  const address = (view) => `/my-calls${search({ show: view === "waiting" ? null : view })}`;
  const advice = me.user
    ? [`Calls appear here if their key or token names ${me.user}. `, link("/my-keys", "Make a key")]
    : "You are signed in with a key that names no user, so no agent's calls are yours.";
  const list = paged(
    (paging) => get("/own-calls", { show, ...paging }),
    (/** @type {OwnCall[]} */ calls) => {
      for (const { principal } of calls) introduce(principal, me.user);
      return calls.length ? h("div", "rows", calls.map(entry)) : empty(VIEWS[show].none, advice);
    },
  );
  live.addEventListener("approvals", list.refresh, { signal });
  every(5000, signal, list.refresh);
  return [
    heading("My calls", "What your own agents have asked for, and what came of it."),
    tabs(
      "Which",
      Object.entries(VIEWS).map(([view, { tab }]) => [address(view), tab]),
      address(show),
    ),
    list.element,
  ];
}

/** @param {OwnCall} call */
function entry(call) {
  return h(
    "details",
    { "data-about": call.id },
    h(
      "summary",
      {},
      h(
        "span",
        "what",
        h("span", "line", h("strong", {}, target(call)), stateOf(call)),
        gist(call.arguments),
        call.edited && h("span", "text", "An approver edited these arguments."),
        account(call).map((it) => it && h("span", "text", it)),
        aside(name(call.principal), " · ", call.run, " · ", when(call.created)),
      ),
    ),
    argumentsOf(call.arguments),
  );
}

/** @type {(call: OwnCall) => Child[]} */
function account(call) {
  const { state, reason, rules, missing, expires, rejected_by } = call;
  const lapses = expires && [" It lapses ", when(expires), "."];
  switch (state) {
    case "held":
      return [["Waits for ", missing.map(approvers).join(", and for "), ".", lapses], reason];
    case "approved":
      return [["It runs once your agent asks for it again.", lapses]];
    case "rejected": {
      const who = rejected_by ? ` by ${name(rejected_by)}` : "";
      return [reason ? `Rejected${who}: “${reason}”` : `Rejected${who}, with no reason.`];
    }
    case "denied":
      return [reason ?? (!rules.length && "Why is no longer kept."), ruling(rules)];
    case "expired":
      return ["It was not approved and collected in time. Calling again asks anew."];
    default:
      return [afterCancelling(call)];
  }
}

/** @param {string[]} rules */
function ruling(rules) {
  const named = rules.filter((rule) => rule !== "default").map((rule) => `“${rule}”`);
  return (
    named.length > 0 && `Decided by the rule${named.length > 1 ? "s" : ""} ${named.join(", ")}.`
  );
}

/** @param {Missing} missing */
function approvers({ votes, approvers, rule }) {
  const who = approvers.map((approver) => {
    const [, kind, named] = /^(role|user|key):(.*)/s.exec(approver) ?? [];
    if (kind === "role") return `${votes > 1 ? "those" : "somebody"} with the role ${named}`;
    return named ?? { caller: "you", client: "your answer in the client" }[approver] ?? approver;
  });
  return `${votes > 1 ? `${votes} of ` : ""}${who.join(" or ")} (rule: ${rule})`;
}
