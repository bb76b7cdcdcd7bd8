// People's own accounts at servers. An agent's link and an authorization server both lead here.

/** @import { Account, OwnAccount } from "#api" */
/** @import { Visit } from "../lib/navigation.js" */

import { get, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { name, when } from "../lib/words.js";
import { action, ask, button, field, input } from "../parts/actions.js";
import { aside, heading, notice, section, status, table } from "../parts/layout.js";
import { cause, empty, paged, pageOf } from "../parts/states.js";

/** @param {Visit} visit */
export function accountsPage({ me, id, query }) {
  const news = h("div", { role: "status" });
  const isCallback = id === "callback";
  const settled = isCallback ? complete(query, news) : Promise.resolve();
  /** @type {() => Promise<unknown>} */
  const refresh = () => {
    fill(news);
    return Promise.all([own.refresh(), everyones?.refresh()]);
  };
  const everyones = me.may_read_state ? all(me, settled, refresh) : null;
  const own = paged(
    async (paging) => {
      await settled;
      const { items } = await get("/accounts/mine");
      if (id && !isCallback) fill(news, invitation(items, id));
      return pageOf(items, paging);
    },
    (/** @type {OwnAccount[]} */ accounts) => {
      const hint = 'One does when it has a user_key, or its oauth.grant is "user".';
      if (!accounts.length) return empty("No server takes accounts", hint);
      return table(accounts, {
        Server: (it) => h("strong", {}, it.server),
        State: state,
        Scopes: (it) => it.scopes.join(" "),
        Actions: (it) =>
          h(
            "div",
            "buttons",
            it.usable && (it.takes_key ? enterKey(it, refresh) : connect(it)),
            it.connected && disconnect(it, refresh),
          ),
      });
    },
  );
  const lead = "Your agents reach these servers as you. They never see your tokens or keys.";
  return [
    heading("Accounts", lead),
    news,
    !me.user &&
      notice("waiting", "To connect an account, sign in as the user whom your agents' keys name."),
    own.element,
    everyones && section("Everyone's", everyones.element),
  ];
}

/** @type {(me: Visit["me"], settled: Promise<void>, refresh: () => unknown) => ReturnType<typeof paged>} */
function all(me, settled, refresh) {
  return paged(
    (paging) => settled.then(() => get("/accounts", paging)),
    (/** @type {Account[]} */ accounts) => {
      if (!accounts.length) return h("p", "muted", "Nobody has connected an account.");
      return table(accounts, {
        Person: (it) => name(it.person),
        Server: (it) => it.server,
        State: state,
        Actions: me.may_manage && ((it) => disconnect(it, refresh)),
      });
    },
  );
}

/**
 * Hands in what the authorization server sent back. Its code leaves the address bar at once.
 * @type {(query: Visit["query"], news: HTMLElement) => Promise<void>}
 */
async function complete(query, news) {
  history.replaceState(null, "", "/accounts");
  try {
    const { server } = await post("/accounts/callback", query);
    fill(news, notice("good", `${server} is connected. Your agent can try again now.`));
  } catch (error) {
    fill(news, notice("bad", ["Nothing was connected. ", cause(error)]));
  }
}

/** @type {(accounts: Account[], id: string) => HTMLElement} */
function invitation(accounts, id) {
  const account = accounts.find((it) => it.id === id);
  if (!account)
    return notice("bad", "This link is not for you. Only the user whose agent got it can use it.");
  const { server, wanted } = account;
  const need = wanted.length
    ? `more access to ${server}: ${wanted.join(" ")}`
    : `your account at ${server}`;
  return notice("waiting", `Your agent needs ${need}.`);
}

/** @param {Account} account */
function state({ connected, usable, wanted }) {
  const why = "Its key names no user, so no agent can use it.";
  if (!usable) return [status("none", "Not usable"), aside(why)];
  if (!connected) return status("none", "Not connected");
  const word = wanted.length ? status("pending", "Needs more access") : status("up", "Connected");
  return [word, aside(when(connected))];
}

/** @param {Account} account */
function connect({ id, server, connected }) {
  const begin = async () => location.assign((await post(path`/accounts/${id}/connect`)).url);
  return action(connected ? "Connect again" : `Connect ${server}`, begin, {
    class: connected ? "" : "primary",
  });
}

/** @type {(account: Account, refresh: () => void) => HTMLElement} */
function enterKey({ id, server, connected }, refresh) {
  const open = () =>
    ask(
      {
        title: `Your API key for ${server}`,
        submit: "Save key",
        work: (values) => post(path`/accounts/${id}/key`, values).then(refresh),
      },
      field(
        "API key",
        input("key", { type: "password", required: true }),
        "It is never shown again: not to you, your agents or an admin.",
      ),
    );
  return button(`${connected ? "Replace" : "Enter"} key for ${server}`, open, {
    class: connected ? "" : "primary",
  });
}

/** @type {(account: Account, refresh: () => void) => HTMLElement} */
function disconnect({ id }, refresh) {
  return action("Disconnect", () => post(path`/accounts/${id}/disconnect`).finally(refresh));
}
