// Like calls side by side: what they share, and what differs. Between them, the two leave out nothing.

/** @import { Approval } from "#api" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Row } from "./views.js" */

import { h } from "../lib/dom.js";
import { members } from "../lib/json.js";
import { count } from "../lib/words.js";
import { code } from "./layout.js";
import { cellOf, labelOf, rowList } from "./values.js";
import { rowsOf } from "./views.js";

/** More or longer values than this would not fit side by side on a phone. */
const COLUMNS = 3;
const CELL = 80;
const DIGITS = 20;

/** @type {((call: Approval) => [string, string | null | undefined])[]} */
const CIRCUMSTANCES = [
  (call) => ["In the run", call.run],
  (call) => ["In the folder", call.cwd],
  (call) => ["Through the link", call.links.join(", ")],
  (call) => ["Nothing vouches for", call.unvouched.join(", ")],
];

/** @param {Approval[]} calls */
export function compare(calls) {
  /** @type {Map<string, { first: Row, rows: Map<Approval, Row> }>} */
  const byName = new Map();
  for (const call of calls) {
    for (const row of rowsOf(members(call.arguments) ?? [], call.tool)) {
      const name = JSON.stringify(row.keys);
      const argument = byName.get(name) ?? { first: row, rows: new Map() };
      byName.set(name, argument);
      argument.rows.set(call, row);
    }
  }
  /** @type {(value: (call: Approval) => unknown) => boolean} */
  const varies = (value) => new Set(calls.map((call) => JSON.stringify(value(call)))).size > 1;
  const all = [...byName.values()];
  const differing = new Set(all.filter(({ rows }) => varies((call) => rows.get(call)?.value)));
  const own = [...differing];
  const fits = fitSideBySide(own.map(({ rows }) => [...rows.values()].map(({ value }) => value)));
  const varying = CIRCUMSTANCES.filter(varies);

  /** @type {{ label: string, cell: (call: Approval) => Child }[]} */
  const columns = fits
    ? own.map(({ first, rows }) => ({
        label: labelOf(first),
        cell: (call) => {
          const row = rows.get(call);
          return row ? cellOf(row) : h("span", "absent", "not given");
        },
      }))
    : [
        {
          label: "Arguments",
          cell: (call) => rowList(own.flatMap(({ rows }) => rows.get(call) ?? [])),
        },
      ];
  return {
    columns,
    /** The arguments that all calls have, with the same value. */
    shared: all.filter((it) => !differing.has(it)).map(({ first }) => first),
    /** @param {Approval} call where it runs, as far as that is not the same for all */
    circumstances: (call) => varying.map((it) => circumstance(it(call))),
    /** @param {Approval} call the same, as far as it is. Its run has a line of its own. */
    sharedCircumstances: (call) =>
      CIRCUMSTANCES.slice(1).map((it) => !varying.includes(it) && circumstance(it(call))),
    /** @param {Approval[]} chosen how far each differing argument ranges among these calls */
    ranges: (chosen) =>
      own.map(({ first, rows }) => ({
        label: labelOf(first),
        range: range(chosen.map((call) => rows.get(call)?.value)),
      })),
  };
}

/** @param {unknown[][]} columns */
function fitSideBySide(columns) {
  const texts = columns.map((values) => values.map((value) => JSON.stringify(value)));
  // Text can wrap, but a number that did would read as two.
  const digits = texts.map((column) =>
    Math.max(0, ...column.filter(isNumber).map((it) => it.length)),
  );
  return (
    columns.length <= COLUMNS &&
    texts.flat().every((text) => text.length <= CELL && !text.includes("\\n")) &&
    digits.reduce((a, b) => a + b, 0) <= DIGITS
  );
}

const isNumber = (/** @type {string} */ json) => /^-?\d/.test(json);

/** @param {[string, string | null | undefined]} fact */
const circumstance = ([label, value]) =>
  value && h("p", "muted", `${label} `, h("strong", {}, code(value)));

/**
 * One odd number among many is easy to miss in a table, and shows here.
 * @param {unknown[]} values
 */
function range(values) {
  const distinct = [...new Set(values.map((value) => JSON.stringify(value)))];
  if (distinct.length < 2) return "the same in each";
  if (!distinct.every(isNumber)) return count(distinct.length, "different value");
  distinct.sort((a, b) => Number(a) - Number(b));
  return `from ${distinct[0]} to ${distinct.at(-1)}`;
}
