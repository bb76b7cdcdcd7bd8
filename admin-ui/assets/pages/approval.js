// One held call: who wants to do what, why it was held, and what its run did before.

/** @import { Approval, Background, Ending, Me } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { get, Problem, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { introduce, name, when } from "../lib/words.js";
import { button } from "../parts/actions.js";
import { callTimeline, stateOf } from "../parts/calls.js";
import * as held from "../parts/held.js";
import { part } from "../parts/held.js";
import { aside, back, code, link, notice, tag } from "../parts/layout.js";
import { requests, targets } from "../parts/provenance.js";
import { empty, region } from "../parts/states.js";
import { argumentsOf, changes } from "../parts/values.js";
import { handOver, referrals, takeBack } from "./colleagues.js";
import { grantNote } from "./granting.js";
import { choices } from "./vote.js";

/** @type {Record<string, string>} */
const OUTCOMES = {
  approved: "Approved. It runs when its agent next asks for it.",
  started: "Approved, and now running.",
  completed: "Approved, and it has run.",
  failed: "Approved, but it failed.",
  rejected: "Rejected. It will not run.",
  expired: "It expired, and will not run.",
  withdrawn: "It was withdrawn, and will not run.",
  denied: "It was denied after all, and will not run.",
  cancelled: "It was cancelled, and may have run.",
  unknown: "It was sent, but nobody knows whether it ran.",
  delegated: "Approved, and left to the agent's harness to run.",
};

/**
 * @param {string} id
 * @param {{ me: Me, list: string, next: () => void }} inbox
 */
export function approvalCard(id, { me, list, next }) {
  /** @type {Approval | undefined} The version that the person has had the chance to read. */
  let seen;
  /** @type {() => Promise<[Approval, Background, boolean]>} */
  const load = async () => {
    const [approval, background] = await Promise.all([
      get(path`/approvals/${id}`),
      get(path`/approvals/${id}/background`),
    ]);
    for (const [id, user] of Object.entries(background.users)) introduce(id, user);
    seen ??= approval;
    return [approval, background, seen?.version !== approval.version && approval.awaits_you];
  };
  const card = region(
    () => load().catch(refusal),
    (shown, refresh) => {
      if (!shown) return forOthers(me);
      const [approval, background, wasEdited] = shown;
      const acknowledge = () => {
        seen = approval;
        refresh();
        // The edit stands at the top, and the person may have scrolled past it.
        scrollTo(0, 0);
      };
      const footer = wasEdited
        ? [
            h("p", "strong", "Somebody has just edited the arguments."),
            button("Review the new version", acknowledge),
          ]
        : approval.awaits_you
          ? choices(approval, refresh)
          : outcome(approval, me, next, refresh);
      return h(
        "article",
        {
          class: "approval",
          "aria-label": "The open call",
          "data-about": `${id} ${approval.version}`,
        },
        body(approval, background, me, refresh),
        h("div", { class: "decide", "aria-live": "polite" }, footer),
      );
    },
  );
  return { element: [back(list, "Inbox"), card.element], refresh: card.refresh };
}

/**
 * A notice's link outlives an edit that moves its call, so a refusal is no failure.
 * @param {unknown} error
 */
function refusal(error) {
  if (error instanceof Problem && error.status === 403) return null;
  throw error;
}

/** @param {Me} me */
function forOthers(me) {
  return empty(
    "This call is not yours to decide",
    `It is for other approvers than ${me.user ?? name(me.principal)}. An edit may have moved it to them.`,
    ["If your own agent made it, it is among ", link("/my-calls", "your calls"), "."],
  );
}

/** @type {(approval: Approval, background: Background, me: Me, refresh: () => Promise<void>) => Child} */
function body(approval, background, me, refresh) {
  const { provenance, obstacle, ending } = approval;
  const shown = argumentsOf(approval.arguments, approval.tool);
  return h(
    "div",
    "body",
    title(approval, background, me),
    obstacle && notice("bad", obstacle),
    held.escalation(approval),
    referrals(approval),
    grantNote(approval),
    ending && endedBy(approval.state, ending, me),
    approval.edits?.[0] && part("What was edited", edits(approval, me)),
    part(
      ["Arguments", approval.version > 1 && tag("as edited", "waiting")],
      held.hiddenNotice(shown),
      shown,
    ),
    provenance?.targets[0] && part("Where it goes", targets(provenance, me)),
    provenance && part("What the person asked for", requests(provenance)),
    h(
      "div",
      "pair",
      part("Why it was held", held.reasons(approval)),
      part("Who must approve", held.quorum(approval, me), handOver(approval, refresh)),
    ),
    part("Earlier in this run", history(background, me)),
  );
}

/** @type {(approval: Approval, background: Background, me: Me) => Child} */
function title(approval, background, me) {
  return h(
    "header",
    {},
    h(
      "p",
      "line",
      stateOf(approval),
      approval.expires && h("span", "muted", "Expires ", when(approval.expires)),
    ),
    held.headline(approval),
    held.whose(approval, background, me),
    approval.cwd && h("p", "muted", "In the folder ", h("strong", {}, code(approval.cwd))),
    approval.links.map((it) => h("p", "muted", "Through the link ", h("strong", {}, code(it)))),
    held.description(background),
  );
}

/** @type {(state: string, ending: Ending, me: Me) => Child} */
function endedBy(state, { actor, time, reason }, me) {
  const verb = state === "withdrawn" ? "withdrew" : state;
  const subject = actor ? held.who(actor, me) : state === "withdrawn" ? "Its agent" : "The gateway";
  const unexplained = state === "rejected" && h("p", "muted", "No reason is on record.");
  return h("div", "deed", deed(`${subject} ${verb} it`, time, reason), !reason && unexplained);
}

/** @type {(approval: Approval, me: Me) => Child} */
function edits({ edits = [], arguments: now }, me) {
  return edits.map(({ actor, time, reason, before }, place) => {
    const after = place + 1 < edits.length ? edits[place + 1]?.before : now;
    return h(
      "div",
      "deed",
      deed(`${held.who(actor, me)} edited the arguments`, time, reason),
      before && after ? changes(before, after) : h("p", "muted", "What changed is no longer kept."),
    );
  });
}

/** @type {(what: string, time: string, reason?: string | null) => Child} */
const deed = (what, time, reason) => [
  h("p", {}, h("strong", {}, what), " ", h("span", "muted", when(time))),
  reason && h("blockquote", {}, reason),
];

/** @type {(background: Background, me: Me) => Child} */
function history({ earlier, labels, more }, me) {
  if (!earlier.length) return h("p", "muted", "Nothing: this is its first call.");
  return [
    callTimeline(earlier, labels, me.may_read_state),
    more && aside("It made more calls before these."),
  ];
}

/** @type {(approval: Approval, me: Me, next: () => void, refresh: () => Promise<void>) => Child} */
function outcome(approval, me, next, refresh) {
  const isBlocked = approval.state === "approved" && approval.obstacle;
  const told = OUTCOMES[approval.state] ?? awaited(approval, me);
  return [
    h("p", "strong", isBlocked ? "Approved, but it cannot run." : told),
    me.may_read_state && link(path`/calls/${approval.id}`, "Whole story"),
    takeBack(approval, refresh),
    held.nextButton(next),
  ];
}

/** @type {(approval: Approval, me: Me) => string} */
function awaited({ votes, edits, may_take_back }, me) {
  if (may_take_back && votes.length) {
    return "You have approved. It still waits for others.";
  }
  return edits?.at(-1)?.actor === me.principal
    ? "Your edit is saved. As edited, the call is for other approvers to decide."
    : "It waits for others, and is not yours to decide.";
}
