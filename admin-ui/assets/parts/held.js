// What the pages of one held call and of a group of them share.

/** @import { Approval, Background, Me } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, count, name, target, when } from "../lib/words.js";
import { button } from "./actions.js";
import { link, notice, status, tag } from "./layout.js";

const PARTIES = new Map([
  ["caller", "the person behind the agent"],
  ["client", "the client's own prompt"],
]);

/** Every held call that the person may see, the newest first. A group may span the API's pages. */
export async function heldCalls() {
  /** @type {Approval[]} */
  const calls = [];
  let cursor;
  do {
    const page = await get("/approvals", { state: "held", limit: 1000, cursor });
    calls.push(...page.items);
    cursor = /** @type {string | null} */ (page.next);
  } while (cursor);
  return calls;
}

/** @type {(title: Child, ...content: Child[]) => HTMLElement} */
export const part = (title, ...content) => h("section", {}, h("h3", {}, title), content);

/** A button's text, with the key that presses it. */
export const keyed = (/** @type {string} */ text, /** @type {string} */ key) => [
  text,
  h("kbd", { "aria-hidden": "true" }, key),
];

/** @param {() => void} next */
export const nextButton = (next) => button(keyed("Next call", "J"), next, { class: "next" });

/** @type {(approval: Approval, ...more: Child[]) => Child} */
export function headline(approval, ...more) {
  const verb = { resource: "read from", prompt: "get the prompt" }[approval.kind] ?? "call";
  return h(
    "h2",
    {},
    h("bdi", {}, name(approval.principal)),
    h("span", "muted", ` ${approval.state === "held" ? "wants" : "asked"} to ${verb} `),
    h("bdi", {}, target(approval)),
    more,
  );
}

/** @type {(approval: Approval, background: Background, me: Me) => Child} */
export function whose({ user, run }, { run_id, labels }, me) {
  const named = me.may_read_state ? link(path`/runs/${run_id}`, run) : h("strong", {}, run);
  return h(
    "p",
    "muted about",
    user && h("span", {}, "For ", h("strong", {}, user)),
    h("span", {}, user ? "in the run " : "In the run ", named),
    labels.map((label) => tag(label.name, "waiting")),
  );
}

/** @param {Background} background */
export function description({ definition }) {
  const text = definition?.description;
  return (
    typeof text === "string" && h("p", "muted description", "Its server says: ", h("q", {}, text))
  );
}

/**
 * Says so if any of these parts of a page has a hidden character marked in it.
 * @param {(Element | false)[]} parts
 */
export function hiddenNotice(...parts) {
  return (
    parts.some((it) => it instanceof Element && it.querySelector("mark.invisible")) &&
    notice("waiting", "These arguments hold invisible characters, which are marked below.")
  );
}

/** @param {Approval} approval */
export function reasons({ rules, reasons }) {
  const named = rules.map((rule) =>
    rule === "default" ? "No rule decides it, and the default is to ask" : capital(rule),
  );
  return h(
    "ul",
    "plain",
    named.map((rule) => h("li", "strong", rule)),
    reasons.map((reason) => h("li", "muted", reason)),
  );
}

/** @type {(actor: string | null | undefined, me: Me) => string} */
export const who = (actor, me) => (actor === me.principal ? "You" : name(actor ?? "Somebody"));

/** @param {Approval} approval */
export const isEscalated = ({ missing }) => missing.some((need) => need.escalated_to?.length);

/** @param {Approval} approval */
export function escalation({ missing }) {
  const added = new Set(missing.flatMap((need) => need.escalated_to ?? []));
  const who = [...added].map(party).join(" and ");
  return who && notice("waiting", `Nobody decided in time, so this was escalated to ${who}.`);
}

/** @param {string} approver */
const party = (approver) =>
  PARTIES.get(approver) ?? approver.replace(/^(key|user):/, "").replace(/^role:/, "the role ");

/** @param {Approval} approval */
export function needs({ votes, missing }) {
  const all = missing.map((need) => {
    const who = need.approvers.map(party).join(" or ");
    return `${count(need.votes, votes.length ? "more approval" : "approval")} from ${who}`;
  });
  // One vote counts for every rule that names its giver, so equal needs are one.
  return [...new Set(all)];
}

/** @type {(approval: Approval, me: Me) => Child} */
export function quorum(approval, me) {
  const { votes, missing, by_grant } = approval;
  if (by_grant) return h("p", {}, status("approved", "A grant approved it"));
  if (!votes.length && !missing.length) return h("p", "muted", "Nobody approved it.");
  return h(
    "ul",
    "plain",
    votes.map(({ actor, time }) =>
      h(
        "li",
        {},
        status("approved", `${who(actor, me)} approved`),
        " ",
        h("span", "muted", when(time)),
      ),
    ),
    needs(approval).map((need) => h("li", {}, status("held", need))),
  );
}
