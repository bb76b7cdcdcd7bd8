// The witnesses that cosign the log, and the alarm when one refuses.

/** @import { Witness } from "#api" */

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, when } from "../lib/words.js";
import { notice } from "./layout.js";
import { region } from "./states.js";

/** A notice for each witness. */
export function witnesses() {
  return region(
    () => get("/audit/witnesses"),
    (/** @type {{ items: Witness[] }} */ { items }) => items.map(standing),
  );
}

/** The same for those that refuse, alone. */
export function witnessAlarms() {
  return region(
    () => get("/audit/witnesses"),
    (/** @type {{ items: Witness[] }} */ { items }) =>
      items.filter(({ refusal }) => refusal).map(standing),
  );
}

/** @param {Witness} witness */
function standing({ name, size, time, refusal, outage }) {
  const last = time
    ? ["It cosigned ", count(size ?? 0, "record"), " ", when(time), "."]
    : "It has cosigned nothing yet.";
  /** @type {(state: string) => HTMLElement} */
  const lead = (state) => h("strong", {}, `The witness ${name}${state}`);
  if (refusal) return notice("bad", [lead(" refuses the log"), `: ${refusal}. `, last]);
  if (outage) return notice("waiting", [lead(" cannot be reached"), `: ${outage}. `, last]);
  return notice(time ? "good" : "", [
    lead(time ? " vouches for the log. " : " is being asked. "),
    last,
  ]);
}
