// Records of the log, in words.

import { capital } from "../lib/words.js";
import { status } from "./layout.js";

/**
 * The members of `docs/reference/audit-format.md` that the console reads.
 * @typedef {{ index: number, time: string, event: string, call?: string, principal?: string, actor?: string, run?: string, server?: string, tool?: string, rules?: string[], outcome?: string, observed?: boolean, decision?: string, payloads?: Record<string, string>, detail?: Record<string, any>, denied_by?: string }} LogRecord
 */

/**
 * The events that people search for. Any other is shown by its own name.
 * @type {Record<string, string>}
 */
export const EVENTS = {
  "call.denied": "Denied",
  "call.held": "Held",
  "call.voted": "Vote given",
  "call.edited": "Edited",
  "call.handed_over": "Handed over",
  "vote.withdrawn": "Vote taken back",
  "call.reminded": "Reminded",
  "call.escalated": "Escalated",
  "call.approved": "Approved",
  "call.rejected": "Rejected",
  "call.expired": "Expired",
  "call.withdrawn": "Withdrawn",
  "call.started": "Sent",
  "call.ended": "Ended",
  "call.reported": "Reported",
  "call.settled": "Settled",
  "grant.given": "Grant given",
  "grant.revoked": "Grant revoked",
  "deputy.named": "Deputy named",
  "tool.changed": "Tool changed",
  "tool.accepted": "Tool accepted",
  "tool.unaccepted": "Acceptance undone",
  "tool.rejected": "Tool rejected",
  "policy.loaded": "Policy loaded",
  "stop.set": "Stopped",
  "key.created": "Key made",
  "key.rotated": "Key rotated",
  "key.revoked": "Key revoked",
  "person.disabled": "Person disabled",
  "person.enabled": "Person enabled",
  "auth.consented": "Client allowed",
  "auth.signed_in": "Signed in",
  "auth.revoked": "Sign-in ended",
  "auth.failed": "Credentials refused",
  "audit.exported": "Log exported",
  "audit.searched": "Payloads searched",
  "audit.erased": "Payloads erased",
};

/** @param {LogRecord} record */
export function wording({ event, outcome, observed, decision, detail }) {
  if (event === "call.ended" && outcome)
    return capital(outcome) + (detail?.sent === false ? ", and never sent" : "");
  if (event === "call.settled") return `Settled as ${outcome}`;
  if (event === "call.started" && detail?.grants) return "Sent under a grant";
  if (detail?.no_longer_asked) return "Sent, since the policy no longer asks";
  if (event === "call.reported" && outcome) return `${capital(outcome)}, says its harness`;
  if (event === "call.approved" && detail?.grants) return "Approved by a grant";
  if (detail?.left_to_prompt) return "Left to the harness's own prompt";
  const words = EVENTS[event] ?? capital(event.replace(/[._]/g, " "));
  return observed ? `${words}, though the policy said ${decision}` : words;
}

/**
 * What gave a record's decision.
 * @param {LogRecord} record
 */
export const cause = ({ denied_by, rules }) => (denied_by ? `by ${denied_by}` : rules?.join(", "));

/** @param {LogRecord} record */
export function happening(record) {
  return status(record.outcome ?? record.event.replace("call.", ""), wording(record));
}
