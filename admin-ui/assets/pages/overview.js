// How the gateway is doing: traffic over time, servers and budgets.

/** @import { Server, Statistics } from "#api" */

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { every } from "../lib/live.js";
import { count, milliseconds, number } from "../lib/words.js";
import { budgetList } from "../parts/budgets.js";
import { chart } from "../parts/charts.js";
import { heading, link, notice, section, status, tabs } from "../parts/layout.js";
import { empty, region } from "../parts/states.js";
import { stopNotices } from "../parts/stops.js";
import { unknownNotice } from "../parts/unknown.js";
import { witnessAlarms } from "../parts/witnesses.js";
import { hiddenNotice } from "./changes.js";
import { unmatchedNotice } from "./policy.js";
import { health } from "./servers.js";

/** @param {import("../lib/navigation.js").Visit} visit */
export function overviewPage({ me, query: { period = "hour" }, signal }) {
  const traffic = region(() => get("/statistics", { period }), charts);
  const servers = region(
    () => get("/servers"),
    ({ items }) => serverList(items),
  );
  const budgets = region(
    () => get("/policy/budgets"),
    ({ items }) => budgetList(items),
  );
  const stops = region(
    () => get("/stops"),
    ({ items }, refresh) => stopNotices(items, me, refresh),
  );
  const unmatched = region(() => get("/policy"), unmatchedNotice);
  const hidden = region(() => get("/tools/diff", { refresh: "false" }), hiddenNotice);
  const unknown = unknownNotice();
  const alarms = witnessAlarms();
  const regions = [alarms, unknown, traffic, servers, budgets, stops, hidden];
  every(5000, signal, () => regions.map((it) => it.refresh()));
  const periods = tabs(
    "Period",
    [
      ["?period=hour", "Hour"],
      ["?period=day", "Day"],
      ["?period=week", "Week"],
      ["?period=month", "30 days"],
    ].map(([query, text]) => [`/overview${query}`, text]),
    `/overview?period=${period}`,
  );
  return [
    heading("Overview", "What agents have been doing, and how the servers are."),
    alarms.element,
    stops.element,
    unknown.element,
    unmatched.element,
    hidden.element,
    periods,
    traffic.element,
    h("div", "pair", section("Servers", servers.element), section("Budgets", budgets.element)),
  ];
}

/** @param {Statistics} statistics */
function charts({ total, steps, behind }) {
  const calls = total.allowed + total.held + total.denied;
  const took = (/** @type {number | null | undefined} */ it) =>
    typeof it === "number" ? milliseconds(it) : "–";
  return [
    behind &&
      notice(
        "waiting",
        "Part of the log is still being added up. These figures will catch up by themselves.",
      ),
    !calls &&
      notice("", [
        "No call came in this period. Choose a longer one, or ",
        link("/connect", "connect a client"),
        ".",
      ]),
    h(
      "div",
      "charts",
      chart(
        {
          title: "Calls",
          figure: number(calls),
          note: total.failed ? `of which ${number(total.failed)} failed` : "",
          format: number,
          series: [
            { name: "Allowed", tone: "busy", of: (it) => it.allowed },
            { name: "Held", tone: "waiting", of: (it) => it.held },
            { name: "Denied", tone: "bad", of: (it) => it.denied },
          ],
        },
        steps,
      ),
      chart(
        {
          title: "Denials",
          figure: number(total.denied),
          note: `of ${count(calls, "call")}`,
          format: number,
          series: [{ name: "Denied", tone: "bad", of: (it) => it.denied }],
        },
        steps,
      ),
      chart(
        {
          title: "Latency",
          figure: took(total.p50_ms),
          note: `median, and ${took(total.p95_ms)} at p95`,
          format: milliseconds,
          overlap: true,
          series: [
            { name: "p95", tone: "faint", of: (it) => it.p95_ms },
            { name: "Median", tone: "busy", of: (it) => it.p50_ms },
          ],
        },
        steps,
      ),
      chart(
        {
          title: "Waiting for approval",
          figure: number(total.waiting),
          note: "now",
          format: number,
          series: [{ name: "Waiting", tone: "waiting", of: (it) => it.waiting }],
        },
        steps,
      ),
    ),
  ];
}

/** @param {Server[]} servers */
function serverList(servers) {
  if (!servers.length)
    return empty("No servers", "Add one to lockgate.toml, and restart the gateway.");
  return h(
    "ul",
    "rows",
    servers.map((server) =>
      h(
        "li",
        "line",
        link(path`/servers/${server.name}`, server.name),
        server.stops.length ? status("stopped") : health(server),
      ),
    ),
  );
}
