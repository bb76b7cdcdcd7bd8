// Calls, as several pages show them.

/** @import { Call, Earlier, Label } from "#api" */
/** @import { Child } from "../lib/dom.js" */

import { path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { target, when } from "../lib/words.js";
import { ask, button } from "./actions.js";
import { link, status, tag, timeline } from "./layout.js";
import { gist } from "./values.js";

/** @param {{ id: string, server?: string, tool?: string }} call */
export const callLink = (call) => link(path`/calls/${call.id}`, target(call));

/** @param {{ state: string, cancellation?: string | null }} call */
export function stateOf({ state, cancellation }) {
  if (cancellation === "untold") return status("unknown", "May still be running");
  return status(state, { started: "Running", held: "Waiting" }[state]);
}

/** What a cancelled call's server knows. */
export const afterCancelling = (/** @type {Pick<Call, "cancellation">} */ { cancellation }) =>
  cancellation &&
  {
    unsent: "It never reached its server.",
    told: "Its server was told to stop.",
    untold: "It was given up here, but its server could not be told to stop.",
  }[cancellation];

/**
 * Calls of one run, each with the labels that it earned.
 * @type {(calls: (Call | Earlier)[], labels: Label[], isLinked: boolean) => Child}
 */
export function callTimeline(calls, labels, isLinked) {
  return timeline(
    calls.map((call) => [
      h(
        "div",
        "what",
        h("span", "strong", isLinked ? callLink(call) : target(call)),
        labels
          .filter((label) => label.call === call.id)
          .map((label) => tag(`set ${label.name}`, "waiting")),
        gist(call.arguments),
      ),
      stateOf(call),
      when(call.created),
    ]),
  );
}

/** @type {(call: Call, refresh: () => Promise<void>) => Child} */
export function cancelButton(call, refresh) {
  if (!["held", "approved", "started"].includes(call.state)) return null;
  const work = () => post(path`/tasks/${call.id}/cancel`).then(refresh);
  const effect =
    call.state === "started"
      ? "Its server is asked to stop. What it has done so far is not undone."
      : "It is withdrawn, and will not run.";
  return button("Cancel call", () =>
    ask(
      { title: "Cancel this call?", submit: "Cancel call", tone: "danger", work },
      h("p", {}, h("strong", {}, target(call)), ". ", effect),
    ),
  );
}
