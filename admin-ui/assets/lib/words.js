// Numbers, times and names, as people read them.

import { h } from "./dom.js";

/** @type {[string, number][]} */
const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
];

/** Locales write narrow spaces and direction marks, which the page would flag as hidden. */
const plain = (/** @type {string} */ text) => text.replace(/\p{Zs}/gu, " ").replace(/\p{Cf}/gu, "");

/** @param {number} value */
export const number = (value) => plain(value.toLocaleString());

/**
 * An amount with all of its digits. One that a double cannot hold arrives as those.
 * @param {number} value
 */
export function amount(value) {
  const [whole, fraction] = JSON.stringify(value).split(".");
  const point = (0.5).toLocaleString().charAt(1);
  return plain(BigInt(whole).toLocaleString()) + (fraction ? point + fraction : "");
}

/** @type {(count: number, noun: string) => string} */
export const count = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} value */
export const milliseconds = (value) =>
  value < 1000 ? `${value} ms` : `${number(Math.round(value / 100) / 10)} s`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The API's causes are clauses, and a page shows them alone. */
export const sentence = (/** @type {string} */ text) =>
  capital(text) + (/[.?!\n]/.test(text.slice(-1)) || text.includes("\n") ? "" : ".");

/** @type {Map<string, string>} */
const users = new Map();

/**
 * Records know a signed-in user only by an opaque id. This notes who is behind one.
 * @type {(principal: string, user?: string | null) => void}
 */
export function introduce(principal, user) {
  if (user && principal.startsWith("user:")) users.set(principal, user);
}

/** @param {string} principal */
export const name = (principal) =>
  users.get(principal) ?? principal.replace(/^key:|^user:(?=.+@)/, "");

/** The principal that `name` shows as this text. The API itself takes a key's name. */
export const principalNamed = (/** @type {string} */ text) =>
  [...users].find(([, user]) => user.toLowerCase() === text.toLowerCase())?.[0] ?? text;

/** @param {{ server?: string, tool?: string }} call */
export const target = ({ server, tool }) => [server, tool].filter(Boolean).join("/");

/**
 * @param {string} time
 * @param {Intl.DateTimeFormatOptions} [options]
 */
export function moment(time, options = { dateStyle: "medium", timeStyle: "medium" }) {
  return plain(new Date(time).toLocaleString(undefined, options));
}

/**
 * How long ago or ahead a time is. `tick` keeps it true.
 * @param {string} time
 */
export function when(time) {
  return h("time", { datetime: time, title: moment(time), "data-relative": true }, relative(time));
}

export function tick() {
  for (const element of document.querySelectorAll("time[data-relative]")) {
    element.textContent = relative(element.getAttribute("datetime") ?? "");
  }
}

/** @param {string} time */
function relative(time) {
  const ahead = (Date.parse(time) - Date.now()) / 1000;
  const seconds = Math.abs(ahead);
  if (ahead <= 2 && seconds < 60) return "just now";
  const span = duration(seconds);
  return ahead > 0 ? `in ${span}` : `${span} ago`;
}

/** In its largest unit, rounded down. */
export function duration(/** @type {number} */ seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}
