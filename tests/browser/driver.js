// Chromium behind a line protocol: a line `[COMMAND, ...ARGUMENTS]` is answered with `{value}` or
// `{error}`. Once a page has thrown, broken its security policy, opened an alert or asked another
// host for anything, every command fails.

import { createInterface } from "node:readline";

import axe from "axe-core";
import { chromium } from "playwright-core";

const [executablePath, origin] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
const context = await browser.newContext({
  baseURL: origin,
  viewport: { width: 1280, height: 800 },
});
const faults = [];
const origins = [origin];

context.setDefaultTimeout(45_000);
context.on("weberror", (it) => faults.push(it.error().stack));
context.on("dialog", (dialog) => faults.push(`an alert: ${dialog.message()}`));
await context.route(
  (url) => !origins.includes(url.origin),
  (route) => {
    faults.push(`a request to ${route.request().url()}`);
    return route.abort();
  },
);
await context.exposeFunction("reportFault", (fault) => faults.push(fault));
await context.addInitScript(() =>
  addEventListener("securitypolicyviolation", (it) =>
    reportFault(`a breach of ${it.violatedDirective}`),
  ),
);

let page = await context.newPage();

/** A dialog is all that a person can reach while it is open. */
const reach = () => page.locator("dialog[open], body:not(:has(dialog[open]))").last();
const control = (name) =>
  reach()
    .getByRole("button", { name, exact: true })
    .or(reach().getByRole("link", { name, exact: true }))
    .first();
const loaded = () =>
  page.waitForFunction(() => document.querySelector("main") && !document.querySelector(".loading"));

const commands = {
  allow: (other) => origins.push(other),
  /** Notifications are still the browser's own, and each is also kept in `notifications`. */
  async allowNotifications() {
    await context.grantPermissions(["notifications"]);
    await page.evaluate(() => {
      globalThis.notifications = [];
      globalThis.Notification = class extends Notification {
        constructor(...values) {
          super(...values);
          notifications.push(this);
        }
      };
    });
  },
  async tab(number) {
    page = context.pages()[number] ?? (await context.newPage());
    await page.bringToFront();
  },
  phone: () => page.setViewportSize({ width: 360, height: 740 }),
  run: (script) => page.evaluate(script),
  clickOn: (selector) => reach().locator(selector).first().click(),
  /** Both presses land on the button's left end, and the page's clock stands still between them. */
  async pressTwice(means, name, text) {
    await control(name).click({ trial: true });
    await control(name).focus();
    const box = await control(name).boundingBox();
    const at = { x: box.x + 20, y: box.y + box.height / 2 };
    const input = await context.newCDPSession(page);
    const press = {
      async finger() {
        await input.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [at] });
        await input.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
      },
      mouse: () => page.mouse.click(at.x, at.y),
      keyboard: () => page.keyboard.press("Enter"),
    }[means];
    await page.evaluate("{ const now = performance.now(); performance.now = () => now; }");
    await press();
    await commands.see(text);
    await press();
    await page.evaluate("delete performance.now");
  },
  async open(address) {
    await page.goto(address);
    await loaded();
  },
  click: (name) => control(name).click(),
  /** The second click lands where the first did, once `text` shows. */
  async doubleClick(name, text) {
    await control(name).click();
    await commands.see(text);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  },
  /** Both clicks come before any answer. */
  clickTwice: (name) => control(name).dblclick(),
  /** Rests the pointer on a control. No time passes for the page, however slow the test is. */
  async aim(name) {
    await control(name).hover();
    await page.evaluate(() => {
      const now = performance.now();
      performance.now = () => now;
    });
  },
  /** A single click or tap, on whatever is under the pointer by now. */
  async strike() {
    await page.mouse.down();
    await page.mouse.up();
  },
  lookAgain: () => page.evaluate(() => delete performance.now),
  unfold: (text) => page.locator("summary", { hasText: text }).first().click(),
  miss: (text) => page.getByText(text).first().waitFor({ state: "hidden" }),
  async fill(label, text) {
    const field = reach().locator(
      `label:has(> span:text-is(${JSON.stringify(label)})) > :is(input, textarea, select)`,
    );
    const isSelect = await field.evaluate((it) => it.tagName === "SELECT");
    await (isSelect ? field.selectOption(text) : field.fill(text));
  },
  async zone(timezoneId) {
    const session = await context.newCDPSession(page);
    await session.send("Emulation.setTimezoneOverride", { timezoneId });
  },
  press: (key) => page.keyboard.press(key),
  see: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
  async texts(selector) {
    await loaded();
    return page.locator(selector).allInnerTexts();
  },
  address: () => page.url(),
  async save(name, path) {
    const [download] = await Promise.all([page.waitForEvent("download"), commands.click(name)]);
    await download.saveAs(path);
  },

  /** What is wrong with the page: on a desktop in the light, and on a phone in the dark. */
  async flaws() {
    await loaded();
    await page.evaluate(axe.source);
    const flaws = [];
    const viewport = page.viewportSize();
    for (const [width, colorScheme] of [
      [360, "dark"],
      [1280, "light"],
    ]) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      const { violations } = await page.evaluate(() =>
        axe.run({ resultTypes: ["violations"], preload: false }),
      );
      flaws.push(...violations.map(({ id, nodes }) => `${id} at ${width}: ${nodes[0].html}`));
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) {
        flaws.push(`it scrolls sideways at ${width}`);
      }
    }
    await page.setViewportSize(viewport);
    return flaws;
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line);
  const reply = {};
  try {
    reply.value = await commands[name](...values);
  } catch (error) {
    reply.error = `${error.message}\nThe page says:\n${await page.locator("body").innerText()}`;
  }
  console.log(JSON.stringify(faults.length ? { error: faults.join("\n") } : reply));
}
await browser.close();
