// Giving a grant with an approval, and what has come of that.

/** @import { Approval, Approve, Terms } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { fill, h } from "../lib/dom.js";
import { members } from "../lib/json.js";
import { count, name, target } from "../lib/words.js";
import { ask, field, input, select } from "../parts/actions.js";
import { link, notice } from "../parts/layout.js";
import { gist } from "../parts/values.js";

/** A grant takes every voter, so none is offered once one of them has gone without. */
export const offersGrant = (/** @type {Approval} */ { grants, votes, granting }) =>
  grants.length > 0 && (!votes.length || Boolean(granting?.terms));

/** @type {(approval: Approval, approve: (body: Approve) => Promise<unknown>) => void} */
export function askForGrant(approval, approve) {
  const proposed = approval.granting?.terms;
  const span = select(
    "grant",
    approval.grants.map((it) => [it, it === "run" ? "The rest of this run" : it]),
    proposed ? (proposed.time ?? "run") : undefined,
  );
  const most = proposed?.calls ?? 1_000_000;
  const calls = input("calls", { type: "number", min: 1, max: most, value: proposed?.calls });
  const choices = (members(approval.arguments) ?? []).map(([key, value]) => {
    // Each voter can narrow a grant, and none can widen it.
    const isFixed = proposed?.same.includes(key);
    const box = h("input", { type: "checkbox", checked: isFixed, disabled: isFixed });
    return { key, box, label: h("label", "choice", box, gist({ [key]: value })) };
  });
  const chosen = () => ({
    grant: span.value,
    same: choices.filter(({ box }) => box.checked).map(({ key }) => key),
    calls: calls.value ? Number(calls.value) : undefined,
  });

  const summary = h("p", { "aria-live": "polite" });
  const summarize = () => {
    const { grant, same, calls } = chosen();
    const terms = {
      in_run: grant === "run" || Boolean(proposed?.in_run),
      time: grant === "run" ? proposed?.time : grant,
      same,
      calls: calls ?? proposed?.calls,
    };
    fill(
      summary,
      h("strong", {}, name(approval.principal)),
      " may then call ",
      h("strong", {}, target(approval)),
      ` ${inWords(terms)}. Waiting calls that fit are approved at once.`,
    );
  };
  summarize();
  ask(
    {
      title: "Approve and stop asking",
      submit: "Approve and grant",
      work: () => approve(chosen()),
    },
    h(
      "div",
      { class: "stack granting", input: summarize },
      field("For how long", span),
      choices.length > 0 &&
        h(
          "fieldset",
          "choices",
          h("legend", {}, "Only with these values"),
          choices.map(({ label }) => label),
        ),
      field("Number of further calls", calls, !proposed?.calls && "Leave it empty for any number."),
      summary,
      (proposed || approval.missing.reduce((votes, need) => votes + need.votes, 0) > 1) &&
        h("p", "muted", "It takes everybody who approves this call, and the narrowest terms hold."),
    ),
  );
}

/**
 * What has come of the votes for a grant, or why none can be given.
 * @type {(approval: Approval) => Child}
 */
export function grantNote(approval) {
  const { granting, state, votes } = approval;
  if (!granting) {
    const isClosed = approval.awaits_you && approval.grants.length > 0 && votes.length > 0;
    return isClosed && h("p", "muted", "No grant can be given: an earlier vote came without one.");
  }
  const { given, in_force, terms, declined_by, released } = granting;
  if (given && terms && !in_force) {
    return notice("", `The grant that came with it (${inWords(terms)}) is no longer in force.`);
  }
  if (given && terms) {
    const siblings = released > 0 && ` It has released ${count(released, "waiting call")}.`;
    return notice("", [`Granted ${inWords(terms)}.`, siblings, " ", link("/grants", "See grants")]);
  }
  if (terms) {
    const who = votes.map(({ actor }) => name(actor)).join(" and ");
    const condition = "It is given only if everybody who approves chooses Grant.";
    return notice("waiting", `${who} would also grant this tool ${inWords(terms)}. ${condition}`);
  }
  const why = declined_by.length
    ? `${declined_by.map(name).join(" and ")} approved without one`
    : "its votes do not carry one";
  return notice("waiting", `No grant ${state === "held" ? "will be" : "was"} given: ${why}.`);
}

/** @param {Terms} terms */
function inWords({ in_run, time, same, calls }) {
  return [
    same.length
      ? `with the same ${same.map((it) => `“${it}”`).join(" and ")}`
      : "with any arguments",
    calls && `up to ${count(calls, "more time")}`,
    in_run && "in this run",
    time && `for ${time}`,
  ]
    .filter(Boolean)
    .join(", ");
}
