// Editing a call's arguments, a field each or as JSON, with what has changed shown beneath.

import { fill, h } from "../lib/dom.js";
import { splitAtHidden } from "../lib/hidden.js";
import { differences, members, parse, write } from "../lib/json.js";
import { button, field } from "../parts/actions.js";
import { cause } from "../parts/states.js";
import { changes } from "../parts/values.js";

/** @param {Record<string, unknown>} original */
export function editor(original) {
  const fields = Object.entries(original).map(([key, value]) => ({ key, ...box(key, value) }));
  const controls = h(
    "div",
    "stack",
    fields.map((it) => it.element),
  );
  const diff = h("div", { "aria-live": "polite" });
  let edited = () => Object.fromEntries(fields.map(({ key, read }) => [key, read()]));

  const compare = () => {
    try {
      fill(diff, changes(original, edited()));
    } catch (error) {
      fill(diff, h("p", "error", cause(error)));
    }
  };
  const asJson = button(
    "Edit as JSON",
    () => {
      try {
        const whole = box("Arguments as JSON", edited());
        edited = whole.read;
        fill(controls, whole.element).querySelector("textarea")?.focus();
        asJson.remove();
      } catch {
        compare();
      }
    },
    { class: "quiet link" },
  );
  const read = () => {
    const value = edited();
    if (!members(value) || Array.isArray(value))
      throw new Error("The arguments must be a JSON object");
    if (!differences(original, value).length)
      throw new Error("Change something, or cancel and approve the call as it is");
    return value;
  };

  compare();
  const element = h(
    "div",
    { class: "stack editor", input: compare },
    controls,
    asJson,
    h("div", {}, h("h3", {}, "Changes"), diff),
  );
  return { element, read };
}

/**
 * Text is edited as it is. All else is edited as JSON, and so is text that a text box would not show
 * or give back as it was: with hidden characters, or with line ends of two kinds.
 * @type {(label: string, value: unknown) => { element: HTMLElement, read: () => any }}
 */
function box(label, value) {
  const ends = new Set(typeof value === "string" ? value.match(/\r?\n/g) : []);
  const isText = typeof value === "string" && splitAtHidden(value).length === 1 && ends.size < 2;
  const text = isText ? value : write(value);
  const area = h("textarea", {
    class: isText ? "" : "code",
    spellcheck: "false",
    rows: Math.min(text.split("\n").length, 12),
  });
  area.value = text;
  const read = () => {
    // A text box has only line feeds.
    if (isText) return ends.has("\r\n") ? area.value.replaceAll("\n", "\r\n") : area.value;
    try {
      return parse(area.value);
    } catch (error) {
      throw new Error(`"${label}" ${fault(area.value, value, String(error))}`);
    }
  };
  return { element: field(label, area), read };
}

/**
 * What is wrong with `text`, which was typed in place of `value`. Each browser's parser has its own
 * jargon, of which only the line is of use.
 * @type {(text: string, value: unknown, complaint: string) => string}
 */
function fault(text, value, complaint) {
  if (!text.trim()) return "is empty. Give it a value, or remove it under Edit as JSON";
  if (/[“”]/.test(text)) return 'has curly quotes. Write straight ones, as in "text"';
  if (typeof value === "boolean") return "must be true or false";
  if (/^-?\d/.test(write(value)))
    return "must be a number such as 1200 or 0.5, with no space or comma";
  const line = text.includes("\n") && complaint.match(/line (\d+) column/)?.[1];
  const advice =
    "Check that text is in double quotes, and that no comma or bracket is missing or extra";
  return `cannot be read${line ? ` at line ${line}` : ""}. ${advice}`;
}
