// What an agent is given when it connects, and how much of its context that takes.

/** @import { Preview, PreviewedTool, Principal } from "#api" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Visit } from "../lib/navigation.js" */

import { get, path, search } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, name, number } from "../lib/words.js";
import { field, select } from "../parts/actions.js";
import { code, facts, link, notice, section } from "../parts/layout.js";
import { empty, paged, pageOf, region } from "../parts/states.js";
import { outline } from "../parts/values.js";
import { connectHeading, endpoints } from "./connect.js";

/** @type {Record<string, string>} */
const CAUSES = {
  personal: "gives each caller a list of their own, which is not shown to anybody else.",
  not_started: "has not listed its tools yet, and this page starts no command.",
  unavailable: "did not answer.",
};

/** @param {Visit} visit */
export function previewPage({ query }) {
  const load = () => Promise.all([get("/principals"), endpoints()]);
  const page = region(load, ([principals, urls]) => chooser(principals.items, urls, query));
  return [connectHeading("/connect/preview"), page.element];
}

/** @type {(principals: Principal[], urls: [string, string][], query: Visit["query"]) => Child} */
function chooser(principals, urls, query) {
  /** @type {[string, string][]} */
  const agents = principals.filter(({ kind }) => kind === "agent").map((it) => [it.id, label(it)]);
  if (!agents.length)
    return empty("There is no agent yet", "Make a key for one under ", link("/keys", "Keys"), ".");

  const agent = select("principal", agents, query.principal);
  const at = select("at", urls, query.at);
  const result = h("div");
  const show = () => {
    const wanted = { principal: agent.value, at: at.value };
    history.replaceState(null, "", location.pathname + search(wanted));
    fill(result, region(() => get("/preview", wanted), account).element);
  };
  show();
  return [
    h("div", { class: "filters", change: show }, field("Agent", agent), field("Servers", at)),
    result,
  ];
}

/** @param {Principal} principal */
function label({ id, user }) {
  if (!user) return name(id);
  return `${user} (${id.startsWith("user:") ? "signed in" : name(id)})`;
}

/** @param {Preview} preview */
function account({ url, instructions, instruction_tokens, tools, tokens, missing }) {
  const largestFirst = tools.toSorted((a, b) => b.tokens - a.tokens);
  const list = paged(
    async (paging) => pageOf(largestFirst, paging),
    (shown) => h("div", "rows", shown.map(tool)),
  );
  return [
    facts({ URL: code(url), Tools: number(tools.length), Size: about(tokens) }),
    missing.map(({ server, cause }) =>
      notice("waiting", [
        "Not counted: ",
        link(path`/servers/${server}`, server),
        " ",
        CAUSES[cause],
      ]),
    ),
    instructions &&
      section(
        "Instructions",
        h("div", "rows", row(null, instructions, instruction_tokens, h("pre", {}, instructions))),
      ),
    section(
      "Tools, the largest first",
      tools.length ? list.element : empty("No tools", "None is listed to this agent here."),
    ),
  ];
}

/** @param {PreviewedTool} tool */
function tool({ name, definition, tokens }) {
  const { description } = /** @type {{ description?: unknown }} */ (definition);
  const text = typeof description === "string" ? description : "";
  return row(name, text, tokens, h("div", "box", outline(definition)));
}

/** @type {(title: string | null, text: string, tokens: number, whole: Child) => Child} */
function row(title, text, tokens, whole) {
  return h(
    "details",
    {},
    h(
      "summary",
      {},
      h("span", "what", title && h("strong", {}, title), h("span", "gist", text)),
      h("span", "muted", about(tokens)),
    ),
    whole,
  );
}

/**
 * An estimate is good to two digits.
 * @param {number} tokens
 */
const about = (tokens) => `about ${count(Number(tokens.toPrecision(2)), "token")}`;
