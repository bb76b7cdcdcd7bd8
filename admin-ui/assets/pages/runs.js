// Runs, and the timeline of one.

/** @import { Call, Run } from "#api" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Visit } from "../lib/navigation.js" */
/** @import { Paging } from "../parts/states.js" */

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { every } from "../lib/live.js";
import { learnNames } from "../lib/names.js";
import { name, number, principalNamed, when } from "../lib/words.js";
import { field, filters, input, select } from "../parts/actions.js";
import { callLink, callTimeline } from "../parts/calls.js";
import { back, facts, heading, link, section, status, table, tag } from "../parts/layout.js";
import { empty, paged } from "../parts/states.js";
import { stopButton, stopNotices, stopped } from "../parts/stops.js";

/** @type {[string, string][]} */
const STATES = [
  ["", "Any"],
  ["live", "Active"],
  ["stopped", "Stopped"],
  ["ended", "Ended"],
];

/** @type {[string, string][]} */
const ORDERS = [
  ["", "Newest"],
  ["used", "Latest call"],
  ["denials", "Most denials"],
];

/** @param {Visit} visit */
export function runsPage({
  query: { principal: agent = "", name: named, state, label, sort },
  signal,
}) {
  const isFiltered = Boolean(agent || named || state || label || sort === "denials");
  const load = async (/** @type {Paging} */ paging) => {
    // An address stands for a principal only once the console has met that.
    if (agent.includes("@")) await learnNames(`user:${agent}`);
    const principal = principalNamed(agent.trim());
    const page = await get("/runs", { principal, name: named, state, label, sort, ...paging });
    return { ...page, hasMore: Boolean(page.next) };
  };
  const list = paged(load, (/** @type {Run[]} */ runs, _, { hasMore }) => {
    if (runs.length) return runTable(runs);
    if (hasMore) return empty("None of these runs matches", "Next looks through older ones.");
    if (isFiltered)
      return empty("No run matches", "Names must match exactly.", link("/runs", "Show all runs"));
    return empty(
      "No runs yet",
      "A run begins with an agent's first call.",
      link("/connect", "Connect a client"),
    );
  });
  every(5000, signal, list.refresh);
  return [
    heading("Runs", "Each conversation or job of an agent, and what the policy remembers of it."),
    filters(
      field("Run", input("name", { value: named })),
      field("Agent", input("principal", { value: agent })),
      field("Label", input("label", { value: label })),
      field("State", select("state", STATES, state)),
      field("Order", select("sort", ORDERS, sort)),
    ),
    list.element,
  ];
}

/** @param {Run[]} runs */
function runTable(runs) {
  return table(runs, {
    Run: (run) => link(path`/runs/${run.id}`, run.name),
    Agent: (run) => name(run.principal),
    State: (run) => (run.stops.length ? stopped(run.stops) : standing(run)),
    Labels: (run) => [...run.labels, ...run.principal_labels].map((it) => tag(it.name, "waiting")),
    "Calls run": (run) => number(run.started),
    Denied: (run) => h("span", run.denied ? "strong" : "muted", number(run.denied)),
    "Last call": (run) => when(run.last_call),
  });
}

/** @param {Visit} visit */
export function runPage({ me, id, signal }) {
  const load = async (/** @type {Paging} */ paging) => {
    const run = await get(path`/runs/${id}`, paging);
    return { ...run.calls, run };
  };
  const page = paged(
    load,
    (/** @type {Call[]} */ calls, refresh, /** @type {{ run: Run }} */ { run }) => [
      heading(run.name, null, me.may_manage && !run.ended && !run.stopped && stop(run, refresh)),
      stopNotices(run.stops, me, refresh),
      facts({
        State: standing(run),
        Agent: name(run.principal),
        Began: when(run.created),
        "Last call": when(run.last_call),
        "Calls run": number(run.started),
        Denied: number(run.denied),
      }),
      section("Labels", labels(run, calls)),
      section("Timeline", callTimeline(calls, [...run.labels, ...run.principal_labels], true)),
    ],
  );
  every(3000, signal, page.refresh);
  return [back("/runs", "Runs"), page.element];
}

/** @param {Run} run */
const standing = (run) => status(run.ended ? "ended" : run.stops.length ? "stopped" : "active");

/** @type {(run: Run, refresh: () => Promise<void>) => Child} */
function stop(run, refresh) {
  const effect = "Its calls are refused from the next one on, until somebody resumes it.";
  return stopButton("Stop run", `run:${run.id}`, effect, refresh);
}

/** @type {(run: Run, calls: Call[]) => Child} */
function labels(run, calls) {
  const all = [...run.labels, ...run.principal_labels];
  if (!all.length)
    return h(
      "p",
      "muted",
      "None. A rule can label a run, and other rules can then treat it differently.",
    );
  return table(all, {
    Label: (label) => tag(label.name, "waiting"),
    On: (label) => (run.labels.includes(label) ? "This run" : "Every run of this agent"),
    "Came from": (label) =>
      callLink(
        calls.find((call) => call.id === label.call) ?? { id: label.call, tool: "An earlier call" },
      ),
    Ends: (label) => (label.expires ? when(label.expires) : "With the run"),
  });
}
