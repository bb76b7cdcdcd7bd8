// Standing grants: approvals that reach beyond one call.

/** @import { Grant, Me } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { members } from "../lib/json.js";
import { live } from "../lib/live.js";
import { count, name, number, target, when } from "../lib/words.js";
import { action } from "../parts/actions.js";
import { aside, code, link, table } from "../parts/layout.js";
import { empty, paged, pageOf } from "../parts/states.js";
import { gist } from "../parts/values.js";
import { inboxTabs } from "./inbox.js";

/** @param {import("../lib/navigation.js").Visit} visit */
export function grantsPage({ me, signal }) {
  const list = paged(
    async (paging) => pageOf((await get("/grants")).items, paging),
    (/** @type {Grant[]} */ grants, refresh) => {
      if (!grants.length)
        return empty(
          "No grant is in force",
          "Where a rule permits it, choose Grant on a held call to stop being asked for a time.",
        );
      return table(grants, {
        Tool: (it) => [h("strong", {}, target(it)), aside(it.rules.join(", "))],
        For: (it) => [holder(it), aside(run(it, me))],
        Arguments: covered,
        Ends: (it) => [it.expires ? when(it.expires) : "With its run", aside(remainder(it))],
        "Given by": (it) => [
          it.givers.map((giver) => giver.user ?? name(giver.principal)).join(", "),
          aside(it.call ? link(path`/approvals/${it.call}`, when(it.created)) : when(it.created)),
        ],
        Actions: (it) =>
          (me.may_manage || isGiver(it, me)) &&
          action("Revoke", () => post(path`/grants/${it.id}/revoke`).finally(refresh)),
      });
    },
  );
  live.addEventListener("approvals", list.refresh, { signal });
  return h("div", "grants", h("h1", {}, "Inbox"), inboxTabs("/grants"), list.element);
}

/** @type {(grant: Grant, me: Me) => boolean} */
const isGiver = ({ givers }, me) =>
  givers.some(
    ({ principal, user }) =>
      principal === me.principal || (user && user.toLowerCase() === me.user?.toLowerCase()),
  );

/** @param {Grant} grant */
const holder = ({ principal, user }) => (principal.startsWith("user:") && user) || name(principal);

/** @type {(grant: Grant, me: Me) => Child} */
function run({ run, run_id }, me) {
  if (!run) return "in any run";
  return ["in the run ", me.may_read_state ? link(path`/runs/${run_id ?? ""}`, run) : run];
}

/** @type {(grant: Grant) => Child} */
function covered({ same, values, cwd }) {
  if (!same.length) return "Any";
  return [
    values
      ? members(values)?.map(([key, it]) => gist({ [key]: it }))
      : `The same ${same.join(", ")}`,
    aside(cwd && ["in the folder ", code(cwd)]),
  ];
}

/** @param {Grant} grant */
function remainder({ calls, calls_left }) {
  if (!calls) return "";
  if (!calls_left) return "Used up, once the calls that it has released are sent";
  return `${number(calls_left)} of ${count(calls, "call")} left`;
}
