// The browser's own notifications, for as long as a tab of the console is open.

/** @import { Approval, Me } from "#api" */

import { path } from "../lib/api.js";
import { live } from "../lib/live.js";
import { go } from "../lib/navigation.js";
import { count, name, target } from "../lib/words.js";
import { action } from "./actions.js";
import { heldCalls, isEscalated } from "./held.js";
import { icon } from "./icons.js";

const CHOICE = "lockgate.notifications";
const LABEL = "Notify me of calls";
/** Each notification takes the place of the last, also of another tab's. */
const TAG = "lockgate";
/** One that follows another this soon makes no sound. */
const QUIET_MS = 60_000;

const isOn = () =>
  localStorage.getItem(CHOICE) === "on" && globalThis.Notification?.permission === "granted";

/**
 * The button that turns them on and off.
 * @param {Me} me
 * @param {AbortSignal} signal
 */
export function bell(me, signal) {
  const notifier = new Notifier(me, signal);
  const update = () => {
    button.ariaPressed = String(isOn());
    return notifier.look();
  };
  const toggle = async () => {
    const wasOn = isOn();
    if (!wasOn) await getPermission();
    localStorage.setItem(CHOICE, wasOn ? "" : "on");
    await update();
    if (!wasOn) notifier.show("Notifications are on", "Keep a tab of the console open.");
  };
  const attributes = { class: "quiet bell", "aria-label": LABEL, title: LABEL };
  const button = action(icon("Bell"), toggle, attributes);
  button.ariaPressed = String(isOn());
  live.addEventListener("approvals", update, { signal });
  addEventListener("storage", update, { signal });
  return button;
}

async function getPermission() {
  if (!isSecureContext) throw new Error("Browsers show notifications only for a console on HTTPS.");
  // Phones show them only for a service worker.
  if (!globalThis.Notification || /Android/.test(navigator.userAgent)) {
    throw new Error("This browser cannot show the console's notifications. Use e-mail or a chat.");
  }
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error(
      "The browser does not allow notifications. Allow them in this site's settings.",
    );
  }
}

class Notifier {
  /** @type {Set<string> | undefined} What the last look found. The first look tells of nothing. */
  #known;
  /** @type {Notification | undefined} */
  #shown;
  #lastNews = -Infinity;
  /** Looks take turns, so that a slow one cannot make old calls new again. */
  #turn = Promise.resolve();

  /**
   * @param {Me} me
   * @param {AbortSignal} signal
   */
  constructor(me, signal) {
    this.me = me;
    this.signal = signal;
    signal.addEventListener("abort", () => this.#shown?.close());
  }

  look() {
    const compare = () => this.#compare();
    this.#turn = this.#turn.then(compare, compare);
    return this.#turn;
  }

  /** @type {(title: string, body: string, address?: string, renotify?: boolean) => void} */
  show(title, body, address = "/approvals", renotify = true) {
    const options = { body, tag: TAG, renotify, icon: "/assets/icon.svg" };
    const shown = new Notification(title, options);
    shown.addEventListener("click", () => {
      shown.close();
      focus();
      go(address);
    });
    this.#shown = shown;
  }

  async #compare() {
    if (!isOn()) {
      this.#known = undefined;
      return;
    }
    // The frame says so if the gateway is not answering, and the next look catches up.
    const held = await heldCalls().catch(() => null);
    if (!held) return;
    const waiting = held.filter((call) => call.awaits_you);
    const known = this.#known;
    this.#known = new Set(waiting.map((call) => this.#occasion(call)));
    if (known?.size && !waiting.length) this.#shown?.close();
    const [newest] = waiting.filter((call) => known && !known.has(this.#occasion(call)));
    const isWatching = document.hasFocus() && location.pathname.startsWith("/approvals");
    if (!newest || isWatching || this.signal.aborted) return;

    // A locked screen shows this too, so it holds no argument.
    const more = waiting.length > 1 ? `\n${count(waiting.length, "call")} wait for you.` : "";
    const body = `${name(newest.principal)} wants to call ${target(newest)}.${more}`;
    const sounds = performance.now() - this.#lastNews > QUIET_MS;
    if (sounds) this.#lastNews = performance.now();
    this.show(this.#headline(newest), body, path`/approvals/${newest.id}`, sounds);
  }

  /**
   * Changes whenever the person is to be told of a call again.
   * @param {Approval} call
   */
  #occasion(call) {
    return `${call.id} ${call.version} ${call.reminded} ${this.#handOver(call)?.time}`;
  }

  /** @param {Approval} call */
  #headline(call) {
    if (this.#handOver(call)) return "A call was handed to you";
    if (isEscalated(call)) return "An escalated call waits for you";
    return call.reminded ? "A call still waits for you" : "A call waits for you";
  }

  /** @param {Approval} call */
  #handOver(call) {
    return call.handed.findLast((handed) => handed.to_you);
  }
}
