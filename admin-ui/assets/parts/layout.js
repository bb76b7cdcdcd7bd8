// The shapes that pages are made of.

/** @import { Child, Children } from "../lib/dom.js" */

import { h } from "../lib/dom.js";
import { capital } from "../lib/words.js";

/** The states that have a colour. All others are grey. */
const TONES = {
  good: ["completed", "approved", "allow", "up", "accepted", "active", "verified"],
  waiting: ["held", "ask", "pending"],
  busy: ["started"],
  bad: ["denied", "deny", "rejected", "failed", "down", "stopped", "disabled", "unknown"],
};

/** @type {(title: Child, lead: Child, ...actions: Children) => HTMLElement} */
export function heading(title, lead, ...actions) {
  return h(
    "div",
    "heading",
    h("div", {}, h("h1", {}, title), lead && h("p", "muted", lead)),
    h("div", "buttons", actions),
  );
}

/** @type {(href: string, label: string) => HTMLElement} */
export const back = (href, label) => h("a", { href, class: "back" }, `← ${label}`);

/** @type {(href: string, ...content: Children) => HTMLElement} */
export const link = (href, ...content) => h("a", { href }, content);

/** @type {(title: Child, ...content: Children) => HTMLElement} */
export const section = (title, ...content) => h("section", "section", h("h2", {}, title), content);

/** @type {(label: string, links: [string, string][], current: string) => HTMLElement} */
export function tabs(label, links, current) {
  return h(
    "nav",
    { class: "tabs", "aria-label": label },
    links.map(([href, text]) => h("a", { href, "aria-current": href === current && "page" }, text)),
  );
}

/** @type {(state: string, label?: string) => HTMLElement} */
export function status(state, label = capital(state)) {
  const [tone] = Object.entries(TONES).find(([, states]) => states.includes(state)) ?? [""];
  return h("span", `status ${tone}`, label);
}

/** @type {(text: Child, tone?: string) => HTMLElement} */
export const tag = (text, tone = "") => h("span", `tag ${tone}`, text);

/** @type {(tone: string, text: Child, ...actions: Children) => HTMLElement} */
export const notice = (tone, text, ...actions) =>
  h("div", `notice ${tone}`, h("p", {}, text), actions);

/** @param {Children} content */
export const code = (...content) => h("code", {}, content);

/** @param {Children} content */
export const aside = (...content) => content.some(Boolean) && h("small", "aside", content);

/**
 * Named facts, side by side. One that has no value is left out.
 * @param {Record<string, Child>} named
 */
export function facts(named) {
  const known = Object.entries(named).filter(([, value]) => value || value === 0);
  return h(
    "dl",
    "facts",
    known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/**
 * A table, which a narrow screen shows as a list of cards. A column named `Actions` has no visible
 * heading, and one that is given as `false` is left out.
 * @template T
 * @param {T[]} rows
 * @param {Record<string, false | ((row: T) => Child)>} columns
 */
export function table(rows, columns) {
  const shown = Object.entries(columns).flatMap(([name, cell]) => (cell ? [{ name, cell }] : []));
  const head = shown.map(({ name }) =>
    h("th", { scope: "col" }, h("span", name === "Actions" ? "unseen" : "", name)),
  );
  /** @param {T} row */
  const cells = (row) => shown.map(({ name, cell }) => h("td", { "data-label": name }, cell(row)));
  return h(
    "table",
    {},
    h("thead", {}, h("tr", {}, head)),
    h(
      "tbody",
      {},
      rows.map((row) => h("tr", { "data-about": subject(row) }, cells(row))),
    ),
  );
}

/** What tells a row from the others, for `lib/aim.js`. */
const subject = (/** @type {any} */ row) => JSON.stringify(row.id ?? row);

/** @type {(entries: Child[]) => HTMLElement} */
export const timeline = (entries) =>
  h(
    "ol",
    "timeline",
    entries.map((entry) => h("li", {}, entry)),
  );
