// The four things that an approver can say. Each names the version that was on the screen.

/** @import { Approval, Approve } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { action, ask, button, field, input } from "../parts/actions.js";
import { keyed } from "../parts/held.js";
import { editor } from "./editor.js";
import { askForGrant, offersGrant } from "./granting.js";

/** @type {(approval: Approval, refresh: () => Promise<void>) => Child} */
export function choices(approval, refresh) {
  /** @type {(word: "approve" | "reject", body: Approve) => Promise<unknown>} */
  const vote = (word, { reason, ...body }) =>
    post(path`/approvals/${approval.id}/${word}`, {
      ...body,
      reason: reason || undefined,
      version: approval.version,
    }).finally(refresh);

  const reject = () =>
    ask(
      {
        title: "Reject this call",
        submit: "Reject",
        tone: "danger",
        work: ({ reason }) => vote("reject", { reason }),
      },
      field(
        "Reason",
        input("reason"),
        "Optional. The agent is told, so say what it should do instead.",
      ),
    );
  const edit = () => {
    const { element, read } = editor(approval.arguments ?? {});
    ask(
      {
        title: "Edit the arguments",
        submit: "Approve with changes",
        work: async ({ reason }) => vote("approve", { arguments: read(), reason }),
      },
      approval.votes.length > 0 &&
        h("p", "muted", "An edit sets aside the approvals given so far."),
      element,
      field("Note for the log", input("reason"), "Optional: why you changed it."),
    );
  };
  const grant = () => askForGrant(approval, (body) => vote("approve", body));

  return [
    action(
      [keyed("Approve", "A"), h("kbd", { class: "enter", "aria-hidden": "true" }, "Enter")],
      () => vote("approve", {}),
      { class: "primary", "aria-keyshortcuts": "a" },
    ),
    approval.editable && button(keyed("Edit", "E"), edit, { "aria-keyshortcuts": "e" }),
    offersGrant(approval) && button(keyed("Grant", "G"), grant, { "aria-keyshortcuts": "g" }),
    button(keyed("Reject", "R"), reject, { class: "refuse", "aria-keyshortcuts": "r" }),
  ];
}
