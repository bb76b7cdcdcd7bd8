// Periods as people type them. Pages show local times, and the API takes a bare date for UTC.

const BARE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?$/i;

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * The same query, with the offset of this browser's zone on a `from` or `to` that names none.
 * @type {(query: Record<string, string>) => Record<string, string>}
 */
export function inLocalTime(query) {
  const ends = ["from", "to"].filter((end) => query[end]);
  return { ...query, ...Object.fromEntries(ends.map((end) => [end, withOffset(query[end])])) };
}

/** Whatever is no date is left for the API to read, or to refuse. */
function withOffset(/** @type {string} */ text) {
  const [, date, time = "00:00"] = BARE.exec(text.trim()) ?? [];
  const local = new Date(`${date}T${time}`);
  // A browser takes the 30th of February for a day in March.
  const isReal = date && local.getDate() === Number(date.slice(-2));
  return isReal ? local.toISOString() : text;
}
