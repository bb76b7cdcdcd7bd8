// JSON that keeps its digits: a number that a double would change stays as it was written.

import { diff } from "./diff.js";
import { UNSEEN } from "./hidden.js";

/** @type {{ rawJSON?(text: string): unknown, isRawJSON?(value: unknown): boolean } & JSON} */
const json = JSON;

/** Without this, an approver could see or send a number other than the call's. */
export const isSupported = typeof json.rawJSON === "function";

/** @type {(text: string) => any} */
export function parse(text) {
  /** @type {(key: string, value: unknown, context?: { source: string }) => unknown} */
  const exact = (_, value, context) =>
    typeof value === "number" && context && String(value) !== context.source
      ? json.rawJSON?.(context.source)
      : value;
  return JSON.parse(text, exact);
}

/**
 * Indented JSON for a text box, with hidden characters as escapes.
 * @param {unknown} value
 */
export function write(value) {
  /** @param {string} unit */
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, 2).replace(UNSEEN, (it) => it.split("").map(escaped).join(""));
}

/**
 * The members or items of a value, or null if it is a scalar.
 * @type {(value: unknown) => [string, unknown][] | null}
 */
export function members(value) {
  return typeof value !== "object" || !value || json.isRawJSON?.(value)
    ? null
    : Object.entries(value);
}

/**
 * Each place where two values differ. An absent member is undefined.
 * @type {(before: unknown, after: unknown, path?: string[]) => { path: string[], before: unknown, after: unknown }[]}
 */
export function differences(before, after, path = []) {
  const [old, now] = [members(before), members(after)];
  if (!old || !now || Array.isArray(before) !== Array.isArray(after)) {
    return JSON.stringify(before) === JSON.stringify(after) ? [] : [{ path, before, after }];
  }
  if (Array.isArray(before) && Array.isArray(after)) return amongItems(before, after, path);
  const [left, right] = [new Map(old), new Map(now)];
  return [...new Set([...left.keys(), ...right.keys()])].flatMap((key) =>
    differences(left.get(key), right.get(key), [...path, key]),
  );
}

/**
 * An item that is put in or taken out is one difference, though it moves all that follow it.
 * @type {(before: unknown[], after: unknown[], path: string[]) => ReturnType<typeof differences>}
 */
function amongItems(before, after, path) {
  const texts = (/** @type {unknown[]} */ items) => items.map((item) => JSON.stringify(item));
  const found = [];
  let from = 0;
  let to = 0;
  for (const { gone, added, same } of diff(texts(before), texts(after))) {
    for (let step = 0; step < Math.max(gone.length, added.length); step++) {
      const old = step < gone.length ? before[from + step] : undefined;
      const now = step < added.length ? after[to + step] : undefined;
      const place = (now === undefined ? from : to) + step;
      found.push(differences(old, now, [...path, `item ${place + 1}`]));
    }
    from += gone.length + same.length;
    to += added.length + same.length;
  }
  return found.flat();
}
