// A press counts only for the button that the person aimed at. One that has just taken another
// control's place takes no press for a moment, whether a double click, a list that refreshes by
// itself or a dialog has put it there.
//
// Whatever a button acts on is named by the nearest `data-about`. With the same label and the same
// subject, a button that is drawn again is still the same button. Without one, it is a new button.

/** Longer than a double click, and than it takes to notice a change and hold back a finger. */
const SETTLE_MS = 700;
const CONTROLS = "button, a, summary, input, select, textarea";

/** @typedef {{ control: Element, meaning: unknown, box: DOMRect }} Place */

/** @type {Place[]} */
let places = [];
/**
 * Where a pointer may still be heading, for what it meant there.
 * @type {{ meaning: unknown, box: DOMRect, until: number }[]}
 */
let aims = [];
let timer = 0;

export function guardAim() {
  const changes = { subtree: true, childList: true, attributeFilter: ["open", "class", "hidden"] };
  new MutationObserver(noteMoves).observe(document.body, changes);
  // What moves as the person scrolls comes as no surprise.
  for (const name of ["scroll", "resize"]) {
    addEventListener(name, () => (places = survey()), { capture: true });
  }
  addEventListener("click", checkClick, { capture: true });
  addEventListener("keydown", checkKey, { capture: true });
}

/** What a control acts on, if its page says. */
export const subjectOf = (/** @type {Element} */ control) =>
  control.closest("[data-about]")?.getAttribute("data-about");

function noteMoves() {
  const now = survey();
  for (const { meaning, box } of places) {
    const hasStayed = now.some((it) => it.meaning === meaning && isNear(it.box, box));
    if (!hasStayed) aimAt(meaning, box);
  }
  places = now;
  shield();
}

/** @param {MouseEvent} event */
function checkClick(event) {
  // A click by the keyboard has no count, and goes where the focus is.
  if (!event.detail || !(event.target instanceof Element)) return;
  const button = event.target.closest("button");
  // A person's own double click may be slower than ours, and a phone bends a tap to what is near.
  if (button && (event.detail > 1 || button.hasAttribute("data-unsettled"))) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  const control = event.target.closest(CONTROLS);
  if (control) aimAt(meaningOf(control), new DOMRect(event.x - 8, event.y - 8, 16, 16));
}

/** A key that is held down would go on to press whatever gets the focus next. */
function checkKey(/** @type {KeyboardEvent} */ event) {
  const presses = event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement);
  if (event.repeat && presses) event.preventDefault();
}

/** @type {(meaning: unknown, box: DOMRect) => void} */
function aimAt(meaning, box) {
  aims.push({ meaning, box, until: performance.now() + SETTLE_MS });
}

/** Marks each button that lies where something else was aimed at. The pointer passes through it. */
function shield() {
  aims = aims.filter(({ until }) => until > performance.now());
  for (const button of document.querySelectorAll("[data-unsettled]")) {
    button.removeAttribute("data-unsettled");
  }
  for (const { control, meaning, box } of places) {
    const isInTheWay = aims.some((aim) => aim.meaning !== meaning && overlap(aim.box, box));
    if (isInTheWay && control.matches("button")) control.setAttribute("data-unsettled", "");
  }
  clearTimeout(timer);
  if (aims[0]) timer = setTimeout(shield, aims[0].until - performance.now());
}

/** The controls that are on the screen. */
function survey() {
  const screen = new DOMRect(0, 0, innerWidth, innerHeight);
  return [...document.querySelectorAll(CONTROLS)]
    .map((control) => ({ control, box: control.getBoundingClientRect() }))
    .filter(({ control, box }) => overlap(box, screen) && control.checkVisibility())
    .map((place) => ({ ...place, meaning: meaningOf(place.control) }));
}

/** @param {Element} control */
function meaningOf(control) {
  const subject = control.getAttribute("href") ?? subjectOf(control);
  return subject ? `${subject}\n${control.textContent}` : control;
}

/** @type {(a: DOMRect, b: DOMRect) => boolean} */
const isNear = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) < 4;

/** @type {(a: DOMRect, b: DOMRect) => boolean} */
const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
