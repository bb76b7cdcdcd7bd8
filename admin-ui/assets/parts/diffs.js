// Two texts as the lines of a diff, with the words that changed marked.

/** @import { Child } from "../lib/dom.js" */

import { diff } from "../lib/diff.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/words.js";

/** How much stays beside a change, where the rest is left out. */
const NEAR_LINES = 1;
const NEAR_WORDS = 8;

/** @typedef {{ text: string, isChanged: boolean }} Piece */

/**
 * Every line of both texts.
 * @type {(before: string, after: string) => Child}
 */
export function wholeDiff(before, after) {
  return [
    lineEnds(before, after),
    diff(lines(before), lines(after)).map(({ gone, added, same }) => [
      replaced(gone, added, (words) => words),
      same.length > 0 && h("div", {}, same.join("")),
    ]),
  ];
}

/**
 * Only what changed, and what stands next to it. The page must show the new text whole elsewhere.
 * @type {(before: string, after: string) => Child}
 */
export function shortDiff(before, after) {
  return [
    lineEnds(before, after),
    diff(lines(before), lines(after)).map(({ gone, added, same }, place, hunks) => {
      const head = gone.length || added.length ? same.slice(0, NEAR_LINES) : [];
      const tail = place < hunks.length - 1 ? same.slice(head.length).slice(-NEAR_LINES) : [];
      const skipped = same.length - head.length - tail.length;
      /** @param {string} line */
      const near = (line) => h("div", {}, shortened(words(line)).join(""));
      return [
        replaced(gone, added, shortened),
        head.map(near),
        skipped > 0 && h("div", "place", `(${count(skipped, "unchanged line")})`),
        tail.map(near),
      ];
    }),
  ];
}

/** Each line keeps its end, so that a CRLF stays in one piece. */
export const lines = (/** @type {string} */ text) => (text ? text.split(/(?<=\n)/) : []);

/** @type {(text: string) => string[]} */
const words = (text) => text.match(/\r\n|\s|\S+/g) ?? [];

/** @param {string[]} words each with a space after it, which counts too */
function shortened(words) {
  const kept = 2 * NEAR_WORDS;
  return words.length > 3 * kept
    ? [...words.slice(0, kept), " […] ", ...words.slice(-kept)]
    : words;
}

/** @type {(gone: string[], added: string[], keep: (same: string[]) => string[]) => Child} */
function replaced(gone, added, keep) {
  const hunks = diff(words(gone.join("")), words(added.join("")));
  // Where no word is left, marks would only cover everything.
  const isRewritten = hunks.every(({ same }) => !same.join("").trim());
  /** @param {"gone" | "added"} side */
  const pieces = (side) =>
    hunks.flatMap((hunk) => [
      { text: hunk[side].join(""), isChanged: !isRewritten },
      { text: keep(hunk.same).join(""), isChanged: false },
    ]);
  return [rows("del", pieces("gone")), rows("ins", pieces("added"))];
}

/** @type {(tag: "del" | "ins", pieces: Piece[]) => Child} */
function rows(tag, pieces) {
  /** @type {Child[][]} */
  const rows = [[]];
  for (const { text, isChanged } of pieces) {
    for (const part of lines(text)) {
      rows.at(-1)?.push(isChanged ? h("mark", "changed", part) : part);
      if (part.endsWith("\n")) rows.push([]);
    }
  }
  return rows.filter((row) => row.length).map((row) => h(tag, {}, row));
}

/** @type {(before: string, after: string) => Child} */
function lineEnds(before, after) {
  const [old, now] = [before, after].map((text) => text.match(/\r?\n/)?.[0]);
  const change = old === "\n" ? "LF to CRLF" : "CRLF to LF";
  return old && now && old !== now && h("div", "place", `Line ends change from ${change}`);
}
