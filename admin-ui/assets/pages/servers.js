// The servers: how they are doing, and their tools.

/** @import { Server, Tool } from "#api" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Visit } from "../lib/navigation.js" */
/** @import { Buttons } from "./changes.js" */

import { get, Problem, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { every } from "../lib/live.js";
import { count, number, when } from "../lib/words.js";
import { action, ask, button } from "../parts/actions.js";
import {
  aside,
  back,
  facts,
  heading,
  link,
  notice,
  section,
  status,
  table,
  tag,
} from "../parts/layout.js";
import { empty, region } from "../parts/states.js";
import { stopButton, stopNotices, stopped } from "../parts/stops.js";
import { outline } from "../parts/values.js";
import { changeList, flagNotice, reviewing, subject } from "./changes.js";

const REFRESH_MS = 3000;
/** How often an open page has the servers asked for their tools, besides reading what is known. */
const ASK_MS = 15_000;

/** @type {Record<string, string>} */
const PINS = {
  pinned: "Pinned",
  accepted: "Accepted",
  pending: "Hidden until accepted",
  rejected: "Rejected",
};

/** @type {Record<string, string>} */
const ADVICE = {
  pinned: "Accepting it lets the policy believe its annotations. Rejecting it hides it.",
  accepted: "Rejecting it hides it from agents, even if the server goes back to it.",
  rejected: "Agents can neither see nor call it until somebody accepts it.",
};

/** @param {Server} server */
export const health = ({ state }) =>
  state === "unknown" ? status("idle", "Not used yet") : status(state);

/** @param {Visit} visit */
export function serversPage({ me, signal }) {
  const list = region(
    () => get("/servers"),
    (/** @type {{ items: Server[] }} */ { items }) => {
      if (!items.length) return empty("No servers", "Add one under [servers] in lockgate.toml.");
      return table(items, {
        Server: ({ name, warnings }) => [
          link(path`/servers/${name}`, name),
          aside(warnings.length > 0 && count(warnings.length, "warning")),
        ],
        State: (server) => [
          server.stops.length > 0 && stopped(server.stops),
          health(server),
          aside(server.since && when(server.since)),
        ],
        Revision: (server) => server.revision && h("span", "unbroken", server.revision),
        Sessions: (server) => number(server.sessions),
        "Last error": (server) => h("span", "muted", lastError(server) || "None"),
      });
    },
  );
  const { buttons, news } = reviewing(me, () => changes.refresh());
  const refresh = asking();
  /** @type {ReturnType<typeof region>} */
  const changes = region(
    () => get("/tools/diff", { refresh: refresh() }),
    ({ items }) => changeList(items, buttons),
  );
  every(REFRESH_MS, signal, () => [list.refresh(), changes.refresh()]);
  return [
    heading("Servers", "The MCP servers behind the gateway, and their tools."),
    list.element,
    section("Changes to review", changes.element),
    news,
  ];
}

/** @param {Visit} visit */
export function serverPage({ me, id, signal }) {
  /** @returns {Promise<Server>} */
  const find = async () => {
    const server = (await get("/servers")).items.find((/** @type {Server} */ it) => it.name === id);
    if (!server) throw new Problem(404, "there is no server of that name");
    return server;
  };
  const head = region(
    () => find().then((server) => ({ server, error: lastError(server) !== false })),
    ({ server }, refresh) => [
      heading(id, null, me.may_manage && controls(server, refresh)),
      stopNotices(server.stops, me, refresh),
      server.warnings.map((it) => notice("waiting", it)),
      condition(server, refresh),
    ],
  );
  const { buttons, news } = reviewing(me, () => tools.refresh());
  const refresh = asking();
  /** @type {ReturnType<typeof region>} */
  const tools = region(
    async () => ({
      all: await get("/tools", { server: id, refresh: refresh() }),
      changes: await get("/tools/diff", { server: id, refresh: "false" }),
    }),
    ({ all, changes }) => [
      section("Changes to review", changeList(changes.items, buttons)),
      section("Tools", catalog(all.items, buttons)),
    ],
  );
  every(REFRESH_MS, signal, () => [head.refresh(), tools.refresh()]);
  return [back("/servers", "Servers"), head.element, tools.element, news];
}

/** Gives the `refresh` of each request: true at first, and then now and then. */
function asking() {
  let due = 0;
  return () => {
    if (performance.now() < due) return "false";
    due = performance.now() + ASK_MS;
    return "true";
  };
}

/** @param {Server} server */
const dismissal = (server) => `lockgate.error.${server.name}`;

/**
 * An error that is over can be dismissed, in this browser.
 * @type {(server: Server) => Child}
 */
function lastError(server) {
  const { state, last_error: error, last_error_time: time } = server;
  const isDismissed = state !== "down" && localStorage.getItem(dismissal(server)) === time;
  if (!error || !time || isDismissed) return false;
  return [error, aside(when(time), state === "up" && ". It is up now.")];
}

/** @type {(server: Server, refresh: () => Promise<void>) => Child} */
function condition(server, refresh) {
  const error = lastError(server);
  const isDown = server.state === "down";
  const dismiss = () => {
    localStorage.setItem(dismissal(server), server.last_error_time ?? "");
    return refresh();
  };
  return [
    facts({
      Health: health(server),
      Since: server.since && when(server.since),
      Revision: server.revision,
      Sessions: number(server.sessions),
    }),
    error &&
      notice(
        isDown ? "bad" : "",
        [h("strong", {}, "Last error: "), error],
        !isDown && action("Dismiss", dismiss, { "aria-label": "Dismiss the error" }),
      ),
    server.stderr.length > 0 && section("Standard error", h("pre", {}, server.stderr.join("\n"))),
  ];
}

/** @type {(server: Server, refresh: () => unknown) => Child} */
function controls({ name, stops }, refresh) {
  const target = `server:${name}`;
  const work = () => post(path`/servers/${name}/restart`, {}).then(refresh);
  const warning = h("p", {}, "Everybody's sessions with it end, with whatever they hold.");
  const restart = () => ask({ title: `Restart ${name}?`, submit: "Restart it", work }, warning);
  const effect = "Every call to it is refused from the next one on, until somebody resumes it.";
  return [
    button("Restart", restart, { "data-about": target }),
    stops.every((it) => it.target !== target) && stopButton("Stop calls", target, effect, refresh),
  ];
}

/** @type {(tools: Tool[], buttons: Buttons) => Child} */
function catalog(tools, buttons) {
  const offered = new Set(tools.filter((it) => !it.withdrawn).map((it) => it.tool));
  // A server can go back to an earlier definition, so those can be rejected too.
  const shown = tools.filter((it) => !it.dismissed && !(it.withdrawn && it.state === "pending"));
  if (!shown.length)
    return empty(
      "No tool is on offer",
      "They appear once the server has answered. Check its health above.",
    );
  return h(
    "div",
    "rows",
    shown.map((tool) => entry(tool, offered.has(tool.tool), buttons)),
  );
}

/** @type {(tool: Tool, isOffered: boolean, buttons: Buttons) => Child} */
function entry(tool, isOffered, buttons) {
  const { state, withdrawn } = tool;
  /** @type {any} */
  const definition = tool.definition;
  const description = tool.tool ? definition?.description : "What the server tells every model.";
  const gone = isOffered ? "Replaced" : "Removed";
  const advice = withdrawn
    ? [`${gone} by the server `, when(withdrawn), `. If it comes back, it is ${state} again.`]
    : ADVICE[state];
  const words = buttons(
    tool,
    withdrawn ? "dismiss" : state !== "accepted" && "accept",
    state === "accepted" && "undo",
    state !== "rejected" && "reject",
  );
  return h(
    "details",
    { "data-about": subject(tool) },
    h(
      "summary",
      {},
      h(
        "span",
        "what",
        h("strong", {}, tool.tool || "Instructions"),
        Boolean(tool.flags?.length) && tag("flagged"),
        definition?.annotations?.readOnlyHint === true && tag("says read-only"),
        h("span", "gist", typeof description === "string" && description),
      ),
      withdrawn ? status("gone", gone) : status(state, PINS[state]),
    ),
    tool.flags?.map(flagNotice),
    h("div", "box", outline(definition)),
    state !== "pending" && h("div", "line", h("p", "muted", advice), words),
  );
}
