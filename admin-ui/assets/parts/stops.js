// Stops, as every page that they bear on shows them.

/** @import { Me, RunName, Stop } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { name, when } from "../lib/words.js";
import { action, ask, button, field, input } from "./actions.js";
import { aside, link, notice, status } from "./layout.js";

/** @param {RunName} run */
export const runLink = (run) => [
  link(path`/runs/${run.id}`, run.name),
  " of ",
  name(run.principal),
];

/** @type {(stops: Stop[], me: Me, refresh: () => unknown) => Child} */
export function stopNotices(stops, me, refresh) {
  return stops.map((stop) => {
    const { target, actor, time, reason, lost } = stop;
    const lift = () => post(path`/stops/${target}/lift`).finally(refresh);
    const text = [
      h("strong", {}, subject(stop)),
      [" was stopped by ", name(actor), " ", when(time), ". ", lost],
      reason && aside("Reason: ", reason),
    ];
    const resume = me.may_manage && action("Resume", lift);
    return h("div", { "data-about": `${target} ${time}` }, notice("bad", text, resume));
  });
}

/** For a row of a list. */
export const stopped = (/** @type {Stop[]} */ stops) => [
  status("stopped"),
  stops.map((stop) => aside(scope(stop), stop.reason ?? `by ${name(stop.actor)}`)),
];

/** @type {(label: string, target: string, effect: string, refresh: () => unknown) => Child} */
export function stopButton(label, target, effect, refresh) {
  /** @param {Record<string, string>} values */
  const work = ({ reason }) =>
    post("/stops", { target, reason: reason.trim() || null }).finally(refresh);
  const confirm = () =>
    ask(
      { title: `${label}?`, submit: label, tone: "danger", work },
      h("p", {}, effect),
      field("Reason", input("reason"), "Optional. It is shown with the stop, and kept in the log."),
    );
  return button(label, confirm, { class: "refuse", "data-about": target });
}

/** @param {Stop} stop */
function subject({ target, run }) {
  const [, kind, named] = /^(principal|server):(.*)/s.exec(target) ?? [];
  if (kind === "principal") return `The agent ${name(named)}`;
  if (kind === "server") return ["The server ", link(path`/servers/${named}`, named)];
  if (run) return ["The run ", runLink(run)];
  return target.startsWith("run:") ? "An archived run" : "Everything";
}

/** Says so where a stop is wider than the row. */
function scope(/** @type {Stop} */ { target }) {
  if (target.startsWith("principal:")) return "With its agent: ";
  return !target.includes(":") && "With everything: ";
}
