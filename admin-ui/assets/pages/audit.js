// Searching the log.

/** @import { LogRecord } from "../parts/records.js" */

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { inLocalTime, ZONE } from "../lib/period.js";
import { moment, name, sentence, target } from "../lib/words.js";
import { field, filters, input, select } from "../parts/actions.js";
import { aside, heading, link, notice, table } from "../parts/layout.js";
import { questions } from "../parts/questions.js";
import { cause, EVENTS, happening } from "../parts/records.js";
import { empty, paged } from "../parts/states.js";
import { unknownNotice } from "../parts/unknown.js";
import { witnesses } from "../parts/witnesses.js";
import { takeaways, verification } from "./evidence.js";

/** @param {import("../lib/navigation.js").Visit} visit */
export function auditPage({ query }) {
  /** @type {(key: string, label: string, placeholder?: string) => HTMLElement} */
  const text = (key, label, placeholder) =>
    field(label, input(key, { value: query[key], placeholder }));
  const list = paged(
    (paging) => get("/audit", { ...inLocalTime(query), ...paging }),
    (/** @type {LogRecord[]} */ records, _, /** @type {{ notes?: string[] }} */ { notes = [] }) => [
      notes.map((note) => notice("waiting", sentence(note))),
      records.length ? recordTable(records) : nothing(),
    ],
  );
  return [
    heading(
      "Audit",
      `Every decision, vote and change, in a signed log that anybody can verify. Times are those of ${ZONE}, in the filters too.`,
      takeaways(query),
    ),
    questions("/audit"),
    unknownNotice().element,
    verification(list.refresh),
    witnesses().element,
    filters(
      field("Event", select("event", [["", "Any"], ...Object.entries(EVENTS)], query.event)),
      text("principal", "Agent or person", "Key or address"),
      text("server", "Server"),
      text("tool", "Tool"),
      text("from", "From", "24h, or a date"),
      h(
        "details",
        { open: ["user", "rule", "run", "call", "to"].some((key) => query[key]) },
        h("summary", "muted", "More conditions"),
        h(
          "div",
          "filters",
          text("rule", "Rule"),
          text("run", "Run"),
          text("call", "Call id"),
          text("to", "Before", "A date"),
          query.user && text("user", "Person"),
        ),
      ),
    ),
    list.element,
  ];
}

const nothing = () =>
  empty(
    "No record matches",
    "Names must match exactly. Try fewer conditions.",
    link("/audit", "Show all records"),
  );

/** @param {LogRecord[]} records */
export function recordTable(records) {
  return table(records, {
    Event: (it) => [happening(it), aside(cause(it))],
    About: (it) => (it.call ? link(path`/calls/${it.call}`, target(it)) : target(it)),
    Who: (it) => [
      name(it.actor ?? it.principal ?? ""),
      aside(it.actor && it.principal ? `for ${name(it.principal)}` : it.run),
    ],
    Time: (it) => [h("time", { datetime: it.time }, moment(it.time)), aside(`Record ${it.index}`)],
  });
}
