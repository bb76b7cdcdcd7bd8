// Who approved a call, what they saw, and what the policy and the tool said at that moment.

/** @import { ApprovalEvidence, ApprovalStep, ArgumentsSeen } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment, name, sentence, target } from "../lib/words.js";
import { aside, back, code, facts, heading, notice, section, table } from "../parts/layout.js";
import { wording } from "../parts/records.js";
import { region } from "../parts/states.js";
import { outline } from "../parts/values.js";
import { deciders, saveReceipt } from "./call.js";

/** @type {Record<string, string>} */
const LOSSES = {
  masked: "The log keeps these with their secrets masked.",
  withheld: "The config has the log keep no more of these than a digest.",
  erased: "These have been erased.",
  archived: "These are in an archive.",
};
const GONE = "Its text is archived or erased.";

/** @param {import("../lib/navigation.js").Visit} visit */
export function approvalEvidencePage({ query: { call = "" } }) {
  const page = region(
    () => get(path`/audit/approvals/${call}`),
    (/** @type {ApprovalEvidence} */ evidence) => [
      heading(
        `Who approved ${target(evidence)}`,
        "Each vote stands under the arguments that it was cast on.",
        saveReceipt(call),
      ),
      facts({ Agent: name(evidence.principal), Call: code(call) }),
      deciders(evidence.summary),
      !evidence.summary.approved_by.length && notice("", "No votes have approved it."),
      evidence.archived && notice("waiting", sentence(evidence.archived)),
      evidence.versions.map(version),
      section("The policy and the tool, as they were", texts(evidence)),
    ],
  );
  return [back(path`/calls/${call}`, "The call"), page.element];
}

/** @type {(seen: ArgumentsSeen, place: number) => Child} */
function version(seen, place) {
  return section(
    `Version ${place + 1} of the arguments`,
    seen.loss && h("p", "muted", LOSSES[seen.loss]),
    seen.arguments && h("div", "box", outline(seen.arguments)),
    table(seen.steps, {
      Step: (it) => [
        wording({ index: it.index, time: it.time, event: it.event }),
        aside(it.reason),
      ],
      By: voter,
      Under: (it) => [
        it.policy && `Policy ${it.policy}`,
        aside(it.policy_in_force && `Policy ${it.policy_in_force} was in force`),
        aside(it.definition && `Tool ${short(it.definition)}`),
      ],
      Time: (it) => [moment(it.time), aside(`Record ${it.index}`)],
    }),
  );
}

/** @param {ApprovalStep} step */
const voter = ({ actor, own, counted }) => [
  actor ? name(actor) : "The gateway",
  own && " (its caller)",
  aside(counted && "Met the quorum"),
];

/** @param {ApprovalEvidence} evidence */
function texts({ policies, definitions }) {
  /** @type {(title: string, text: Child) => Child} */
  const folded = (title, text) =>
    h("details", {}, h("summary", {}, title), text || h("p", "muted", GONE));
  return [
    Object.entries(policies).map(([version, text]) =>
      folded(`Text of policy ${version}`, typeof text === "string" && h("pre", {}, text)),
    ),
    Object.entries(definitions).map(([digest, tool]) =>
      folded(
        `Definition of tool ${short(digest)}`,
        Boolean(tool) && h("div", "box", outline(tool)),
      ),
    ),
  ];
}

const short = (/** @type {string} */ digest) => digest.slice(0, 12);
