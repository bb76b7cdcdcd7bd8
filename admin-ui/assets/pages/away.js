// Naming a deputy while one is away.

/** @import { Colleague, Deputyship } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { moment } from "../lib/words.js";
import { action, field, form, input } from "../parts/actions.js";
import { link, notice } from "../parts/layout.js";
import { empty, region } from "../parts/states.js";
import { called, colleagueChoice } from "./colleagues.js";
import { inboxTabs } from "./inbox.js";

/** @param {import("../lib/navigation.js").Visit} visit */
export function awayPage({ signal }) {
  /** @type {() => Promise<[Deputyship, { items: Colleague[] }]>} */
  const load = () => Promise.all([get("/deputy"), get("/deputy/colleagues")]);
  const page = region(load, ([deputyship, { items }], refresh) => [
    standingIn(deputyship),
    deputyship.deputy
      ? notice(
          "waiting",
          absence(deputyship),
          action("I am back", () => post("/deputy/dismiss").finally(refresh)),
        )
      : naming(items, refresh),
  ]);
  live.addEventListener("approvals", page.refresh, { signal });
  return h("div", "away", h("h1", {}, "Inbox"), inboxTabs("/away"), page.element);
}

/**
 * For the top of the inbox: that one is away, or stands in for somebody.
 * @param {AbortSignal} signal
 */
export function absences(signal) {
  const notes = region(
    () => get("/deputy"),
    (/** @type {Deputyship} */ it) => [
      it.deputy && notice("", [absence(it), " ", link("/away", "Change that")]),
      standingIn(it),
    ],
  );
  live.addEventListener("approvals", notes.refresh, { signal });
  return h("div", "absences", notes.element);
}

/** @param {string | null | undefined} time */
const until = (time) =>
  time && `until ${moment(time, { dateStyle: "medium", timeStyle: "short" })}`;

/** @param {Deputyship} deputyship */
const absence = ({ deputy, until: time }) =>
  deputy && `You are away ${until(time)}, and ${called(deputy)} stands in for you.`;

/** @param {Deputyship} deputyship */
const standingIn = ({ stands_in_for }) =>
  stands_in_for.map((it) => notice("", `You stand in for ${called(it)} ${until(it.away_until)}.`));

/** @type {(colleagues: Colleague[], refresh: () => Promise<void>) => Child} */
function naming(colleagues, refresh) {
  if (!colleagues.length) {
    const why = "A deputy must be somebody else who approves for a rule that you approve for.";
    return empty("Nobody can stand in for you", why);
  }
  /** @param {Record<string, string>} values */
  const work = ({ to, day }) => {
    // With a time of day, a date is read in the person's own zone.
    const until = new Date(`${day}T23:59:59`).toISOString();
    return post("/deputy", { to, until }).then(refresh);
  };
  return form(
    { submit: "Name my deputy", work },
    h(
      "p",
      "muted",
      "While you are away, your deputy is told of the calls that you could decide. They can decide only those whose rules name them too, and never their own agent's.",
    ),
    field("Deputy", colleagueChoice(colleagues)),
    field("Last day away", input("day", { type: "date", required: true, max: "9999-12-31" })),
  );
}
