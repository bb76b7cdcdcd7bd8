// One call's whole story: every record of it, with what each brought.

/** @import { Call, CallSummary, Deed, Me, UsedGrant } from "#api" */
/** @import { Child } from "../lib/dom.js" */
/** @import { LogRecord } from "../parts/records.js" */

import { fetchFile, get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { every, live } from "../lib/live.js";
import { capital, count, moment, name, sentence, target } from "../lib/words.js";
import { action, ask, button, field, input, save, select } from "../parts/actions.js";
import { cancelButton, stateOf } from "../parts/calls.js";
import {
  aside,
  back,
  code,
  facts,
  heading,
  link,
  notice,
  section,
  timeline,
} from "../parts/layout.js";
import { cause, wording } from "../parts/records.js";
import { region } from "../parts/states.js";
import { changes, outline } from "../parts/values.js";

/** @typedef {{ record: LogRecord, payloads: Record<string, any> }} Chapter */

/** These are the work of all voters, and their records name only the last. */
const JOINT = ["call.approved", "grant.given"];

/** @param {import("../lib/navigation.js").Visit} visit */
export function callPage({ me, id, signal }) {
  const load = () => Promise.all([get(path`/calls/${id}`), get(path`/calls/${id}/records`)]);
  const page = region(
    load,
    (
      /** @type {[Call, { items: Chapter[], archived?: string }]} */ [call, { items, archived }],
      refresh,
    ) => [
      heading(target(call), null, me.may_manage && cancelButton(call, refresh), saveReceipt(id)),
      facts({
        State: [stateOf(call), aside(call.message)],
        Agent: name(call.principal),
        Run: link(path`/runs/${call.run_id}`, call.run),
        Folder: call.cwd && code(call.cwd),
        Id: code(call.id),
      }),
      call.summary && deciders(call.summary),
      h("p", {}, link(path`/audit/approval?call=${id}`, evidence(call))),
      archived && notice("waiting", sentence(archived)),
      nextStep(call, me, refresh),
      section("Story", story(items)),
    ],
  );
  every(3000, signal, page.refresh);
  return [back("/audit", "Audit"), page.element];
}

/** @param {string} id */
export const saveReceipt = (id) =>
  action("Save receipt", async () =>
    save(await fetchFile(path`/audit/receipts/${id}`), `receipt-${id}.json`),
  );

/** @param {Call} call */
const evidence = ({ summary }) =>
  summary?.held_by.length ? "What the approvers saw" : "The policy and the tool, as they were";

/**
 * Who and what decided the call.
 * @param {CallSummary} summary
 */
export function deciders({
  held_by,
  edited_by,
  approved_by,
  rejected_by,
  denied_by,
  grants,
  settlement,
}) {
  /** @param {Deed[]} deeds */
  const people = (deeds) =>
    deeds.map(({ actor, own }) => name(actor) + (own ? " (its caller)" : "")).join(", ");
  const named = {
    "Held by": held_by.join(", "),
    "Edited by": people(edited_by),
    "Approved by": people(approved_by),
    "Rejected by": rejected_by && name(rejected_by),
    "Denied by": denied_by && capital(denied_by),
    "Passed by a grant": grants.length > 0 && grants.map(grant),
    "Settled as": settlement && [
      capital(settlement.outcome),
      aside(settlement.actor ? `By ${name(settlement.actor)}` : "By its server's late answer"),
    ],
  };
  return Object.values(named).some(Boolean) && facts(named);
}

/** @param {UsedGrant} grant */
function grant({ id, call, givers, time }) {
  if (!call || !time) return h("div", {}, `Record ${id}, which is archived`);
  const from = givers.length ? `From ${givers.map(name).join(", ")}` : "Given earlier";
  return h("div", {}, link(path`/calls/${call}`, from), aside(moment(time)));
}

/**
 * What a record's `detail` adds to its wording.
 * @param {LogRecord} record
 */
function particulars({ event, detail = {} }) {
  const life = detail.for === "run" ? "for the run" : `for ${detail.for}`;
  const lines = [
    detail.for && (event === "call.voted" ? `With a grant ${life}` : capital(life)),
    detail.calls && `At most ${count(detail.calls, "call")}`,
    detail.voter && `The vote was that of ${name(detail.voter)}`,
    detail.as === "caller" && "As the person behind the call",
    detail.as === "client" && "At the agent's own client",
    detail.also_matched && `Matched without deciding: ${detail.also_matched.join(", ")}`,
    detail.masked_by && `Masked by: ${detail.masked_by.join(", ")}`,
    detail.told === false && "Its server could not be told to stop",
  ];
  return lines.map((line) => aside(line));
}

/** @type {(call: Call, me: Me, refresh: () => Promise<void>) => Child} */
function nextStep(call, me, refresh) {
  if (call.state === "held")
    return notice("waiting", [
      "It waits for approval. ",
      link(path`/approvals/${call.id}`, "Open it in the inbox"),
    ]);
  if (call.state !== "unknown" || call.settled) return null;
  const settled = () => {
    live.dispatchEvent(new Event("settled"));
    return refresh();
  };
  const settle = () =>
    ask(
      {
        title: "What came of this call?",
        submit: "Record it",
        work: (values) => post(path`/calls/${call.id}/settle`, values).then(settled),
      },
      field(
        "Outcome",
        select("outcome", [
          ["completed", "It ran"],
          ["failed", "It failed"],
          ["cancelled", "It was cancelled"],
        ]),
      ),
      field("How you know", input("note", { required: true }), "The agent is told."),
    );
  return notice(
    "bad",
    "Nobody knows whether it ran, and it is never sent again. Check at its server.",
    me.may_manage && button("Settle", settle),
  );
}

/** @param {LogRecord} record */
function verdicts({ detail }) {
  return Object.entries(detail?.checks ?? {}).map(([check, { verdict, masked }]) =>
    aside(`Check ${check}: ${verdict}`, masked && ", with masks"),
  );
}

/** @param {Chapter[]} chapters */
function story(chapters) {
  /** @type {unknown} */
  let latest;
  /** @type {(kind: string, value: any) => Child} */
  const payload = (kind, value) => {
    if (value === undefined) return aside(capital(kind), ": not kept.");
    const before = kind === "arguments" && latest;
    if (kind === "arguments") latest = value;
    return h(
      "div",
      "payload",
      aside(capital(kind)),
      before ? changes(before, value) : h("div", "box", outline(value)),
    );
  };
  return timeline(
    chapters.map(({ record, payloads }) => [
      h(
        "div",
        "what",
        h(
          "p",
          "line",
          h(
            "span",
            {},
            h("strong", {}, wording(record)),
            record.actor && !JOINT.includes(record.event) && [" by ", name(record.actor)],
            record.detail?.to && [" to ", name(record.detail.to)],
            cause(record) && h("span", "muted", " · ", cause(record)),
          ),
          h(
            "time",
            { class: "muted", datetime: record.time, title: `Record ${record.index}` },
            moment(record.time),
          ),
        ),
        particulars(record),
        verdicts(record),
        // The context is the gateway's own note of how to send the call later.
        Object.keys(record.payloads ?? {})
          .filter((kind) => kind !== "context")
          .map((kind) => payload(kind, payloads[kind])),
      ),
    ]),
  );
}
