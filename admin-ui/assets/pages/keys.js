// Keys: making and revoking them.

/** @import { IssuedKey, Key } from "#api" */

import { get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, when } from "../lib/words.js";
import {
  ask,
  button,
  closeButton,
  copyable,
  dialog,
  field,
  input,
  select,
} from "../parts/actions.js";
import { aside, heading, status, table, tag } from "../parts/layout.js";
import { paged, pageOf } from "../parts/states.js";

/** @param {import("../lib/navigation.js").Visit} visit */
export function keysPage({ me }) {
  const list = paged(
    async (paging) => pageOf((await get("/keys")).items, paging),
    (/** @type {Key[]} */ keys, refresh) =>
      table(keys, {
        Name: (key) => [h("strong", {}, key.name), aside(key.user)],
        Kind: (key) => capital(key.kind),
        Roles: (key) => key.roles.map((role) => tag(role)),
        State: (key) => status(key.revoked ? "revoked" : "active"),
        Made: (key) => (key.created ? when(key.created) : h("span", "muted", "In the config file")),
        Actions:
          me.may_manage &&
          ((key) =>
            key.created &&
            !key.revoked &&
            button("Revoke", () => revoke(key, refresh), { "aria-label": `Revoke ${key.name}` })),
      }),
  );
  const make = me.may_manage && button("New key", () => create(list.refresh), { class: "primary" });
  return [
    heading(
      "Keys",
      "An agent's key calls tools. A person's key opens this console. None does both.",
      make,
    ),
    list.element,
  ];
}

/** @param {() => Promise<void>} refresh */
function create(refresh) {
  /** @param {Record<string, string>} values */
  const work = async ({ name, kind, roles, user }) => {
    /** @type {IssuedKey} */
    const key = await post("/keys", {
      name: name.trim(),
      kind,
      roles: roles.split(/[\s,]+/).filter(Boolean),
      user: user.trim() || null,
    });
    dialog(
      `The key ${key.name}`,
      h(
        "div",
        "stack",
        h("p", {}, "Copy it now. It is never shown again."),
        copyable(key.secret),
        h("div", "buttons", closeButton("Done")),
      ),
    );
    refresh();
  };
  ask(
    { title: "New key", submit: "Make key", work },
    field(
      "Name",
      input("name", { required: true }),
      "It stands in the log, and is never used again.",
    ),
    field(
      "For",
      select("kind", [
        ["agent", "An agent"],
        ["person", "A person"],
      ]),
    ),
    field(
      "Roles",
      input("roles"),
      "With commas between them. Built in for people: approver, auditor, admin. For Prometheus: metrics.",
    ),
    field(
      "User",
      input("user", { placeholder: "dev@example.com" }),
      "Optional: the person behind it, who cannot approve their own agent's calls.",
    ),
  );
}

/** @type {(key: Key, refresh: () => Promise<void>) => void} */
function revoke(key, refresh) {
  ask(
    {
      title: `Revoke ${key.name}?`,
      submit: "Revoke key",
      tone: "danger",
      work: () => post(path`/keys/${key.name}/revoke`).then(refresh),
    },
    h("p", {}, "It stops working at once, and its sessions end. This cannot be undone."),
  );
}
