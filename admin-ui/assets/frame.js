// What surrounds every page: the menu, who is signed in, and whether the gateway is there.

/** @import { Child } from "./lib/dom.js" */

import { get, signOut } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { every, live } from "./lib/live.js";
import { name } from "./lib/words.js";
import { action } from "./parts/actions.js";
import { brand, icon } from "./parts/icons.js";
import { bell } from "./parts/notifications.js";
import { unsettled } from "./parts/unknown.js";
import { sectionsOf } from "./routes.js";

const THEME = "lockgate.theme";
/** The menu counts no further than this. */
const MANY = 99;
const RECOUNT_MS = 15_000;

/**
 * @param {import("#api").Me} me
 * @param {AbortSignal} signal
 */
export function frame(me, signal) {
  const main = h("main", { id: "page", tabindex: -1 });
  const counter = h("span", "counter");
  const links = new Map(
    sectionsOf(me).map(({ title, pages }) => [
      title,
      h("a", { href: Object.keys(pages)[0] }, icon(title), title, title === "Inbox" && counter),
    ]),
  );
  if (me.may_read_audit) links.get("Audit")?.append(unknownCounter(signal));
  const offline = h("p", { class: "offline", role: "status" });
  const skip = h(
    "button",
    { class: "skip", type: "button", click: () => main.focus() },
    "Skip to the page",
  );
  const menu = h("nav", { "aria-label": "Sections" }, [...links.values()]);
  const element = h(
    "div",
    "frame",
    h("header", "side", skip, brand(), menu, account(me, signal), offline),
    main,
  );

  let [current, waiting] = ["", ""];
  const entitle = () => {
    document.title = `${waiting && `(${waiting}) `}${current} · Lockgate`;
  };
  const recount = async () => {
    const held = await get("/approvals", { state: "held", limit: MANY }).catch(() => null);
    if (!held) return;
    waiting = `${held.items.length || ""}${held.next ? "+" : ""}`;
    fill(counter, waiting);
    entitle();
  };
  live.addEventListener("approvals", recount, { signal });
  live.addEventListener("online", () => fill(offline), { signal });
  live.addEventListener(
    "offline",
    () =>
      fill(offline, "The gateway is not answering, so this page may be out of date. Reconnecting…"),
    { signal },
  );

  /** @type {(section: string, page: Child) => void} */
  const show = (section, page) => {
    for (const [title, link] of links) link.ariaCurrent = title === section ? "page" : null;
    fill(main, page);
    if (current) main.focus({ preventScroll: true });
    current = section;
    entitle();
    menu.scrollTo((links.get(section)?.offsetLeft ?? 0) - menu.clientWidth / 3, 0);
    scrollTo(0, 0);
  };
  return { element, show };
}

/**
 * Calls of unknown outcome need somebody, who may never open the page that lists them.
 * @param {AbortSignal} signal
 */
function unknownCounter(signal) {
  const counter = h("span", "counter");
  const recount = async () => {
    const calls = await unsettled().catch(() => null);
    if (!calls) return;
    const many = `${calls.items.length || ""}${calls.next ? "+" : ""}`;
    fill(counter, many && [many, h("span", "unseen", " of unknown outcome")]);
  };
  for (const event of ["online", "settled"]) live.addEventListener(event, recount, { signal });
  every(RECOUNT_MS, signal, recount);
  return counter;
}

export function restoreTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
}

/** Choosing the system's own theme goes back to following the system. */
function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  localStorage.setItem(THEME, localStorage.getItem(THEME) === other ? "" : other);
  restoreTheme();
}

/** @type {(me: import("#api").Me, signal: AbortSignal) => Child} */
function account(me, signal) {
  const leave = async () => {
    await signOut();
    location.assign("/");
  };
  /** @param {string} label */
  const tool = (label) => ({ class: "quiet", type: "button", "aria-label": label, title: label });
  return h(
    "div",
    "account",
    h("p", {}, h("strong", {}, me.user ?? name(me.principal)), h("small", {}, me.roles.join(", "))),
    bell(me, signal),
    h("button", { ...tool("Switch between light and dark"), click: switchTheme }, icon("Theme")),
    action(icon("Leave"), leave, tool("Sign out")),
  );
}
