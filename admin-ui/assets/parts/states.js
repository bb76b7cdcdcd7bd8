// A part of a page that comes from the API: loading, failed, empty or there.

/** @import { Child, Children } from "../lib/dom.js" */
/** @import { Page } from "../lib/api.js" */

import { subjectOf } from "../lib/aim.js";
import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { learnNames } from "../lib/names.js";
import { sentence } from "../lib/words.js";

/** @typedef {{ cursor: string | undefined, limit: number }} Paging */

/**
 * Loads something and draws it. `refresh` does so again, and leaves the page alone if nothing has
 * changed. Loads never overlap, so an old answer cannot replace a newer one.
 * @template T
 * @param {() => Promise<T>} load
 * @param {(value: T, refresh: () => Promise<void>) => Child} draw
 */
export function region(load, draw) {
  const element = h("div", "region", h("p", { class: "loading", role: "status" }, "Loading…"));
  let shown = "";
  let running = Promise.resolve();
  let isQueued = false;

  const reload = async () => {
    isQueued = false;
    try {
      const value = await load();
      const text = JSON.stringify(value);
      if (text === shown) return;
      await learnNames(text);
      const redraw = () => fill(element, draw(value, refresh));
      keepingFocus(element, () => keepingOpen(element, redraw));
      shown = text;
    } catch (error) {
      // The frame says when the gateway is away, and what was last seen is still of use.
      if (shown && error instanceof Problem && error.status === 0) return;
      shown = "";
      fill(element, failure(error, refresh));
      // A page may take its title from what it loads.
      if (!document.querySelector("h1")) element.prepend(h("h1", "unseen", "Not loaded"));
    }
  };
  const refresh = () => {
    if (!isQueued) running = running.then(reload);
    isQueued = true;
    return running;
  };
  refresh();
  return { element, refresh };
}

/**
 * A region that shows one page of a list at a time.
 * @template T
 * @param {(paging: Paging) => Promise<Page<T>>} load
 * @param {(items: T[], refresh: () => Promise<void>, answer: any) => Child} draw
 */
export function paged(load, draw) {
  /** @type {string[]} */
  const cursors = [];
  /** @type {(label: string, isPossible: boolean, move: () => unknown) => Child} */
  const turn = (label, isPossible, move) => {
    const click = async () => {
      // A second press before the page has turned would use the same cursor again.
      for (const button of list.element.querySelectorAll(".pager button"))
        button.ariaDisabled = "true";
      move();
      await list.refresh();
      list.element.scrollIntoView({ block: "start" });
    };
    return h(
      "button",
      {
        type: "button",
        disabled: !isPossible,
        click: (event) => event.target.ariaDisabled || click(),
      },
      label,
    );
  };
  /** @returns {Promise<Page<T> & { page: number }>} */
  const loadPage = async () => {
    // The person may turn the page while this one loads.
    const page = cursors.length + 1;
    const answer = await load({ cursor: cursors.at(-1), limit: 50 });
    if (answer.items.length || answer.next || page === 1) return { page, ...answer };
    // A later page has been emptied, which does not make the list empty.
    cursors.splice(page - 2);
    return loadPage();
  };
  /** @type {ReturnType<typeof region>} */
  const list = region(loadPage, ({ page, items, next, ...rest }, refresh) => [
    draw(items, refresh, rest),
    (next || page > 1) &&
      h(
        "div",
        "pager",
        turn("Previous", page > 1, () => cursors.pop()),
        h("span", "muted", `Page ${page}`),
        turn("Next", Boolean(next), () => cursors.push(next ?? "")),
      ),
  ]);
  return list;
}

/**
 * A page of a list that the API gives whole.
 * @type {<T>(all: T[], paging: Paging) => Page<T>}
 */
export function pageOf(all, { cursor = "0", limit }) {
  const end = Number(cursor) + limit;
  return { items: all.slice(Number(cursor), end), next: end < all.length ? String(end) : null };
}

/** @type {(title: string, ...advice: Children) => HTMLElement} */
export function empty(title, ...advice) {
  return h(
    "div",
    "empty",
    h("p", "strong", title),
    advice.map((it) => h("p", "muted", it)),
  );
}

/** @type {(error: unknown, retry: () => unknown) => HTMLElement} */
export function failure(error, retry) {
  const status = error instanceof Problem ? error.status : 0;
  const advice = {
    400: "Correct it, and try again.",
    403: "Check whom you are signed in as.",
    404: "Check the address.",
  }[status];
  return h(
    "div",
    { class: "empty", role: "alert" },
    h("p", "strong", "This could not be loaded"),
    h("p", "muted", cause(error), advice && ` ${advice}`),
    h("button", { type: "button", click: retry }, "Try again"),
  );
}

/** @param {unknown} error */
export const cause = (error) => sentence(error instanceof Error ? error.message : String(error));

/**
 * Somebody who is using the keyboard keeps their place through a redraw. It never passes to the
 * like button of another row, which their next press would hit.
 * @type {(element: HTMLElement, redraw: () => void) => void}
 */
function keepingFocus(element, redraw) {
  /** @param {Element} control */
  const identify = (control) =>
    control.getAttribute("href") ??
    `${subjectOf(control)} ${control.ariaLabel ?? control.textContent}`;
  const focused = document.activeElement;
  const identity = focused && element.contains(focused) && identify(focused);
  const twins = () =>
    [...element.querySelectorAll("a, button, summary")].filter((it) => identify(it) === identity);
  const wasAlone = twins().length === 1;
  redraw();
  const [twin, other] = twins();
  if (wasAlone && !other && twin instanceof HTMLElement) twin.focus({ preventScroll: true });
}

/**
 * What somebody has unfolded to read stays so through a redraw.
 * @type {(element: HTMLElement, redraw: () => void) => void}
 */
function keepingOpen(element, redraw) {
  const unfolded = [...element.querySelectorAll("details[data-about][open]")].map(subjectOf);
  redraw();
  for (const details of element.querySelectorAll("details")) {
    details.open ||= unfolded.includes(details.dataset.about);
  }
}
