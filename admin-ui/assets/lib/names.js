// Finding out who is behind the opaque ids in an answer, before a page shows them.

import { get } from "./api.js";
import { introduce } from "./words.js";

/**
 * The ids that have been asked about. Null for somebody who may not ask.
 * @type {Set<string> | null}
 */
let sought = null;

/** @param {import("#api").Me} me */
export function resetNames(me) {
  sought = me.may_read_state ? new Set() : null;
}

/** @param {string} answer as JSON */
export async function learnNames(answer) {
  const ids = answer.match(/\buser:[^"\\\s]+/g) ?? [];
  if (!sought || ids.every((id) => sought?.has(id))) return;
  for (const id of ids) sought.add(id);
  // Pages work without names, and each says for itself if the gateway is failing.
  const known = await get("/principals").catch(() => ({ items: [] }));
  for (const { id, user } of known.items) {
    sought?.add(id);
    introduce(id, user);
  }
}
