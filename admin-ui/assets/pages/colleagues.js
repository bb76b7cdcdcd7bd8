// What approvers do among themselves on one call: taking back an approval, and handing it over.

/** @import { Approval, Colleague } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment, name, when } from "../lib/words.js";
import { action, ask, closeButton, dialog, field, input, select } from "../parts/actions.js";
import { notice, tag } from "../parts/layout.js";

/** @param {Colleague} colleague */
export const called = ({ user, principal }) => user ?? name(principal);

/** @param {Colleague[]} colleagues */
export function colleagueChoice(colleagues) {
  const absence = (/** @type {Colleague} */ { away_until }) =>
    away_until ? ` (away until ${moment(away_until, { dateStyle: "medium" })})` : "";
  return select(
    "to",
    colleagues.map((it) => [it.principal, called(it) + absence(it)]),
  );
}

/**
 * For a list: who is expected to decide a call, where that is somebody in particular.
 * @type {(approval: Approval) => Child}
 */
export function referralTag({ handed, stands_in_for }) {
  if (handed.some((it) => it.to_you)) return tag("Handed to you", "waiting");
  if (stands_in_for[0]) return tag(`For ${stands_in_for.map(called).join(", ")}`, "waiting");
  return handed[0] && tag(`Handed to ${handed.map((it) => called(it.to)).join(", ")}`);
}

/**
 * The same for a call's page, with what was said.
 * @type {(approval: Approval) => Child}
 */
export function referrals({ handed, stands_in_for }) {
  return [
    handed.map(({ from, to, to_you, reason, time }) =>
      notice(to_you ? "waiting" : "", [
        `${called(from)} handed this call to ${to_you ? "you" : called(to)} `,
        when(time),
        reason ? [": ", h("q", {}, reason)] : ".",
      ]),
    ),
    stands_in_for.map((it) => notice("waiting", `You stand in for ${called(it)}, who is away.`)),
  ];
}

/** @type {(approval: Approval, refresh: () => Promise<void>) => Child} */
export function handOver({ id, may_hand_over }, refresh) {
  const title = "Hand this call over";
  const choose = async () => {
    const { items } = await get(path`/approvals/${id}/colleagues`);
    if (!items.length) {
      const why = "Its rules name no other approver who has yet to vote.";
      return dialog(title, h("p", {}, why), closeButton());
    }
    /** @param {Record<string, string>} values */
    const work = ({ to, reason }) =>
      post(path`/approvals/${id}/hand-over`, { to, reason: reason || undefined }).finally(refresh);
    return ask(
      { title, submit: "Hand over", work },
      h("p", "muted", "It is marked in their inbox. All its approvers can still decide it."),
      field("To", colleagueChoice(items)),
      field("Message", input("reason"), "Optional. The agent is not told."),
    );
  };
  return may_hand_over && action("Hand over", choose);
}

/** @type {(approval: Approval, refresh: () => Promise<void>) => Child} */
export function takeBack({ id, may_take_back, granting }, refresh) {
  const work = () => post(path`/approvals/${id}/take-back`).finally(refresh);
  // The call may be sent at any moment, so nothing is asked first.
  const label = granting?.in_force ? "Take back, with the grant" : "Take back";
  return may_take_back && action(label, work);
}
