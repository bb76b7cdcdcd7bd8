// Long calls: those that a client polls or a server runs as a task, and plain ones.

/** @import { Call } from "#api" */

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { every } from "../lib/live.js";
import { duration, name, when } from "../lib/words.js";
import { afterCancelling, callLink, cancelButton, stateOf } from "../parts/calls.js";
import { aside, heading, link, table, tabs } from "../parts/layout.js";
import { empty, paged } from "../parts/states.js";
import { gist } from "../parts/values.js";

const UNFINISHED = ["held", "approved", "started"];

/** @param {import("../lib/navigation.js").Visit} visit */
export function tasksPage({ me, query: { state }, signal }) {
  const list = paged(
    (paging) => get("/tasks", { state, ...paging }),
    (/** @type {Call[]} */ tasks, refresh) => {
      if (!tasks.length) {
        return empty(
          "No tasks here",
          "A call is here while it runs. It stays if it took five seconds or more, was cancelled, or was run as a task.",
          link("/runs", "See all calls by run"),
        );
      }
      return table(tasks, {
        Tool: (task) => [callLink(task), gist(task.arguments)],
        Agent: (task) => [name(task.principal), aside(link(path`/runs/${task.run_id}`, task.run))],
        Progress: progress,
        Began: (task) => when(task.created),
        Took: (task) => !UNFINISHED.includes(task.state) && h("span", "unbroken", took(task)),
        Actions: me.may_manage && ((task) => cancelButton(task, refresh)),
      });
    },
  );
  every(2000, signal, list.refresh);
  return [
    heading("Tasks", "Calls that run now or took long, whether or not their agent waits for them."),
    tabs(
      "State",
      [
        ["/tasks", "All"],
        ["/tasks?state=started", "Running"],
        ["/tasks?state=held", "Waiting"],
      ],
      state ? `/tasks?state=${state}` : "/tasks",
    ),
    list.element,
  ];
}

/** @param {Call} task */
function progress(task) {
  const decide = task.state === "held" && link(path`/approvals/${task.id}`, "Open its approval");
  return [stateOf(task), aside(afterCancelling(task) ?? task.message ?? decide)];
}

/** With any wait for approval. */
const took = (/** @type {Call} */ { created, updated }) =>
  duration((Date.parse(updated) - Date.parse(created)) / 1000);
