// People: all that one person has, and ending it at once.

/** @import { Call, User, UserDetail } from "#api" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Visit } from "../lib/navigation.js" */

import { get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, count, introduce, name, target, when } from "../lib/words.js";
import { ask, button, field, filters, input } from "../parts/actions.js";
import { keyTable } from "../parts/keys.js";
import { aside, back, facts, heading, link, section, status, table, tag } from "../parts/layout.js";
import { empty, paged, pageOf, region } from "../parts/states.js";
import { gist } from "../parts/values.js";

const LEAD = "Everybody whom a key, a certificate or the identity provider names.";

export function peoplePage() {
  const sought = new URLSearchParams(location.search).get("user") ?? "";
  const list = paged(
    async (paging) => {
      /** @type {User[]} */
      const all = (await get("/people")).items;
      return pageOf(
        all.filter((it) => it.user.includes(sought.trim().toLowerCase())),
        paging,
      );
    },
    (people) => {
      if (!people.length)
        return empty("Nobody is found", "People appear once they sign in, or a key names them.");
      return table(people, {
        User: (it) => link(path`/people/user:${it.user}`, it.user),
        State: state,
        Principals: (it) => count(it.principals.length, "principal"),
      });
    },
  );
  return [
    heading("People", LEAD),
    filters(field("Address", input("user", { value: sought }))),
    list.element,
  ];
}

/** @param {Visit} visit */
export function personPage({ id, me }) {
  /** @type {(person: UserDetail, refresh: () => Promise<void>) => Child} */
  const draw = (person, refresh) => {
    for (const principal of person.principals) introduce(principal, person.user);
    const change = person.disabled
      ? button("Enable", () => enable(person, refresh))
      : button("Disable", () => disable(person, refresh), { class: "danger" });
    return [
      heading(person.user, null, me.may_manage && change),
      facts({
        State: state(person),
        "Signed-in clients": person.signed_in_clients,
        "Console sessions": person.console_sessions,
        "Legacy clients' sessions": person.client_sessions,
      }),
      holdings(person),
    ];
  };
  return [back("/people", "People"), region(() => get(path`/people/${id}`), draw).element];
}

/** @param {User} person */
function state({ disabled, disabled_by }) {
  if (!disabled) return status("active");
  return [status("disabled"), aside(when(disabled), ` by ${name(disabled_by ?? "")}`)];
}

/** @param {UserDetail} person */
function holdings({ keys, identities, held_calls, votes, grants, accounts }) {
  /** @type {(title: string, items: unknown[], draw: () => Child) => Child} */
  const part = (title, items, draw) =>
    section(title, items.length ? draw() : h("p", "muted", "None."));
  /** @param {string[]} ids */
  const calls = (ids) =>
    paged(
      async (paging) => {
        const { items, next } = pageOf(ids, paging);
        return { items: await Promise.all(items.map((id) => get(path`/calls/${id}`))), next };
      },
      (/** @type {Call[]} */ found) =>
        table(found, {
          Call: (it) => [link(path`/approvals/${it.id}`, target(it)), gist(it.arguments)],
          Agent: (it) => [name(it.principal), aside(it.run)],
          Made: (it) => when(it.created),
        }),
    ).element;
  return [
    part("Keys", keys, () => keyTable(keys, false)),
    part("Sign-ins and certificates", identities, () =>
      table(identities, {
        Principal: (it) => it.id,
        Kind: (it) => capital(it.kind),
        Roles: (it) => it.roles.map((role) => tag(role)),
      }),
    ),
    part("Held calls", held_calls, () => calls(held_calls)),
    part("Pending votes", votes, () => calls(votes)),
    part("Grants", grants, () =>
      table(grants, {
        Tool: (it) => h("strong", {}, target(it)),
        For: (it) => name(it.principal),
        "Given by": (it) => name(it.actor),
        Ends: (it) => (it.expires ? when(it.expires) : "With its run"),
      }),
    ),
    part("Accounts", accounts, () =>
      table(accounts, {
        Server: (it) => it.server,
        Connected: (it) => it.connected && when(it.connected),
      }),
    ),
  ];
}

/** @type {(person: UserDetail, refresh: () => Promise<void>) => void} */
function disable({ user }, refresh) {
  /** @param {Record<string, string>} values */
  const work = ({ reason }) =>
    post(path`/people/user:${user}/disable`, { reason: reason.trim() || null }).then(refresh);
  ask(
    { title: `Disable ${user}?`, submit: "Disable them", tone: "danger", work },
    h(
      "p",
      {},
      "All of their keys, tokens, sessions, held calls, votes, grants and accounts end at once, and they cannot sign in. Enabling them brings none of that back.",
    ),
    field("Reason", input("reason"), "Optional, for the log."),
  );
}

/** @type {(person: UserDetail, refresh: () => Promise<void>) => void} */
function enable({ user }, refresh) {
  const work = () => post(path`/people/user:${user}/enable`).then(refresh);
  ask(
    { title: `Enable ${user}?`, submit: "Enable them", work },
    h("p", {}, "They can sign in and be given keys again. Nothing that was ended comes back."),
  );
}
