// Who could have called a tool at some time, and who could have approved.

/** @import { Approvers, PastPrincipal, ToolAccess } from "#api" */

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { inLocalTime, ZONE } from "../lib/period.js";
import { capital, moment, name, sentence } from "../lib/words.js";
import { field, filters, input } from "../parts/actions.js";
import {
  aside,
  code,
  facts,
  heading,
  notice,
  section,
  status,
  table,
  tag,
} from "../parts/layout.js";
import { questions } from "../parts/questions.js";
import { empty, region } from "../parts/states.js";

/** @type {Record<string, string>} */
const SOURCES = {
  config: "From the config",
  store: "A stored key",
  provider: "As the provider last showed",
};

/** @param {import("../lib/navigation.js").Visit} visit */
export function accessPage({ query }) {
  const load = async () => {
    const [server, ...tool] = query.tool.trim().split("/");
    if (!tool.length) throw new Error("Write the tool as SERVER/TOOL");
    const at = inLocalTime({ to: query.at }).to;
    return get("/audit/access", { server, tool: tool.join("/"), at });
  };
  return [
    heading(
      "Who had access",
      "Who could have called a tool, and who could have approved, with roles and keys as they were.",
    ),
    questions("/audit/access"),
    filters(
      field(
        "Tool",
        input("tool", { value: query.tool, required: true, placeholder: "server/tool" }),
      ),
      field("At", input("at", { value: query.at, placeholder: "Now, or 2026-12-01 09:30" })),
    ),
    h("p", "muted", h("small", {}, `Times are those of ${ZONE}. A date stands for its start.`)),
    query.tool
      ? region(load, answer).element
      : empty("Name a tool", "Use its server's own name for it, as a policy does."),
  ];
}

/** @param {ToolAccess} access */
function answer({ at, policy, uncertain, callers, approvals, notes }) {
  const caveats = notes.map((note) => notice("waiting", sentence(note)));
  if (!policy) return [empty("The log cannot tell", `It does not know ${moment(at)}.`), caveats];
  return [
    caveats,
    facts({ At: moment(at), Policy: code(policy) }),
    section(
      "Could have called it",
      callers.length
        ? table(callers, {
            Agent: who,
            Roles: roles,
            "Its calls": ({ effects, rules, stopped }) => [
              effects.map((effect) => [status(effect), " "]),
              stopped && tag("stopped", "bad"),
              aside(effects.length > 1 && "Depending on the call, by ", rules.join(", ")),
            ],
          })
        : h("p", {}, uncertain ? "Nobody who is known to the log." : "Nobody."),
    ),
    approvals.map(approvers),
  ];
}

/** @param {Approvers} approvers */
function approvers({ rule, quorum, named, people }) {
  return section(
    `Could have approved under “${rule}”`,
    h("p", "muted", `It took ${quorum} of ${named.join(", ")}.`),
    people.length
      ? table(people, { Person: who, Roles: roles, Calls: (it) => capital(it.calls) })
      : h("p", {}, "Nobody who is known to the log."),
  );
}

/** @param {PastPrincipal} it */
const who = (it) => [
  name(it.principal),
  aside(it.user_unknown ? "Their address is erased or archived" : it.user),
];

/** @param {PastPrincipal} it */
const roles = (it) => [
  it.roles.join(", ") || "None",
  aside(SOURCES[it.source], typeof it.record === "number" && `, record ${it.record}`),
];
