// Like calls, decided together. The table's calls change only when the person says so, and a decision
// names those that are ticked in it, each with the version that it shows.

/** @import { Approval, Counted, Me } from "#api" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Decide, Shown } from "../parts/group.js" */

import { get, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { learnNames } from "../lib/names.js";
import { count, introduce, number } from "../lib/words.js";
import { action } from "../parts/actions.js";
import { compare } from "../parts/comparison.js";
import {
  arrived,
  body,
  choices,
  fateOf,
  needsOf,
  progress,
  summary,
  table,
  tickBox,
} from "../parts/group.js";
import * as held from "../parts/held.js";
import { back, link } from "../parts/layout.js";
import { cause, empty, region } from "../parts/states.js";

/** As many as the API takes at once. Any further ones count as having come later. */
const MOST = 1000;

/** @typedef {{ me: Me, list: string, next: () => void }} Inbox */

/** @type {(group: string, inbox: Inbox) => { element: Child, refresh: () => unknown }} */
export function groupCard(group, inbox) {
  /** @type {Set<string>} */
  const leftOut = new Set();
  let update = async () => {};
  /** @returns {Promise<Shown | null>} */
  const load = async () => {
    const calls = (await held.heldCalls()).filter((call) => call.group === group).reverse();
    if (!calls[0]) return null;
    const [first, background] = await Promise.all([
      get(path`/approvals/${calls[0].id}`),
      get(path`/approvals/${calls[0].id}/background`),
    ]);
    for (const [id, user] of Object.entries(background.users)) introduce(id, user);
    return { calls: calls.slice(0, MOST), first, background };
  };
  const card = region(load, (shown, showAnew) => {
    if (!shown) return empty("None of these calls waits for you", link(inbox.list, "Inbox"));
    const drawn = sheet(shown, leftOut, { ...inbox, showAnew });
    update = drawn.update;
    // Whatever has happened while this loaded is not told again.
    queueMicrotask(refresh);
    return drawn.element;
  });
  // The frame says when the gateway is away, and a decision looks again for itself.
  const refresh = () => update().catch(() => {});
  return { element: [back(inbox.list, "Inbox"), card.element], refresh };
}

/**
 * @param {Shown} shown
 * @param {Set<string>} leftOut
 * @param {Inbox & { showAnew: () => unknown }} inbox
 */
function sheet(shown, leftOut, { me, next, showAnew }) {
  const { calls } = shown;
  const comparison = compare(calls);
  const ids = new Set(calls.map(({ id }) => id));
  /** The shown calls that are still held, as they are now. */
  let latest = new Map(calls.map((call) => [call.id, call]));
  /** The shown calls that still await the person, as they were shown. */
  let open = new Set(ids);
  /** @type {Map<string, "approve" | "reject">} */
  const decided = new Map();
  const chosen = () => calls.filter(({ id }) => open.has(id) && !leftOut.has(id));
  const approved = () => [...decided.keys()].filter((id) => decided.get(id) === "approve");

  /** @type {(ids: string[], isChosen: boolean) => void} */
  const choose = (ids, isChosen) => {
    for (const id of ids) isChosen ? leftOut.delete(id) : leftOut.add(id);
    redraw();
  };
  const all = tickBox("All calls", (isChosen) => choose([...open], isChosen));
  const rows = calls.map((call, place) => ({
    call,
    box: tickBox(`Call ${place + 1}`, (isChosen) => choose([call.id], isChosen)),
    fate: h("div", "fate"),
  }));
  const needs = h("div", "needs");
  const report = h("p", "strong");
  const arrivals = h("div", "arrivals");
  const buttons = h("div", "buttons");

  const redraw = () => {
    for (const { call, box, fate } of rows) {
      box.disabled = !open.has(call.id);
      box.checked = !box.disabled && !leftOut.has(call.id);
      const waiting = latest.get(call.id);
      const end = box.disabled && fateOf(decided.get(call.id), Boolean(waiting));
      fill(fate, waiting && progress(waiting, me), end);
    }
    fill(needs, needsOf([...latest.values()]));
    const now = chosen();
    all.disabled = !open.size;
    all.checked = now.length > 0;
    all.indeterminate = all.checked && now.length < open.size;
    const undo = () => inTurn(takeBack);
    replace(buttons, `calls ${now.map(({ id }) => id)} ${approved().length > 0}`, () =>
      now.length
        ? choices(now, comparison.ranges(now), (...vote) => inTurn(() => decide(...vote)))
        : [approved().length > 0 && action("Take back", undo), held.nextButton(next)],
    );
  };

  const look = async () => {
    const waiting = await held.heldCalls();
    await learnNames(JSON.stringify(waiting.map(({ votes }) => votes)));
    // An edit takes a call out of its group, so those that are still in it are as they were shown.
    const like = new Set(waiting.filter((it) => it.group === calls[0]?.group).map(({ id }) => id));
    open = new Set([...ids].filter((id) => like.has(id)));
    latest = new Map(waiting.filter(({ id }) => ids.has(id)).map((it) => [it.id, it]));
    // An approval may have been taken back, or set aside by an edit.
    for (const { id, version, awaits_you } of latest.values()) {
      if (awaits_you || version > 1) decided.delete(id);
    }
    const later = like.size - open.size;
    replace(arrivals, String(later), () => later > 0 && arrived(later, showAnew));
    const undone = waiting.filter(({ id }) => decided.has(id)).length;
    fill(report, summary([...decided.values()], undone, calls.length - open.size - decided.size));
    redraw();
  };
  let running = Promise.resolve();
  /** Looks and votes take turns, so that an old answer cannot replace a newer one. */
  const inTurn = (/** @type {() => Promise<void>} */ work) => (running = running.then(work, work));

  /** @type {Decide} */
  const decide = async (verdict, named, reason) => {
    // A rejection would stand for a call that was edited meanwhile, so those are taken out first.
    await look();
    const seen = named.filter(({ id }) => open.has(id));
    /** @type {{ items: Counted[] }} */
    const { items } = await post("/approvals/decide", {
      verdict,
      reason: reason || undefined,
      calls: seen.map(({ id, version }) => ({ id, version })),
    });
    for (const { id, status } of items) if (status === 200) decided.set(id, verdict);
    await look();
    const failed = items.filter(({ id, status }) => status !== 200 && open.has(id));
    if (failed.length) {
      throw new Error(`The gateway could not take your vote on ${count(failed.length, "call")}`);
    }
  };

  const takeBack = async () => {
    const given = approved();
    const answers = await Promise.allSettled(
      given.map((id) => post(path`/approvals/${id}/take-back`)),
    );
    const refusals = answers.filter((answer) => answer.status === "rejected");
    await look();
    if (!refusals[0]) return;
    const kept = `${count(refusals.length, "approval")} of ${number(given.length)}`;
    throw new Error(`${kept} could not be taken back. ${cause(refusals[0].reason)}`);
  };

  redraw();
  const element = h(
    "article",
    { class: "approval", "aria-label": "The open group" },
    body(shown, comparison, { needs, table: table(comparison, all, rows) }, me),
    h("div", { class: "decide group", "aria-live": "polite" }, arrivals, report, buttons),
  );
  return { element, update: () => inTurn(look) };
}

/**
 * Draws only if the subject is another, so that a button keeps the focus while nothing changes.
 * @type {(element: HTMLElement, about: string, draw: () => Child) => void}
 */
function replace(element, about, draw) {
  if (element.dataset.about === about) return;
  element.dataset.about = about;
  fill(element, draw());
}
