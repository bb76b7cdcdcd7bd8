// The inbox: held calls beside the call or the group that is open. That changes only when the person
// says so, so that nothing can slip under a press of Approve.

/** @import { Approval } from "#api" */
/** @import { Page } from "../lib/api.js" */
/** @import { Visit } from "../lib/navigation.js" */
/** @import { Paging } from "../parts/states.js" */

import { get, path, search } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { clicked } from "../lib/navigation.js";
import { count, introduce, name, target, when } from "../lib/words.js";
import { stateOf } from "../parts/calls.js";
import { heldCalls, isEscalated } from "../parts/held.js";
import { link, status, tabs, tag } from "../parts/layout.js";
import { empty, paged, pageOf } from "../parts/states.js";
import { gist } from "../parts/values.js";
import { approvalCard } from "./approval.js";
import { absences } from "./away.js";
import { referralTag } from "./colleagues.js";
import { groupCard } from "./group.js";

/** As in `inbox.css`: there is room for the list and a call together. */
const WIDE = "(width >= 1040px)";

/** @param {string} current */
export function inboxTabs(current) {
  return tabs(
    "Inbox",
    [
      ["/approvals", "Waiting"],
      ["/approvals?show=all", "All"],
      ["/grants", "Grants"],
      ["/away", "Away"],
    ],
    current,
  );
}

/** @typedef {{ id: string, group?: undefined } | { id?: undefined, group: string }} Subject */
/** @typedef {{ subject: Subject, calls: [Approval, ...Approval[]] }} Entry One call, or like calls. */

/** @param {Visit} visit */
export function inboxPage({ me, id, query, signal }) {
  const showsAll = query.show === "all";
  const suffix = search({ show: showsAll ? "all" : null });
  const pane = h("div", "pane");
  /** @type {Entry[]} */
  let listed = [];
  /** @type {{ subject: Subject, place: number, refresh: () => unknown } | undefined} */
  let open;

  /** @param {Subject} subject */
  const addressOf = ({ id, group }) =>
    id ? path`/approvals/${id}` + suffix : `/approvals${search({ group })}`;
  /** @param {Entry} entry */
  const isOpen = ({ subject }) => open && addressOf(subject) === addressOf(open.subject);
  /** @param {Subject} subject */
  const show = (subject) => {
    const inbox = { me, list: `/approvals${suffix}`, next: () => step(1) };
    const { id, group } = subject;
    const card = group === undefined ? approvalCard(id, inbox) : groupCard(group, inbox);
    open = { subject, place: 0, refresh: card.refresh };
    fill(pane, h("h1", "unseen", "Inbox"), card.element);
    mark();
  };
  /** @param {Subject} subject */
  const choose = (subject) => {
    history.pushState(null, "", addressOf(subject));
    page.classList.add("opened");
    show(subject);
    scrollTo(0, 0);
    list.element.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  };
  const mark = () => {
    const place = listed.findIndex(isOpen);
    if (open && place >= 0) open.place = place;
    list.element.querySelectorAll("a.entry").forEach((entry, index) => {
      entry.ariaCurrent = index === place ? "true" : null;
    });
    page.classList.toggle("last", listed.every(isOpen));
  };
  /** @param {1 | -1} by */
  const step = (by) => {
    const others = listed.filter((it) => !isOpen(it));
    const next = others.at(((open?.place ?? 0) + Math.min(by, 0)) % others.length);
    if (next) choose(next.subject);
  };

  const list = paged(showsAll ? everyCall : waitingCalls, (/** @type {Entry[]} */ items) => {
    listed = items;
    for (const { calls } of items) introduce(calls[0].principal, calls[0].user);
    if (!open && items[0] && matchMedia(WIDE).matches) show(items[0].subject);
    queueMicrotask(mark);
    if (!items.length) {
      return empty(
        showsAll ? "No call has been held" : "Nothing is waiting",
        "A call appears here the moment that a rule holds it for you.",
        me.may_read_state && link("/policy", "See which rules ask"),
      );
    }
    return h(
      "ul",
      {},
      items.map((item) => h("li", {}, entry(item, addressOf(item.subject), choose))),
    );
  });
  const side = h(
    "div",
    "queue",
    h("h1", {}, "Inbox"),
    inboxTabs(`/approvals${suffix}`),
    absences(signal),
    list.element,
  );
  const asked = id ? { id } : query.group && { group: query.group };
  const page = h("div", asked ? "inbox opened" : "inbox", side, pane);
  if (asked) show(asked);

  live.addEventListener("approvals", () => Promise.all([list.refresh(), open?.refresh()]), {
    signal,
  });
  document.addEventListener("keydown", (event) => shortcut(event, pane, step), { signal });
  return page;
}

/** @type {(paging: Paging) => Promise<Page<Entry>>} */
async function everyCall(paging) {
  /** @type {Page<Approval>} */
  const { items, next } = await get("/approvals", paging);
  return { items: items.map((call) => ({ subject: { id: call.id }, calls: [call] })), next };
}

/** @type {(paging: Paging) => Promise<Page<Entry>>} */
async function waitingCalls(paging) {
  const alike = Map.groupBy(await heldCalls(), (call) => call.group ?? call.id);
  const entries = [...alike].map(([group, calls]) => ({
    subject: calls.length > 1 ? { group } : { id: calls[0].id },
    calls: /** @type {Entry["calls"]} */ (calls),
  }));
  return pageOf(entries, paging);
}

/** @type {(entry: Entry, href: string, choose: (subject: Subject) => void) => HTMLElement} */
function entry({ subject, calls }, href, choose) {
  const [newest] = calls;
  const click = (/** @type {MouseEvent} */ event) => {
    if (!clicked(event)) return;
    event.preventDefault();
    choose(subject);
  };
  const runs = new Set(calls.map(({ run }) => run)).size;
  const where = runs > 1 ? count(runs, "run") : newest.run;
  const many = calls.length > 1 && tag(count(calls.length, "call"), "waiting");
  return h(
    "a",
    { class: "entry", href, click },
    h("span", "line", h("strong", {}, target(newest)), many, when(newest.created)),
    gist(newest.arguments),
    h("span", "line muted", h("span", {}, name(newest.principal), " · ", where), standing(calls)),
    referralTag(newest),
  );
}

/** @param {Entry["calls"]} calls */
function standing(calls) {
  const [call] = calls;
  if (call.obstacle) return status("stopped", "Cannot run");
  if (call.state !== "held") return stateOf(call);
  if (!call.awaits_you) return h("span", {}, "Waits for others");
  if (calls.some(isEscalated)) return status("held", "Escalated");
  return call.version > 1 && status("held", "Edited");
}

/** @type {(event: KeyboardEvent, pane: HTMLElement, step: (by: 1 | -1) => void) => void} */
function shortcut(event, pane, step) {
  if (!isShortcut(event)) return;
  if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  const control = pane.querySelector(`button[aria-keyshortcuts="${event.key}"]`);
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  // One stray key must never approve, so A only reaches the button or its dialog, and Enter votes.
  control.focus();
  if (event.key !== "a" || control.ariaHasPopup) control.click();
}

/** @param {KeyboardEvent} event */
function isShortcut(event) {
  const isTyping =
    event.target instanceof Element &&
    event.target.closest("input:not([type=checkbox]), textarea, select");
  const isModified = event.ctrlKey || event.metaKey || event.altKey;
  return /^[a-z]$/.test(event.key) && !isTyping && !isModified && !document.querySelector("dialog");
}
