// What the pages of an auditor's questions share.

/** @import { Caveats } from "#api" */

import { ZONE } from "../lib/period.js";
import { sentence } from "../lib/words.js";
import { field, input } from "./actions.js";
import { notice, tabs } from "./layout.js";

/** @param {string} current */
export const questions = (current) =>
  tabs(
    "Questions",
    [
      ["/audit", "Log"],
      ["/audit/text", "Find text"],
      ["/audit/sample", "Sample"],
      ["/audit/exceptions", "Exceptions"],
      ["/audit/access", "Access"],
      ["/audit/changes", "Changes"],
    ],
    current,
  );

/** @param {Record<string, string>} values */
export const periodFields = ({ from, to }) => [
  field("From", input("from", { value: from, placeholder: "30d, or a date" })),
  field("Before", input("to", { value: to, placeholder: "Now" })),
];

export const IN_ZONE = `Times are those of ${ZONE}.`;

/** @param {Caveats} answer */
export const caveats = ({ fault, archived }) => [
  fault && notice("bad", `The log does not verify, so this cannot be relied on: ${fault}.`),
  archived.map((note) => notice("waiting", sentence(note))),
];
