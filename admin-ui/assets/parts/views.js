// Arguments that have a familiar form: a change to a file, a command, SQL, an e-mail. A view only
// orders the members and draws some of them. Each stays in a row under its own name, whole.

/** @import { Child } from "../lib/dom.js" */

import { h } from "../lib/dom.js";
import { count } from "../lib/words.js";
import { lines, wholeDiff } from "./diffs.js";
import { isSql, shell, sql } from "./syntax.js";

/**
 * One member, or the two of a replacement. Without `draw`, its value is shown as any other.
 * @typedef {{ keys: string[], value: unknown, draw?: () => Child }} Row
 */

const COMMANDS = ["command", "cmd", "script"];
const QUERIES = ["sql", "query", "statement"];
const PATHS = ["path", "file_path", "filePath", "file", "filename"];
const CONTENTS = ["content", "contents", "file_text", "text"];
const REPLACED = /^old(_string|_str|_text|Text|String)$/;
const HEADERS = ["from", "to", "cc", "bcc", "reply_to", "replyTo", "subject"];
const BODIES = ["body", "text", "html", "content", "message"];
/** A block of more lines says how many, since its end may lie below the screen. */
const SCREENFUL = 12;

/** @type {(members: [string, unknown][], tool?: string) => Row[]} */
export function rowsOf(members, tool) {
  const values = new Map(members);
  const isMail = values.has("to") && values.has("subject");
  const isFile = PATHS.some((key) => typeof values.get(key) === "string");
  const replacements = members.flatMap(([key]) => replacement(key, values) ?? []);
  /** @type {Row[]} */
  const rows = members
    .filter(([key]) => !replacements.some(({ keys }) => keys.includes(key)))
    .map(([key, value]) => ({
      keys: [key],
      value,
      draw: (isMail && mailView(key, value)) || view(key, value, isFile, tool),
    }));
  rows.push(...replacements);
  /** @param {Row} row */
  const place = ({ keys: [key = ""], draw }) =>
    isMail && HEADERS.includes(key) ? HEADERS.indexOf(key) - HEADERS.length : Number(!!draw);
  // Whom or which file it goes to comes first, where a long text cannot push it off the screen.
  return isMail || isFile ? rows.sort((a, b) => place(a) - place(b)) : rows;
}

/** @type {(key: string, values: Map<string, unknown>) => Row | undefined} */
function replacement(key, values) {
  if (!REPLACED.test(key)) return;
  const keys = [key, key.replace("old", "new")];
  const [before, after] = keys.map((it) => values.get(it));
  if (typeof before !== "string" || typeof after !== "string" || before === after) return;
  const draw = () => h("div", "diff block", wholeDiff(before, after));
  return { keys, value: [before, after], draw };
}

/** @type {(key: string, value: unknown, isFile: boolean, tool?: string) => Row["draw"]} */
function view(key, value, isFile, tool) {
  if (COMMANDS.includes(key) && isTexts(value)) {
    return () => value.map((word) => block("pre", "source", word, shell(word)));
  }
  if (typeof value !== "string" || !value.trim()) return;
  // Codex gives its patches as a command. No other tool's command may pass for a patch.
  if (COMMANDS.includes(key) && tool !== "apply_patch") {
    return () => block("pre", "source", value, shell(value));
  }
  if (isPatch(value)) return () => patch(value);
  if (QUERIES.includes(key) && (key === "sql" || isSql(value))) {
    return () => block("pre", "source", value, sql(value));
  }
  if (isFile && CONTENTS.includes(key)) {
    return () => block("div", "diff", value, wholeDiff("", value));
  }
}

/** @type {(key: string, value: unknown) => Row["draw"]} */
function mailView(key, value) {
  if (HEADERS.includes(key) && isTexts(value)) {
    return () => value.map((address) => h("bdi", "address", address));
  }
  if (BODIES.includes(key) && typeof value === "string" && value.trim()) {
    return () => block("div", "letter", value, value);
  }
}

/** @type {(text: string) => boolean} */
const isPatch = (text) => /^(\*\*\* Begin Patch\r?\n|diff --git |--- .*\r?\n\+\+\+ )/.test(text);

/** @type {(value: unknown) => value is string[]} */
const isTexts = (value) =>
  Array.isArray(value) && value.length > 0 && value.every((it) => typeof it === "string" && it);

/** @param {string} text */
function patch(text) {
  /** @param {string} line */
  const row = (line) => {
    if (/^(\*\*\*|@@|diff |--- |\+\+\+ )/.test(line)) return h("div", "place", line);
    if (line.startsWith("+")) return h("ins", {}, line.slice(1));
    return line.startsWith("-") ? h("del", {}, line.slice(1)) : h("div", "context", line);
  };
  return block("div", "diff", text, lines(text).map(row));
}

/** @type {(tag: "pre" | "div", kind: string, text: string, content: Child) => Child} */
function block(tag, kind, text, content) {
  const length = lines(text).length;
  return [
    length > SCREENFUL && h("small", "aside", count(length, "line")),
    h(tag, `${kind} block`, content),
  ];
}
