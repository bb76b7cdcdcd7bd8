// What changed in policy, roles, keys and tools, and who changed it.

/** @import { AccessChange } from "#api" */

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { inLocalTime, ZONE } from "../lib/period.js";
import { capital, moment, name, sentence } from "../lib/words.js";
import { button, closeButton, dialog, field, filters, input } from "../parts/actions.js";
import { aside, heading, notice, table } from "../parts/layout.js";
import { questions } from "../parts/questions.js";
import { empty, paged } from "../parts/states.js";
import { patch } from "../parts/values.js";

/** @param {import("../lib/navigation.js").Visit} visit */
export function accessChangesPage({ query }) {
  const list = paged(
    (paging) => get("/audit/changes", { ...inLocalTime(query), ...paging }),
    (/** @type {AccessChange[]} */ changes, _, /** @type {{ notes: string[] }} */ { notes }) => [
      notes.map((note) => notice("waiting", sentence(note))),
      changes.length
        ? changeTable(changes)
        : empty("No change", "The store has no record of one in that period."),
    ],
  );
  return [
    heading(
      "What changed",
      "Policy, roles, keys and tools. The gateway sees that a file has changed, but not who edited it.",
    ),
    questions("/audit/changes"),
    filters(
      field("From", input("from", { value: query.from, placeholder: "30d, or a date" })),
      field("Before", input("to", { value: query.to, placeholder: "2026-12-01 09:30" })),
    ),
    h("p", "muted", h("small", {}, `Times are those of ${ZONE}, in the filters too.`)),
    list.element,
  ];
}

/** @param {AccessChange[]} changes */
function changeTable(changes) {
  return table(changes, {
    About: (it) => [name(it.about), aside(it.user)],
    Change: ({ what, diff }) => [h("p", {}, capital(what)), diff && difference(diff)],
    By: (it) => (it.actor ? name(it.actor) : capital(it.by)),
    Time: (it) => [h("time", { datetime: it.time }, moment(it.time)), aside(`Record ${it.index}`)],
  });
}

/** @param {string} diff */
const difference = (diff) =>
  button("Show the difference", () =>
    dialog("How the policy changed", patch(diff), h("div", "buttons", closeButton())),
  );
