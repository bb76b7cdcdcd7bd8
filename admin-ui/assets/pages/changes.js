// Definitions that a server has changed, and a person's word on them.

/** @import { Flag, Me, Tool, ToolChange } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, number, target, when } from "../lib/words.js";
import { action } from "../parts/actions.js";
import { aside, link, notice } from "../parts/layout.js";
import { patch } from "../parts/values.js";

/** @typedef {"accept" | "reject" | "undo" | "dismiss"} Word */
/** @typedef {(definition: Tool | ToolChange, ...words: (Word | false)[]) => Child} Buttons */

/** @type {Record<Word, string>} */
const LABELS = { accept: "Accept", reject: "Reject", undo: "Undo acceptance", dismiss: "Dismiss" };

/** @param {{ items: ToolChange[] }} changes */
export function hiddenNotice({ items }) {
  const hidden = items.filter((it) => !it.withdrawn);
  const names = [...new Set(hidden.map(target))];
  const flagged = new Set(hidden.filter((it) => it.flags?.length).map(target)).size;
  return (
    names.length > 0 &&
    notice("waiting", [
      h("strong", {}, `Changes to ${count(names.length, "tool")} are hidden from agents. `),
      flagged > 0 && `Signs of hidden instructions were found in ${number(flagged)}. `,
      link("/servers", "Review them"),
      aside(names.slice(0, 10).join(", ")),
    ])
  );
}

/**
 * The buttons of a page's definitions, and the place where it offers to undo the latest acceptance.
 * @type {(me: Me, refresh: () => unknown) => { buttons: Buttons, news: HTMLElement }}
 */
export function reviewing(me, refresh) {
  const news = h("div", { class: "news", role: "status" });
  /** @type {(definition: Tool | ToolChange, word: Word) => Promise<void>} */
  const say = async (definition, word) => {
    const { server, tool, digest } = definition;
    await post(`/tools/${word}`, { server, tool, digest }).finally(refresh);
    const text = ["You have accepted ", title(definition), "."];
    const undo = action("Undo", () => say(definition, "undo"));
    fill(news, word === "accept" && notice("good", text, undo));
  };
  /** @type {Buttons} */
  const buttons = (definition, ...words) =>
    me.may_manage &&
    h(
      "span",
      "buttons",
      words.map((word) => word && action(LABELS[word], () => say(definition, word))),
    );
  return { buttons, news };
}

/** @type {(changes: ToolChange[], buttons: Buttons) => Child} */
export function changeList(changes, buttons) {
  if (!changes.length) {
    const advice =
      "When a server changes a tool, agents lose it until somebody accepts the change here.";
    return h("p", "muted", `None. ${advice}`);
  }
  // What agents are kept from comes first.
  const sorted = changes.toSorted((a, b) => Number(!b.withdrawn) - Number(!a.withdrawn));
  return sorted.map((change) =>
    h(
      "div",
      { class: "change", "data-about": subject(change) },
      h(
        "div",
        "line",
        h("p", {}, title(change), aside(account(change))),
        buttons(change, change.withdrawn ? "dismiss" : "accept", "reject"),
      ),
      change.flags?.map(flagNotice),
      patch(change.diff),
    ),
  );
}

/** @param {Flag} flag */
export function flagNotice({ why, excerpt, spells }) {
  return notice("bad", [
    h("strong", {}, `Flagged, since ${why}: `),
    excerpt,
    spells && [h("br"), h("strong", {}, "They spell: "), spells],
  ]);
}

/** @param {Tool | ToolChange} definition */
export const subject = ({ server, tool, digest }) => `${server} ${digest} ${tool}`;

/** @param {Tool | ToolChange} definition */
const title = (definition) => [
  h("strong", {}, target(definition)),
  !definition.tool && " instructions",
];

/** @param {ToolChange} change */
function account({ previous, withdrawn, offered }) {
  if (!withdrawn) return `${previous ? "Changed" : "New"}, and hidden from agents until accepted.`;
  const isUsable = offered === "pinned" || offered === "accepted";
  const [what, effect] = isUsable
    ? ["Reverted", "Agents have the tool again, without this change."]
    : [offered ? "Changed again" : "Removed", "Nothing here waits to be accepted."];
  return [`${what} by the server `, when(withdrawn), `. ${effect}`];
}
