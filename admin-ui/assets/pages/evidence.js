// What an auditor checks and takes away: the state of the log, exports and the report.

/** @import { Child } from "../lib/dom.js" */

import { fetchFile, get } from "../lib/api.js";
import { toTar } from "../lib/bundle.js";
import { h } from "../lib/dom.js";
import { count, when } from "../lib/words.js";
import { action, ask, button, field, input, save, select } from "../parts/actions.js";
import { notice } from "../parts/layout.js";
import { region } from "../parts/states.js";

/** @typedef {{ time: string, start: number, size: number, fault: string | null }} Verification */

/** @type {Record<string, string>} */
const ENDINGS = { bundle: "tar", csv: "csv", jsonl: "jsonl", ocsf: "ocsf.jsonl" };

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
        "A date, or a span like 30d.",
      ),
      field("Before", input("to", { value: query.to, placeholder: "Now" })),
    );
  const exportLog = () =>
    ask(
      { title: "Export the log", submit: "Export", work: saveExport },
      field(
        "Format",
        select("format", [
          ["bundle", "Bundle, with proofs and payloads"],
          ["csv", "CSV"],
          ["jsonl", "JSON Lines"],
          ["ocsf", "OCSF"],
        ]),
        "Unpack a bundle, and check it anywhere with lockgate audit verify --key.",
      ),
      period(),
    );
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
  return [button("Report", report), button("Export", exportLog)];
}

/** @param {Record<string, string>} values */
async function saveExport({ format, from, to }) {
  const file = await fetchFile("/audit/export", { format, from: from || null, to: to || null });
  save(format === "bundle" ? await toTar(file) : file, `lockgate-audit.${ENDINGS[format]}`);
}

/** @param {Record<string, string>} values */
async function saveReport({ from, to }) {
  save(
    await fetchFile("/audit/report", { from: from || null, to: to || null }),
    "lockgate-report.html",
  );
}
