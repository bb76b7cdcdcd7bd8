// What an auditor checks and takes away: the state of the log, exports and the report.

/** @import { Child } from "../lib/dom.js" */

import { fetchFile, get } from "../lib/api.js";
import { toTar } from "../lib/bundle.js";
import { fill, h } from "../lib/dom.js";
import { inLocalTime, ZONE } from "../lib/period.js";
import { count, when } from "../lib/words.js";
import {
  action,
  ask,
  button,
  closeButton,
  copyable,
  dialog,
  field,
  input,
  save,
  select,
} from "../parts/actions.js";
import { notice } from "../parts/layout.js";
import { region } from "../parts/states.js";

/** @typedef {{ time: string, start: number, size: number, fault: string | null }} Verification */

/** @type {Record<string, string>} */
const ENDINGS = { bundle: "tar", csv: "csv", jsonl: "jsonl", ocsf: "ocsf.jsonl" };

/** @type {[string, string][]} */
const FORMATS = [
  ["bundle", "Bundle, with proofs and payloads"],
  ["csv", "CSV"],
  ["jsonl", "JSON Lines"],
  ["ocsf", "OCSF"],
];
/** The filters of a search, its times aside. */
const CONDITIONS = "event outcome principal user server tool rule run call".split(" ");

/** @param {() => unknown} verified */
export function verification(verified) {
  return region(
    () => get("/audit/verification"),
    (/** @type {Verification | null} */ last, refresh) => {
      const verify = action("Verify now", async () => {
        const lines = await (await fetchFile("/audit/verify")).text();
        const { error } = JSON.parse(lines.trimEnd().split("\n").at(-1) ?? "");
        if (error) throw new Error(error);
        await Promise.all([refresh(), verified()]);
      });
      if (!last) return notice("", "The log has not been verified here yet.", verify);
      if (last.fault) {
        const advice =
          " Keep the data folder as it is, and compare it with a checkpoint that you hold.";
        return notice(
          "bad",
          [h("strong", {}, "Verification failed "), when(last.time), `: ${last.fault}.`, advice],
          verify,
        );
      }
      const records = count(last.size - last.start, "record");
      return notice(
        "good",
        [h("strong", {}, "Verified "), when(last.time), `: ${records} matched the signed tree.`],
        verify,
      );
    },
  ).element;
}

/** @type {(query: Record<string, string>) => Child} */
export function takeaways(query) {
  const period = () =>
    h(
      "div",
      "pair",
      field(
        "From",
        input("from", { value: query.from, placeholder: "The beginning" }),
        `A date in ${ZONE}, or a span like 30d.`,
      ),
      field("Before", input("to", { value: query.to, placeholder: "Now" })),
    );
  const conditions = Object.entries(query).filter(([key, it]) => it && CONDITIONS.includes(key));
  const exportLog = () => {
    const format = select("format", FORMATS, conditions.length ? "csv" : "bundle");
    const scope = h("p", { role: "status" });
    const explain = () => fill(scope, coverage(format.value, conditions));
    format.addEventListener("change", explain);
    explain();
    const work = (/** @type {Record<string, string>} */ values) => saveExport(values, conditions);
    ask(
      { title: "Export the log", submit: "Export", work },
      field("Format", format),
      scope,
      period(),
    );
  };
  const report = () =>
    ask(
      { title: "Write a report", submit: "Save report", work: saveReport },
      h(
        "p",
        {},
        "One page on a period's calls, denials, approvals, changes and access, to read or print.",
      ),
      period(),
    );
  return [action("Verifier key", showKeys), button("Report", report), button("Export", exportLog)];
}

/** @type {(format: string, conditions: [string, string][]) => string} */
function coverage(format, conditions) {
  const listed = conditions.map((condition) => condition.join(" ")).join(", ");
  if (format !== "bundle") {
    const which = listed
      ? `the period's records that match your search: ${listed}`
      : "every record of the period";
    return `It holds ${which}. It has no payloads, and proves nothing.`;
  }
  const gaps = `A bundle proves that nothing is missing, so it can have no gaps: your search (${listed}) does not apply to it. `;
  return `${listed && gaps}It holds every record of the period, with arguments and results. Unpack it, and check it anywhere with lockgate audit verify --key.`;
}

async function showKeys() {
  const { keys } = await get("/audit/key");
  const text = `${keys.join("\n")}\n`;
  dialog(
    "The verifier key",
    h(
      "div",
      "stack",
      h(
        "p",
        {},
        "Bundles and receipts are checked against this. Keep a copy apart from them, since whoever could forge a bundle could replace the key inside it.",
        keys.length > 1 && " The first key signs now; the others verify older checkpoints.",
      ),
      copyable(text.trimEnd()),
      h(
        "div",
        "buttons",
        button("Save key", () => save(new Blob([text]), "lockgate.key")),
        closeButton(),
      ),
    ),
  );
}

/** @type {(values: Record<string, string>, conditions: [string, string][]) => Promise<void>} */
async function saveExport({ format, ...times }, conditions) {
  const isBundle = format === "bundle";
  const filter = isBundle ? {} : Object.fromEntries(conditions);
  const file = await fetchFile("/audit/export", { format, ...filter, ...ends(times) });
  save(isBundle ? await toTar(file) : file, `lockgate-audit.${ENDINGS[format]}`);
}

/** @param {Record<string, string>} times */
async function saveReport(times) {
  save(await fetchFile("/audit/report", ends(times)), "lockgate-report.html");
}

/** @param {Record<string, string>} times */
function ends(times) {
  const { from, to } = inLocalTime(times);
  return { from: from || null, to: to || null };
}
