// The only way that pages make elements. A string always becomes text, never markup, and nothing
// in it can hide.

import { splitAtHidden } from "./hidden.js";

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * Makes an element. An attribute that is a function listens for the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes] or just its class
 * @param {Children} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(assign(document.createElement(tag), attributes), children);
}

/**
 * Like `h`, for SVG.
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(assign(element, attributes), children);
}

/**
 * Replaces what an element holds.
 * @template {Element} E
 * @param {E} element
 * @param {Children} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  append(fragment, children);
  element.replaceChildren(fragment);
  return element;
}

/** @type {(parent: ParentNode, child: Child) => void} */
function append(parent, child) {
  if (Array.isArray(child)) {
    for (const each of child) append(parent, each);
  } else if (child instanceof Node) {
    parent.append(child);
  } else if (child || child === 0) {
    for (const [index, part] of splitAtHidden(String(child)).entries()) {
      if (part) parent.append(index % 2 ? spelt(part) : part);
    }
  }
}

/** @param {string} character */
export function spelt(character) {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  return h("mark", { class: "invisible", title: "An invisible character" }, `U+${code}`);
}

/** @type {<E extends Element>(element: E, attributes: Attributes | string) => E} */
function assign(element, attributes) {
  const all = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value !== false && value !== null && value !== undefined && value !== "") {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  return element;
}
