// What two sequences have in common, by Myers's algorithm.

/** Past this many changes, all that lies between them counts as replaced. It bounds the time. */
const MOST_CHANGES = 1000;

/** @typedef {{ gone: string[], added: string[], same: string[] }} Hunk A change, and what follows it. */
/** @typedef {{ x: number, y: number, length: number, previous?: Run }} Run Equal items, from `x` and `y` on. */

/** @type {(before: string[], after: string[]) => Hunk[]} */
export function diff(before, after) {
  /** @type {Run[]} */
  const runs = [{ x: before.length, y: after.length, length: 0 }];
  for (let run = lastRun(before, after); run; run = run.previous) runs.push(run);
  let x = 0;
  let y = 0;
  const hunks = runs.reverse().map((run) => {
    const gone = before.slice(x, run.x);
    const added = after.slice(y, run.y);
    x = run.x + run.length;
    y = run.y + run.length;
    return { gone, added, same: before.slice(run.x, x) };
  });
  return hunks.filter(({ gone, added, same }) => gone.length + added.length + same.length > 0);
}

/** @type {(before: string[], after: string[]) => Run | undefined} */
function lastRun(before, after) {
  /** @type {Map<number, { x: number, run?: Run }>} The furthest point on each diagonal, `x - y`. */
  const furthest = new Map();
  for (let changes = 0; changes <= MOST_CHANGES; changes++) {
    for (let diagonal = -changes; diagonal <= changes; diagonal += 2) {
      const left = furthest.get(diagonal - 1);
      const above = furthest.get(diagonal + 1) ?? { x: 0 };
      const removes = left && (diagonal === changes || left.x >= above.x);
      const previous = removes ? left.run : above.run;
      const x = removes ? left.x + 1 : above.x;
      const y = x - diagonal;
      let length = 0;
      while (x + length < before.length && before[x + length] === after[y + length]) length++;
      const run = length ? { x, y, length, previous } : previous;
      if (x + length >= before.length && y + length >= after.length) return run;
      furthest.set(diagonal, { x: x + length, run });
    }
  }
}
