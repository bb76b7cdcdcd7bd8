// Line drawings on a grid of 20, which take the colour of the text.

import { h, svg } from "../lib/dom.js";

/** @type {Record<string, string>} */
const STROKES = {
  Inbox: "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  Overview: "M4 16v-5M10 16V4M16 16V8",
  Runs: "M2 10h3.5l2.5-6 4 12 2.5-6H18",
  Tasks: "M10 3a7 7 0 100 14 7 7 0 000-14M10 6.5V10l2.5 1.5",
  Servers: "M3 4h14v5H3zM3 11.5h14v5H3zM6 6.5h.1M6 14h.1",
  Policy: "M10 2.5l6 2.5v5c0 3.5-2.5 6-6 7.5C6.5 16 4 13.5 4 10V5z",
  Audit: "M5 3h10v14H5zM8 7h4M8 10h4M8 13h2",
  People:
    "M7.5 4a2.8 2.8 0 100 5.6 2.8 2.8 0 000-5.6M2.5 16.5a5 4.5 0 0110 0M13 4.3a2.8 2.8 0 010 5M15 12.5a4.5 4.5 0 012.5 4",
  Keys: "M6.5 10a3.5 3.5 0 100 7 3.5 3.5 0 000-7M9 11l7.5-7.5M14 6l2.5 2.5",
  Connect: "M7 3v4M13 3v4M5 7h10v2a5 5 0 01-10 0zM10 14v3.5",
  Accounts: "M10 3a3.2 3.2 0 100 6.4A3.2 3.2 0 0010 3M4 17a6 4.8 0 0112 0",
  "My calls": "M3 5h14M3 10h8M3 15h6M13 14l1.7 1.7L18 12",
  "My keys": "M6 7a3 3 0 100 6 3 3 0 000-6M9 10h8.5v3M14.5 10v2",
  Bell: "M4 14.5c1-1 1.5-2 1.5-6a4.5 4.5 0 019 0c0 4 .5 5 1.5 6zM8.5 17h3",
  Theme: "M16.5 11.5a6.7 6.7 0 11-8-8 5.7 5.7 0 008 8",
  Leave: "M8 4H4v12h4M8.5 10H17M14 7l3 3-3 3",
};

/** @param {string} name */
export function icon(name) {
  return svg(
    "svg",
    { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" },
    svg("path", { d: STROKES[name] }),
  );
}

export function brand() {
  const mark = h("img", { src: "/assets/icon.svg", width: 24, height: 24 });
  mark.alt = "";
  return h("p", "brand", mark, "Lockgate");
}
