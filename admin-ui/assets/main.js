// Starts the console: signs the person in, and shows the page that the address names.

import { frame, restoreTheme } from "./frame.js";
import { guardAim } from "./lib/aim.js";
import { get, session, signedIn } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { isSupported } from "./lib/json.js";
import { every, follow } from "./lib/live.js";
import { resetNames } from "./lib/names.js";
import { clicked, go } from "./lib/navigation.js";
import { arrive, ssoHome } from "./lib/sso.js";
import { tick } from "./lib/words.js";
import { changedPage, signInPage } from "./pages/sign-in.js";
import { empty, failure } from "./parts/states.js";
import { route } from "./routes.js";

restoreTheme();
if (isSupported) {
  start().catch((error) =>
    fill(
      document.body,
      h(
        "main",
        "door",
        failure(error, () => location.reload()),
      ),
    ),
  );
} else {
  const advice = "It would round large numbers in a call's arguments. Update it, then reload.";
  fill(document.body, h("main", "door", empty("This browser is too old", advice)));
}

async function start() {
  guardAim();
  document.addEventListener("click", (event) => {
    const address = clicked(event);
    if (!address) return;
    event.preventDefault();
    go(address);
  });
  /** @type {import("#api").Me | undefined} */
  let me;
  for (
    let note = await arrive();
    ;
    note = "Your session has ended. Sign in to go on where you were."
  ) {
    // The address stays as it is, so a link from a notice lands on its call after this.
    const link = takeLink();
    const found = link ? null : await signedIn();
    if (found && !found.isOwn) {
      if (found.me.principal === me?.principal) return location.reload();
      fill(document.body, changedPage(found.me));
      // The page must name somebody else again if the sign-in changes once more.
      await new Promise((changed) => addEventListener("storage", changed, { once: true }));
      continue;
    }
    me = found?.me;
    if (!me) {
      const sso = await ssoHome();
      await new Promise((done) => fill(document.body, signInPage({ link, sso, note }, done)));
      me = await get("/session");
    }
    if (me) await serve(me);
  }
}

/** The token of a one-time link, which leaves the address bar at once. */
function takeLink() {
  const token = location.pathname === "/sign-in" ? location.hash.slice(1) : "";
  if (["/", "/sign-in"].includes(location.pathname)) history.replaceState(null, "", "/approvals");
  return token;
}

/**
 * Shows pages until the session ends.
 * @param {import("#api").Me} me
 */
async function serve(me) {
  resetNames(me);
  const serving = new AbortController();
  const { signal } = serving;
  const { element, show } = frame(me, signal);
  let leave = new AbortController();
  const visit = () => {
    leave.abort();
    leave = new AbortController();
    const { section, page, id } = route(location.pathname, me);
    const query = Object.fromEntries(new URLSearchParams(location.search));
    show(section, page({ me, id, query, signal: AbortSignal.any([signal, leave.signal]) }));
  };
  fill(document.body, element);
  addEventListener("popstate", visit, { signal });
  visit();
  follow(signal);
  every(1000, signal, tick);
  await new Promise((ended) => session.addEventListener("ended", ended, { signal }));
  serving.abort();
  fill(document.body);
}
