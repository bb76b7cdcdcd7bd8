// A sample of approvals that can be drawn again.

/** @import { ApprovalSample } from "#api" */

import { fetchFile, get, path, search } from "../lib/api.js";
import { tar } from "../lib/bundle.js";
import { h } from "../lib/dom.js";
import { inLocalTime } from "../lib/period.js";
import { count, moment, name, target } from "../lib/words.js";
import { action, field, filters, input, save } from "../parts/actions.js";
import { aside, heading, link, notice, table } from "../parts/layout.js";
import { caveats, IN_ZONE, periodFields, questions } from "../parts/questions.js";
import { empty, region } from "../parts/states.js";
import { saveReceipt } from "./call.js";

/** @param {import("../lib/navigation.js").Visit} visit */
export function samplePage({ query }) {
  const load = () => get("/audit/sample", inLocalTime(query));
  const form = filters(
    field("Seed", input("seed", { value: query.seed, required: true })),
    field("How many", input("size", { value: query.size ?? 25, type: "number", min: 1 })),
    periodFields(query),
  );
  form.querySelector("button")?.replaceChildren("Draw");
  return [
    heading("Sample", "Calls that people approved, drawn by a seed, each with its receipt."),
    questions("/audit/sample"),
    form,
    h("p", "muted", h("small", {}, IN_ZONE)),
    query.seed
      ? region(load, drawn).element
      : empty("Choose a seed", "Any text will do, if nobody could know it during the period."),
  ];
}

/** @param {ApprovalSample} sample */
function drawn(sample) {
  const { seed, from, to, population, items } = sample;
  if (!items.length) return [caveats(sample), empty("People approved no call in this period")];
  const again = `/audit/sample${search({ seed, size: items.length, from, to })}`;
  return [
    caveats(sample),
    notice(
      "",
      [
        `Drew ${items.length} of ${count(population, "call")} approved before ${moment(to)}. `,
        link(again, "This link draws the same again"),
      ],
      action("Save all receipts", () => saveAll(sample)),
    ),
    table(items, {
      Call: (it) => [
        link(`/audit/approval${search({ call: it.call })}`, target(it)),
        aside(name(it.principal)),
      ],
      "Approved by": (it) => it.approved_by.map(name).join(", "),
      Time: (it) => moment(it.approved),
      Actions: (it) => saveReceipt(it.call),
    }),
  ];
}

/** @param {ApprovalSample} sample */
async function saveAll(sample) {
  const files = new Map([["audit-sample/sample.json", new Blob([JSON.stringify(sample)])]]);
  for (const [index, { call }] of sample.items.entries()) {
    const place = String(index + 1).padStart(2, "0");
    files.set(`audit-sample/receipt-${place}.json`, await fetchFile(path`/audit/receipts/${call}`));
  }
  save(tar([...files]), "lockgate-sample.tar");
}
