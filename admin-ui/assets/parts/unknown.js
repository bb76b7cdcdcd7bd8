// Calls of unknown outcome, which stay in sight until somebody has settled them.

/** @import { Call } from "#api" */
/** @import { Page } from "../lib/api.js" */

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, when } from "../lib/words.js";
import { callLink } from "./calls.js";
import { notice } from "./layout.js";
import { region } from "./states.js";

/** No more are counted than this. */
const MANY = 99;
const LINKED = 5;

/** @returns {Promise<Page<Call>>} */
export const unsettled = () => get("/calls", { state: "unknown", settled: "false", limit: MANY });

export function unknownNotice() {
  return region(unsettled, ({ items, next }) => {
    if (!items.length) return null;
    const links = items
      .slice(0, LINKED)
      .map((call, place) => [place > 0 && ", ", callLink(call), " (", when(call.updated), ")"]);
    const calls = `${next ? "over " : ""}${count(items.length, "call")}`;
    return notice("bad", [
      h("strong", {}, `Nobody knows what came of ${calls}.`),
      " Check at the server, and settle ",
      links,
      items.length > LINKED ? ", and then the older ones." : ".",
    ]);
  });
}
