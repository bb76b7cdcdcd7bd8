// Which calls touched a customer, an account or a file.

/** @import { Me, Searched } from "#api" */
/** @import { LogRecord } from "../parts/records.js" */

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { learnNames } from "../lib/names.js";
import { inLocalTime } from "../lib/period.js";
import { count } from "../lib/words.js";
import { button, field, input } from "../parts/actions.js";
import { aside, heading, notice } from "../parts/layout.js";
import { IN_ZONE, periodFields, questions } from "../parts/questions.js";
import { cause } from "../parts/states.js";
import { recordTable } from "./audit.js";

/** @typedef {{ values: Record<string, string>, records: LogRecord[], pages: Searched[], cursor?: string | null, error?: string }} Search */

/** A search pauses each time that it has found this many more. */
const BATCH = 100;

/**
 * The words are personal data, so they stay out of the address, and with it the browser's history.
 * This lets somebody come back from a call to what they found.
 * @type {WeakMap<Me, Search>}
 */
const latest = new WeakMap();

/** @param {import("../lib/navigation.js").Visit} visit */
export function textPage({ me, signal }) {
  const status = h("div", { role: "status" });
  const results = h("div", "region");
  /** @type {AbortController | undefined} */
  let running;

  /** @param {Search} search */
  const draw = (search) => {
    const pause = button("Pause", () => {
      running?.abort();
      running = undefined;
      draw(search);
    });
    const goOn = button("Search on", () => run(search));
    fill(status, standing(search, Boolean(running), running ? pause : goOn), gaps(search.pages));
    fill(results, search.records.length > 0 && recordTable(search.records));
  };

  /** @param {Search} search */
  const run = async (search) => {
    running?.abort();
    running = new AbortController();
    const ended = AbortSignal.any([signal, running.signal]);
    const enough = search.records.length + BATCH;
    search.error = undefined;
    latest.set(me, search);
    while (search.cursor !== null && search.records.length < enough && !search.error) {
      draw(search);
      await readPage(search, ended);
      if (ended.aborted) return;
    }
    running = undefined;
    draw(search);
  };

  const last = latest.get(me);
  if (last) draw(last);
  const words = input("text", { value: last?.values.text, required: true, pattern: ".*\\S.*" });
  const form = h(
    "form",
    { class: "filters", role: "search" },
    field("Words", words),
    periodFields(last?.values ?? {}),
    h("button", {}, "Search"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = Object.fromEntries([...new FormData(form)].map(([key, it]) => [key, `${it}`]));
    run({ values, records: [], pages: [] });
  });
  const help = "Each word must occur, in any case. Put a phrase in double quotes.";
  return [
    heading("Find text", "Which calls touched this customer, account or file?"),
    questions("/audit/text"),
    form,
    h(
      "p",
      "muted",
      h("small", {}, `${help} The search is recorded, but not its words. ${IN_ZONE}`),
    ),
    status,
    results,
  ];
}

/** @type {(search: Search, ended: AbortSignal) => Promise<void>} */
async function readPage(search, ended) {
  try {
    const query = { ...inLocalTime(search.values), cursor: search.cursor, limit: BATCH };
    const { items, next, searched } = await get("/audit", query);
    await learnNames(JSON.stringify(items));
    if (ended.aborted) return;
    search.records.push(...items);
    search.pages.push(searched);
    search.cursor = next;
  } catch (error) {
    if (!ended.aborted) search.error = cause(error);
  }
}

/** @type {(pages: Searched[], member: keyof Searched) => number} */
const sum = (pages, member) => pages.reduce((total, page) => total + page[member], 0);

/** @type {(search: Search, isRunning: boolean, control: HTMLElement) => import("../lib/dom.js").Child} */
function standing({ records, pages, cursor, error }, isRunning, control) {
  const found = records.length ? `Found ${count(records.length, "record")}` : "No match";
  const soFar = `${found} in the ${count(sum(pages, "payloads"), "payload")} searched`;
  if (cursor === null) return notice("", `Finished. ${soFar}.`);
  if (error) return notice("bad", `The search is unfinished. ${error}`, control);
  const done = sum(pages, "records");
  const left = pages.at(-1)?.left;
  const progress = left ? { max: done + left, value: done } : {};
  return [
    notice(
      "waiting",
      [
        isRunning ? "Searching. " : "The search is unfinished. ",
        left ? `${soFar} so far, with ${count(left, "record")} to go.` : "",
      ],
      control,
    ),
    h("progress", { "aria-label": "Records searched", ...progress }),
  ];
}

/**
 * Why a call may have touched what was looked for, and yet not be found.
 * @param {Searched[]} pages
 */
function gaps(pages) {
  const [erased, withheld, masked] = [
    sum(pages, "erased"),
    sum(pages, "withheld"),
    sum(pages, "masked"),
  ];
  const archived = pages.at(-1)?.archived ?? 0;
  const unread = [
    erased > 0 && count(erased, "erased payload"),
    withheld > 0 && `${count(withheld, "payload")} that the config withholds`,
    masked > 0 && `the secrets that are masked in ${count(masked, "payload")}`,
    archived > 0 && count(archived, "archived record"),
  ].filter(Boolean);
  const where = archived > 0 && aside("The Log says where each archive was saved.");
  return unread.length > 0 && notice("waiting", [`Not searched: ${unread.join("; ")}.`, where]);
}
