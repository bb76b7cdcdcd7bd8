// Holding a draft of the policy against the calls in the log.

/** @import { Change, Replay } from "#api" */

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, name, number, when } from "../lib/words.js";
import { action, field, form } from "../parts/actions.js";
import { callLink } from "../parts/calls.js";
import { aside, notice, section, status, table } from "../parts/layout.js";
import { paged, pageOf, region } from "../parts/states.js";
import { policyHeading } from "./policy.js";

export function draftPage() {
  const result = h("div", { "aria-live": "polite" });
  const editor = region(
    () => get("/policy/text"),
    ({ text }) => {
      const area = h("textarea", { class: "code", rows: 16, spellcheck: "false", wrap: "off" });
      area.value = text;
      const work = async () => {
        fill(result);
        fill(result, outcome(await post("/policy/replay", { text: area.value })));
        result.scrollIntoView({ block: "nearest" });
      };
      const beside = action("Draft from the catalog", async () => {
        area.value = (await get("/policy/suggest", { from: "catalog" })).text;
        fill(
          result,
          notice("good", "Drafted from the tools' definitions. Read it before you use it."),
        );
      });
      const hint =
        "Every call in the log is decided again under it. The policy in force does not change.";
      return form(
        { submit: "See what would change", beside, work },
        field("Paste a draft, or edit today's policy", area, hint),
      );
    },
  );
  return [policyHeading("/policy/draft"), editor.element, result];
}

/** @param {Replay} replay */
function outcome({ calls, changed, uncertain = [] }) {
  const summary = `${changed.length ? number(changed.length) : "None"} of ${count(calls, "call")} would be decided otherwise.`;
  return [
    section(
      "What it would have changed",
      notice(changed.length ? "waiting" : "good", summary),
      changed.length > 0 && changeTable(changed),
    ),
    uncertain.length > 0 &&
      section("Uncertain, since their arguments were erased", changeTable(uncertain)),
  ];
}

/** @param {Change[]} changes */
export function changeTable(changes) {
  const newest = changes.toReversed();
  return paged(
    async (paging) => pageOf(newest, paging),
    (items) =>
      table(items, {
        Call: callLink,
        Agent: (it) => [name(it.principal), aside(it.run)],
        Was: (it) => status(it.was),
        "Would be": (it) => [status(it.now), aside(it.rules.join(", "))],
        When: (it) => when(it.time),
      }),
  ).element;
}
