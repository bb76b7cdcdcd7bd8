// A bundle is several files, which the API interleaves and a browser can save only as one: a tar.

const BLOCK = 512;

/**
 * Reads lines `FILE LENGTH`, each followed by that many bytes, up to the line `end`.
 * @param {Blob} stream
 */
export async function toTar(stream) {
  /** @type {Map<string, Blob[]>} */
  const files = new Map();
  for (let at = 0; ; ) {
    const [line] = (await stream.slice(at, at + BLOCK).text()).split("\n");
    if (line === "end") break;
    const [, name, length] = /^([\w.]+) (\d+)$/.exec(line) ?? [];
    if (!name) throw new Error(`The export was cut short, and nothing was saved. ${line}`);
    const start = at + line.length + 1;
    at = start + Number(length);
    files.set(name, [...(files.get(name) ?? []), stream.slice(start, at)]);
  }
  return tar([...files].map(([name, pieces]) => [`bundle/${name}`, new Blob(pieces)]));
}

/** @param {[string, Blob][]} files */
export function tar(files) {
  const entries = files.flatMap(([name, file]) => [
    header(name, file.size),
    file,
    new Uint8Array(-file.size & (BLOCK - 1)),
  ]);
  return new Blob([...entries, new Uint8Array(2 * BLOCK)]);
}

/**
 * A ustar header for a file that only its owner may read.
 * @param {string} name
 * @param {number} size
 */
function header(name, size) {
  const block = new Uint8Array(BLOCK);
  /** @type {(at: number, text: string) => void} */
  const put = (at, text) => block.set(new TextEncoder().encode(text), at);
  /** @type {(value: number, digits: number) => string} */
  const octal = (value, digits) => value.toString(8).padStart(digits, "0");
  put(0, name);
  put(100, [octal(0o600, 7), octal(0, 7), octal(0, 7), octal(size, 11)].join("\0"));
  put(136, octal(Math.floor(Date.now() / 1000), 11));
  put(148, "        0");
  put(257, "ustar\0" + "00");
  put(
    148,
    `${octal(
      block.reduce((sum, byte) => sum + byte, 0),
      6,
    )}\0`,
  );
  return block;
}
