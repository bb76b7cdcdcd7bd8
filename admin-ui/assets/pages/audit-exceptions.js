// What went round the usual way.

/** @import { ExceptionList, Exceptions } from "#api" */

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { inLocalTime } from "../lib/period.js";
import { moment, name, number } from "../lib/words.js";
import { filters } from "../parts/actions.js";
import { aside, heading, link, section, table } from "../parts/layout.js";
import { caveats, IN_ZONE, periodFields, questions } from "../parts/questions.js";
import { wording } from "../parts/records.js";
import { region } from "../parts/states.js";

/** @param {import("../lib/navigation.js").Visit} visit */
export function exceptionsPage({ query }) {
  // The whole of a long log takes a while to verify, so that is not what the page opens with.
  const period = { from: query.from || "30d", to: query.to };
  const lists = region(
    () => get("/audit/exceptions", inLocalTime(period)),
    (/** @type {Exceptions} */ answer) => {
      const absent = answer.kinds.filter((kind) => !kind.total);
      const titles = absent.map((kind) => h("li", {}, kind.title));
      return [
        caveats(answer),
        answer.kinds.filter((kind) => kind.total).map(list),
        absent.length > 0 && section("None in this period", h("ul", {}, titles)),
      ];
    },
  );
  return [
    heading("Exceptions", "What went round the usual way?"),
    questions("/audit/exceptions"),
    filters(periodFields(period)),
    h("p", "muted", h("small", {}, IN_ZONE)),
    lists.element,
  ];
}

/** @param {ExceptionList} kind */
function list({ title, total, items }) {
  return section(
    `${title}: ${number(total)}`,
    total > items.length &&
      h("p", "muted", `These are the latest ${items.length}. End the period earlier for others.`),
    table(items, {
      Event: ({ index, time, event }) =>
        event === "call.settled" ? "Settled" : wording({ index, time, event }),
      About: (it) => (it.call ? link(path`/calls/${it.call}`, it.about) : it.about),
      By: (it) => it.actor && name(it.actor),
      Time: (it) => [moment(it.time), aside(`Record ${it.index}`)],
    }),
  );
}
