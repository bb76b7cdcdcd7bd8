// Which characters of a text a reader would miss. `gateway/wire/src/text.rs` has the same rules.

/** What draws nothing, passes for a space or changes direction. Line feeds and tabs do show. */
export const UNSEEN = /(?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

const EMOJI = String.raw`\p{Extended_Pictographic}(?:\p{Emoji_Modifier}|\ufe0e|\ufe0f)?`;
const JOINING = "Arab Deva Beng Knda Mlym Sinh Taml Telu"
  .split(" ")
  .map((script) => String.raw`\p{Script=${script}}`)
  .join("");

/**
 * The uses that ordinary writing has for such characters. Each takes in what stands beside it, so
 * none can be repeated to spell something.
 */
const WRITING = [
  String.raw`\r\n|[\u00a0\u202f]`,
  String.raw`[0-9#*]\ufe0f\u20e3`,
  // The flags of England, Scotland and Wales, which are the only ones that tags may spell.
  `🏴(?:${["gbeng", "gbsct", "gbwls"].map(asTags).join("|")})\u{e007f}`,
  String.raw`${EMOJI}(?:\u200d${EMOJI})*`,
  String.raw`(?=[\p{L}\p{M}])[${JOINING}][\u200c\u200d]`,
];
const IN_CONTEXT = new RegExp(`${WRITING.join("|")}|(${UNSEEN.source})`, "gu");

/**
 * Cuts a text at its hidden characters, which get the odd places.
 * @param {string} text
 */
export function splitAtHidden(text) {
  if (text.search(UNSEEN) < 0) return [text];
  const parts = [];
  let done = 0;
  for (const { 1: hidden, index } of text.matchAll(IN_CONTEXT)) {
    if (!hidden) continue;
    parts.push(text.slice(done, index), hidden);
    done = index + hidden.length;
  }
  return [...parts, text.slice(done)];
}

/** @param {string} letters */
function asTags(letters) {
  return String.fromCodePoint(...[...letters].map((it) => 0xe0000 + it.charCodeAt(0)));
}
