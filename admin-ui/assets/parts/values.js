// JSON as something to read. Nothing is folded away, and no text can pass for a member or a number.

/** @import { Child } from "../lib/dom.js" */
/** @import { Row } from "./views.js" */

import { h } from "../lib/dom.js";
import { differences, members } from "../lib/json.js";
import { shortDiff } from "./diffs.js";
import { rowsOf } from "./views.js";

/** Values that lie deeper stay JSON, since there is no width left to indent them. */
const DEPTH = 5;
const GIST = 90;
const SYMBOLS = new Intl.Segmenter();
/** Text up to this length is compared at a glance, so a change shows all of it. */
const GLANCE = 40;

/** @typedef {(members: [string, unknown][]) => Row[]} Layout */

/** @type {Layout} */
const plainly = (members) => members.map(([key, value]) => ({ keys: [key], value }));

/** @type {(value: unknown, layout?: Layout, depth?: number) => Child} */
export function outline(value, layout = plainly, depth = 0) {
  const inner = members(value);
  if (!inner?.length || depth > DEPTH) return scalar(value);
  if (!Array.isArray(value)) return rowList(layout(inner), layout, depth);
  return h(
    "ol",
    "items",
    value.map((item) => h("li", {}, outline(item, layout, depth + 1))),
  );
}

/** @type {(rows: Row[], layout?: Layout, depth?: number) => Child} */
export function rowList(rows, layout = rowsOf, depth = 0) {
  return h(
    "dl",
    "members",
    rows.map((row) =>
      h("div", {}, h("dt", {}, labelOf(row)), h("dd", {}, cellOf(row, layout, depth))),
    ),
  );
}

/** @param {Row} row */
export const labelOf = ({ keys }) => keys.map(quoted).join(" → ");

/** @type {(row: Row, layout?: Layout, depth?: number) => Child} */
export const cellOf = ({ value, draw }, layout = rowsOf, depth = 0) =>
  draw?.() ?? outline(value, layout, depth + 1);

/**
 * @param {unknown} value the arguments of a call; null if they were erased
 * @param {string} [tool]
 */
export function argumentsOf(value, tool) {
  if (!value) return h("p", "muted", "The arguments are no longer kept.");
  if (!members(value)?.length) return h("p", "muted", "None.");
  return h(
    "div",
    "box",
    outline(value, (inner) => rowsOf(inner, tool)),
  );
}

/**
 * The beginning of a call's arguments, on one line.
 * @param {unknown} value
 */
export function gist(value) {
  const all = (members(value) ?? []).map(
    ([key, it]) => `${key}: ${typeof it === "string" ? it : JSON.stringify(it)}`,
  );
  // Short values tell calls apart better than the first words of a long one.
  const parts = all.sort((a, b) => Number(a.length > 40) - Number(b.length > 40));
  // Cut between whole symbols, since half of an emoji would show as hidden text.
  const start = parts.join(" · ").slice(0, 16 * GIST);
  const characters = Array.from(SYMBOLS.segment(start), ({ segment }) => segment);
  return h("span", "gist", characters.slice(0, GIST).join(""), characters.length > GIST && "…");
}

/** @type {(before: unknown, after: unknown) => Child} */
export function changes(before, after) {
  const found = differences(before, after);
  if (!found.length) return h("p", "muted", "Nothing has changed yet.");
  return h(
    "div",
    "diff",
    found.map((change) => [
      h("div", "place", change.path.map(quoted).join(" › ")),
      replacement(change.before, change.after),
    ]),
  );
}

/** @type {(before: unknown, after: unknown) => Child} */
function replacement(before, after) {
  if (typeof before === "string" && typeof after === "string") {
    const isLong = (/** @type {string} */ text) => text.length > GLANCE || text.includes("\n");
    if (after && (isLong(before) || isLong(after))) return shortDiff(before, after);
  }
  return [
    before !== undefined && h("del", {}, outline(before)),
    after !== undefined && h("ins", {}, outline(after)),
  ];
}

/** @param {string} text a unified diff */
export function patch(text) {
  return h(
    "div",
    "diff",
    text
      .trimEnd()
      .split("\n")
      .map((line, index) => {
        if (line.startsWith("@@")) return index > 0 && h("div", "place", "⋯");
        return h(
          line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "div",
          {},
          line.slice(1),
        );
      }),
  );
}

/** @param {unknown} value */
function scalar(value) {
  if (typeof value !== "string") return h("span", "literal", JSON.stringify(value));
  return h("span", value.includes("\n") ? "text lines" : "text", quoted(value));
}

/**
 * Quotes text whose ends would not show, or that reads like another kind of value.
 * @param {string} text
 */
function quoted(text) {
  return /^$|^[\s"[{]|\s$|^(-?[\d.]+(e[+-]?\d+)?|true|false|null)$/i.test(text)
    ? `"${text}"`
    : text;
}
