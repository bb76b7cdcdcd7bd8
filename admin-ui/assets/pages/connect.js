// What to give each client so that its calls go through the gateway.

/** @import { Server, Snippet, ToolSet } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { copyable, field, select } from "../parts/actions.js";
import { code, heading, link, tabs } from "../parts/layout.js";
import { region } from "../parts/states.js";

/** @type {Record<string, string>} */
const PRODUCTS = {
  "claude-code": "Claude Code",
  "claude-desktop": "Claude Desktop",
  cursor: "Cursor",
  vscode: "VS Code",
  codex: "Codex",
  gemini: "Gemini CLI",
  windsurf: "Windsurf",
  "claude-agent-sdk": "Claude Agent SDK",
  langgraph: "LangGraph",
  "openai-agents": "OpenAI Agents SDK",
  "agent-framework": "Microsoft Agent Framework",
};

export function connectPage() {
  const load = () => Promise.all([get("/clients"), endpoints()]);
  const guide = region(load, ([clients, urls]) => steps(clients.items, urls));
  return [connectHeading("/connect"), guide.element];
}

/** @param {string} current */
export function connectHeading(current) {
  return [
    heading("Connect", "Point a client at the gateway, in place of its own MCP servers."),
    tabs(
      "Connect",
      [
        ["/connect", "Settings"],
        ["/connect/preview", "What an agent sees"],
      ],
      current,
    ),
  ];
}

/**
 * What may follow `/mcp/`, each with its label.
 * @returns {Promise<[string, string][]>}
 */
export async function endpoints() {
  /** @type {[{ items: ToolSet[] }, { items: Server[] }]} */
  const [sets, servers] = await Promise.all([get("/toolsets"), get("/servers")]);
  /** @type {(label: string) => (named: { name: string }) => [string, string]} */
  const option = (label) => (named) => [named.name, `${label} ${named.name}`];
  return [
    ["", "All servers"],
    ...sets.items.map(option("The tool set")),
    ...servers.items.map(option("Only")),
  ];
}

/** @type {(clients: Snippet[], urls: [string, string][]) => Child} */
function steps(clients, urls) {
  const client = select(
    "client",
    clients.map((it) => [it.client, PRODUCTS[it.client] ?? it.client]),
  );
  const server = select("server", urls);
  const snippet = h("div");
  const show = () => {
    const load = () => get("/clients", { server: server.value });
    fill(
      snippet,
      region(load, (/** @type {{ items: Snippet[] }} */ { items }) => {
        const { place, text } = items[client.selectedIndex];
        return [h("p", "muted", "Put this in ", place, "."), copyable(text)];
      }).element,
    );
  };
  show();
  return h(
    "ol",
    "steps",
    h(
      "li",
      {},
      h("h2", {}, "Choose the client"),
      h(
        "div",
        { class: "filters", change: show },
        field("Client", client),
        field("Servers", server),
      ),
    ),
    h("li", {}, h("h2", {}, "Give it these settings"), snippet),
    h(
      "li",
      {},
      h("h2", {}, "Give it a key"),
      h(
        "p",
        "muted",
        "Make one for an agent under ",
        link("/keys", "Keys"),
        ", and set it as ",
        code("LOCKGATE_KEY"),
        " where the client runs. Its calls then appear under ",
        link("/runs", "Runs"),
        ".",
      ),
    ),
  );
}
