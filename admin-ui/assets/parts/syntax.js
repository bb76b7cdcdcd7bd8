// Colour for commands and SQL. It only tints: every character stays, and stays as easy to read.

/** @import { Child } from "../lib/dom.js" */

import { h, spelt } from "../lib/dom.js";

/** Longer text stays plain, since a browser takes too long over its elements. */
const LONGEST = 100_000;

const SHELL = tokens("gu", {
  comment: /(?<=^|[ \t\n])#[^\n]*/,
  string: /'[^']*'?|"(?:[^"\\]|\\[\s\S])*"?/,
  variable: /\$(?:\w+|\{[^}]*\}?)/,
  operator: /\d?[<>]+&?\d?|[|&;()`]+|\$\(/,
  keyword: /(?=[\w./~])(?<=(?:^|[|;(\n]|&&)[ \t]*)(?<!\\\n[ \t]*)[\w./~-]+/,
  option: /(?<=[ \t])--?\w[\w-]*/,
  plain: /\\[!-~]/,
});

const VERBS = "select|insert|update|delete|merge|with|create|alter|drop|truncate|grant|revoke";
const CLAUSES = `from|where|into|values|set|join|left|right|inner|outer|on|using|group|order|by|
  having|limit|offset|union|all|distinct|as|and|or|not|in|is|null|like|between|exists|case|when|
  then|else|end|table|index|view|column|add|cascade|returning|begin|commit|rollback|asc|desc|to`;
const SQL = tokens("giu", {
  comment: /--[^\n]*\n?|\/\*[\s\S]*?(?:\*\/|$)/,
  string: /'[^']*'?/,
  plain: /"[^"]*"?/,
  keyword: new RegExp(`\\b(?:${VERBS}|${CLAUSES.replace(/\s/g, "")})\\b`),
  option: /\b\d+(?:\.\d+)?\b/,
  operator: /;/,
});
const SQL_START = new RegExp(`^\\s*(?:--|/\\*|(?:${VERBS}|begin|explain)\\s)`, "i");

/** @param {string} text */
export const isSql = (text) => SQL_START.test(text);

/** @param {string} text */
export const sql = (text) => tinted(text, SQL, (part) => part);

/**
 * A shell takes a no-break space or a carriage return for a letter, so here they do hide something.
 * @param {string} text
 */
export const shell = (text) =>
  tinted(text, SHELL, (part) =>
    part.split(/([\r\u00a0\u202f])/).map((it, index) => (index % 2 ? spelt(it) : it)),
  );

/** @type {(text: string, pattern: RegExp, write: (part: string) => Child) => Child} */
function tinted(text, pattern, write) {
  if (text.length > LONGEST) return write(text);
  /** @type {Child[]} */
  const parts = [];
  let done = 0;
  for (const { 0: token, index, groups = {} } of text.matchAll(pattern)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    parts.push(write(text.slice(done, index)), h("span", `as-${kind}`, write(token)));
    done = index + token.length;
  }
  return [parts, write(text.slice(done))];
}

/** @type {(flags: string, kinds: Record<string, RegExp>) => RegExp} */
function tokens(flags, kinds) {
  const named = Object.entries(kinds).map(([kind, { source }]) => `(?<${kind}>${source})`);
  return new RegExp(named.join("|"), flags);
}
