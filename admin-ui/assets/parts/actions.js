// Buttons, forms and dialogs that do something, and say so when it fails.

/** @import { Attributes, Child, Children } from "../lib/dom.js" */

import { search } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { go } from "../lib/navigation.js";
import { cause } from "./states.js";

/** @typedef {Record<string, string>} Values */

/**
 * A button that cannot be pressed again while its work runs.
 * @type {(label: Child, work: () => Promise<unknown>, attributes?: Attributes) => HTMLButtonElement}
 */
export function action(label, work, attributes = {}) {
  const button = h("button", { type: "button", ...attributes }, label);
  const report = (/** @type {unknown} */ error) =>
    dialog("That did not work", h("p", { role: "alert" }, cause(error)), closeButton());
  button.addEventListener("click", () => busy(button, work).catch(report));
  return button;
}

/**
 * A form that hands its values to `work`, and keeps them if that fails.
 * @param {{ submit: string, tone?: string, beside?: Child, work: (values: Values) => Promise<unknown> }} options
 * @param {Children} fields
 */
export function form({ submit, tone = "primary", beside, work }, ...fields) {
  const alert = h("p", { class: "error", role: "alert" });
  const button = h("button", { class: tone }, submit);
  const element = h("form", "stack", fields, alert, h("div", "buttons", button, beside));
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    fill(alert);
    busy(button, () => work(valuesOf(element))).catch((error) => fill(alert, cause(error)));
  });
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  });
  return element;
}

/**
 * A form in a dialog, which closes once its work is done.
 * @param {{ title: string, submit: string, tone?: string, work: (values: Values) => Promise<unknown> }} options
 * @param {Children} fields
 */
export function ask({ title, work, ...options }, ...fields) {
  const finish = (/** @type {Values} */ values) => work(values).then(() => box.close());
  /** @type {HTMLDialogElement} */
  const box = dialog(
    title,
    form({ ...options, work: finish, beside: closeButton("Cancel") }, fields),
  );
}

/** @type {(title: string, ...content: Children) => HTMLDialogElement} */
export function dialog(title, ...content) {
  const box = h(
    "dialog",
    { "aria-label": title, close: (event) => event.target.remove() },
    h("h2", {}, title),
    content,
  );
  document.body.append(box);
  addEventListener("popstate", () => box.close(), { once: true });
  box.showModal();
  return box;
}

export function closeButton(label = "Close") {
  return h(
    "button",
    { type: "button", click: (event) => event.target.closest("dialog").close() },
    label,
  );
}

/** @type {(label: Child, click: () => unknown, attributes?: Attributes) => HTMLButtonElement} */
export const button = (label, click, attributes) =>
  h("button", { type: "button", click, ...attributes }, label);

/** @type {(label: Child, control: Child, hint?: Child) => HTMLElement} */
export const field = (label, control, hint) =>
  h("label", "field", h("span", {}, label), control, hint && h("small", {}, hint));

/** @type {(name: string, attributes?: Attributes) => HTMLInputElement} */
export const input = (name, attributes) =>
  h("input", {
    name,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    ...attributes,
  });

/** @type {(name: string, options: [string, string][], chosen?: string) => HTMLSelectElement} */
export function select(name, options, chosen) {
  return h(
    "select",
    { name },
    options.map(([value, label]) =>
      Object.assign(h("option", { selected: value === chosen }, label), { value }),
    ),
  );
}

/**
 * A row of fields whose values become the page's query.
 * @param {Children} fields
 */
export function filters(...fields) {
  const element = h(
    "form",
    { class: "filters", role: "search" },
    fields,
    h("button", {}, "Search"),
  );
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    go(location.pathname + search(valuesOf(element)));
  });
  return element;
}

/**
 * Text to take elsewhere. Where the clipboard is closed to the page, the button selects it.
 * @param {string} text
 */
export function copyable(text) {
  const block = h("pre", { tabindex: 0 }, text);
  const copy = button("Copy", async () => {
    getSelection()?.selectAllChildren(block);
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    fill(copy, copied ? "Copied" : "Selected");
  });
  return h("div", "copyable", block, copy);
}

/** @type {(file: Blob, name: string) => void} */
export function save(file, name) {
  // Without a type of its own, the file could never open as a page of this origin.
  const href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {HTMLFormElement} element */
function valuesOf(element) {
  return Object.fromEntries([...new FormData(element)].map(([name, it]) => [name, String(it)]));
}

/** @type {(button: HTMLButtonElement, work: () => Promise<unknown>) => Promise<void>} */
async function busy(button, work) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  try {
    await work();
  } finally {
    button.ariaDisabled = null;
  }
}
