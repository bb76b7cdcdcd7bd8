// Holding a draft of the policy against the calls in the log.

/** @import { Change, Replay } from "#api" */

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, name, number, sentence, when } from "../lib/words.js";
import { action, button, field, form } from "../parts/actions.js";
import { callLink } from "../parts/calls.js";
import { aside, notice, section, status, table } from "../parts/layout.js";
import { paged, pageOf, region } from "../parts/states.js";
import { policyHeading } from "./policy.js";

/** @param {import("../lib/navigation.js").Visit} visit */
export function draftPage({ me }) {
  const result = h("div", { "aria-live": "polite" });
  const editor = region(
    () => get("/policy/text"),
    ({ text }) => draftForm(text, `lockgate.draft.${me.principal}`, result),
  );
  return [policyHeading("/policy/draft"), editor.element, result];
}

/**
 * The tab keeps the draft under `key`, so that it outlives Back and a reload.
 * @type {(inForce: string, key: string, result: HTMLElement) => HTMLElement}
 */
function draftForm(inForce, key, result) {
  const area = h("textarea", { class: "code", rows: 16, spellcheck: "false", wrap: "off" });
  area.value = inForce;
  // A text area has its own line ends.
  const untouched = area.value;
  area.value = sessionStorage.getItem(key) ?? untouched;
  const discard = button("Discard the draft", () => write(untouched));
  /** @param {string} text */
  const write = (text) => {
    if (area.value !== text) area.value = text;
    discard.disabled = text === untouched;
    fill(result);
    if (discard.disabled) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, text);
  };
  write(area.value);
  area.addEventListener("input", () => write(area.value));
  const work = async () => {
    fill(result);
    const text = area.value;
    const replay = await post("/policy/replay", { text: text === untouched ? inForce : text });
    if (area.value !== text) return;
    fill(result, outcome(replay));
    result.scrollIntoView({ block: "nearest" });
  };
  const suggest = action("Draft from the catalog", async () => {
    write((await get("/policy/suggest", { from: "catalog" })).text);
    fill(result, notice("good", "Drafted from the tools' definitions. Read it before you use it."));
  });
  const hint =
    "Every call in the log is decided again under it, and under the policy in force, which does not change.";
  return form(
    { submit: "See what would change", beside: [suggest, discard], work },
    field("Paste a draft, or edit today's policy", area, hint),
  );
}

/** @param {Replay} replay */
function outcome({ calls, changed, uncertain = [], warnings = [] }) {
  const all = count(calls, "call");
  const summary = uncertain.length
    ? `${number(changed.length)} of ${all} would be decided otherwise, and ${number(uncertain.length)} more may be.`
    : `${changed.length ? number(changed.length) : "None"} of ${all} would be decided otherwise.`;
  const isSame = changed.length + uncertain.length + warnings.length === 0;
  return [
    section(
      "What it would change",
      warnings.map((warning) => notice("bad", sentence(warning))),
      notice(isSame ? "good" : "waiting", summary),
      changed.length > 0 && changeTable(changed),
    ),
    uncertain.length > 0 &&
      section(
        "Uncertain",
        h("p", "muted", "They depend on arguments, results or checks that the log does not have."),
        changeTable(uncertain),
      ),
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
        Today: (it) => [status(it.was), aside(it.was_terms)],
        "Would be": (it) => [status(it.now), aside(it.now_terms), aside(it.rules.join(", "))],
        When: (it) => when(it.time),
      }),
  ).element;
}
