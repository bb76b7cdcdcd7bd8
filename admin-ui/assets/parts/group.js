// How a group of like calls is drawn. `pages/group.js` keeps track of which are shown and ticked.

/** @import { Approval, Background, Me } from "#api" */
/** @import { Child } from "../lib/dom.js" */
/** @import { compare } from "./comparison.js" */

import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, name, number } from "../lib/words.js";
import { ask, button, field, input } from "./actions.js";
import * as held from "./held.js";
import { notice, status, tag } from "./layout.js";
import { requests } from "./provenance.js";
import { rowList } from "./values.js";

/** A longer name may break, so that three columns still fit a phone. */
const SHORT_NAME = 8;

/** @typedef {{ calls: Approval[], first: Approval, background: Background }} Shown `first` is the oldest call, in full. */
/** @typedef {(verdict: "approve" | "reject", calls: Approval[], reason?: string) => Promise<void>} Decide */
/** @typedef {ReturnType<typeof compare>} Comparison */

/** @type {(shown: Shown, comparison: Comparison, parts: { needs: Child, table: HTMLElement }, me: Me) => Child} */
export function body({ calls, first, background }, comparison, { needs, table }, me) {
  const isOneRun = calls.every(({ run }) => run === first.run);
  const shared = comparison.shared.length > 0 && h("div", "box", rowList(comparison.shared));
  return h(
    "div",
    "body",
    h(
      "header",
      {},
      h("p", "line", status("held", count(calls.length, "like call"))),
      held.headline(first, h("span", "muted", ` ${count(calls.length, "time")}`)),
      isOneRun ? held.whose(first, background, me) : acrossRuns(first, background),
      comparison.sharedCircumstances(first),
      held.description(background),
    ),
    first.obstacle && notice("bad", first.obstacle),
    held.hiddenNotice(shared, table),
    h(
      "div",
      "pair",
      held.part("Why they were held", held.reasons(first)),
      held.part("Who must approve each", needs),
    ),
    isOneRun &&
      first.provenance &&
      held.part("What the person asked for", requests(first.provenance)),
    shared && held.part("The same in all", shared),
    held.part("What differs", table),
  );
}

/**
 * The runs of like calls have the same labels.
 * @type {(first: Approval, background: Background) => Child}
 */
function acrossRuns({ user }, { labels }) {
  const tags = labels.map((label) => tag(label.name, "waiting"));
  const person = user && h("span", {}, "For ", h("strong", {}, user));
  const runs = h("span", {}, user ? "in several runs" : "In several runs");
  return h("p", "muted about", person, runs, tags);
}

/**
 * What the calls still need, which is not the same for each once some have votes or are escalated.
 * @param {Approval[]} waiting
 */
export function needsOf(waiting) {
  if (!waiting.length) return h("p", "muted", "None of them waits any longer.");
  const alike = Map.groupBy(waiting, (call) => held.needs(call).join(", and "));
  const lines = [...alike].map(([need, { length }]) =>
    h("li", {}, status("held", alike.size > 1 ? `${count(length, "call")}: ${need}` : need)),
  );
  return h("ul", "plain", lines);
}

/** @type {(comparison: Comparison, all: Child, rows: { call: Approval, box: Child, fate: Child }[]) => HTMLElement} */
export function table({ columns, circumstances }, all, rows) {
  const heads = columns.map(({ label }) =>
    h("th", { scope: "col" }, h("span", label.length <= SHORT_NAME ? "unbroken" : "", label)),
  );
  const lines = rows.map(({ call, box, fate }, place) =>
    h(
      "tr",
      {},
      h("td", "tick", h("label", {}, box)),
      columns.map(({ cell }) => h("td", {}, cell(call))),
      h(
        "td",
        "call",
        h(
          "a",
          { href: path`/approvals/${call.id}`, "aria-label": `Open call ${place + 1}` },
          "Open",
        ),
        circumstances(call),
        fate,
      ),
    ),
  );
  const head = h(
    "tr",
    {},
    h("td", "tick", h("label", {}, all)),
    heads,
    h("th", { scope: "col" }, h("span", "unseen", "Call")),
  );
  return h("table", "like", h("thead", {}, head), h("tbody", {}, lines));
}

/** @type {(calls: Approval[], ranges: { label: string, range: string }[], decide: Decide) => Child} */
export function choices(calls, ranges, decide) {
  const these = count(calls.length, "call");
  const spread = () =>
    h(
      "dl",
      "members",
      ranges.map(({ label, range }) => h("div", {}, h("dt", {}, label), h("dd", {}, range))),
    );
  const approve = () =>
    ask(
      {
        title: `Approve ${these}?`,
        submit: "Approve",
        work: ({ reason }) => decide("approve", calls, reason),
      },
      ranges.length > 0 && h("div", "box", spread()),
      field("Note for the log", input("reason"), "Optional. It is kept with each vote."),
    );
  const reject = () =>
    ask(
      {
        title: `Reject ${these}?`,
        submit: "Reject",
        tone: "danger",
        work: ({ reason }) => decide("reject", calls, reason),
      },
      field("Reason", input("reason"), "Optional. The agent is told, for each call."),
    );
  /** @type {(kind: string, key: string) => Record<string, string>} */
  const opens = (kind, key) => ({
    class: kind,
    "aria-keyshortcuts": key,
    "aria-haspopup": "dialog",
  });
  return [
    button(held.keyed(`Approve ${these}`, "A"), approve, opens("primary", "a")),
    button(held.keyed(`Reject ${these}`, "R"), reject, opens("refuse", "r")),
  ];
}

/** @type {(later: number, show: () => unknown) => Child} */
export function arrived(later, show) {
  const are = later === 1 ? "is" : "are";
  return [
    h("p", {}, `${count(later, "like call")} came later, and ${are} not included.`),
    button(held.keyed("Show", "S"), show, { "aria-keyshortcuts": "s" }),
  ];
}

/** @type {(verdicts: string[], undone: number, lost: number) => string} */
export function summary(verdicts, undone, lost) {
  const approved = verdicts.filter((verdict) => verdict === "approve").length;
  const rejected = verdicts.length - approved;
  return [
    approved && `You approved ${count(approved, "call")}.`,
    undone && `${number(undone)} still ${undone === 1 ? "waits" : "wait"} for others.`,
    rejected && `You rejected ${count(rejected, "call")}.`,
    lost > 0 &&
      `${count(lost, "call")} changed meanwhile, and ${lost === 1 ? "is" : "are"} left out.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * What others have done about a call that still waits.
 * @type {(call: Approval, me: Me) => Child}
 */
export function progress(call, me) {
  const others = call.votes.filter(({ actor }) => actor !== me.principal);
  return [
    others.map(({ actor }) => h("p", "muted", `${name(actor)} approved`)),
    held.isEscalated(call) && h("p", {}, status("held", "Escalated")),
  ];
}

/** @type {(verdict: "approve" | "reject" | undefined, waits: boolean) => Child} */
export function fateOf(verdict, waits) {
  if (!verdict) return status("", waits ? "Changed" : "Left your inbox");
  return verdict === "approve" ? status("approved", "You approved") : status("rejected");
}

/** @type {(label: string, change: (isTicked: boolean) => void) => HTMLInputElement} */
export const tickBox = (label, change) =>
  h("input", {
    type: "checkbox",
    "aria-label": label,
    change: (event) => change(event.target.checked),
  });
