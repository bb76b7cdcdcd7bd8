// Firefox behind the line protocol of `driver.js`, with those of its commands that deciding a call
// takes. Playwright needs a build of its own or a newer one, so this speaks WebDriver BiDi itself.
// Once a page has thrown, every command fails.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const PATIENCE_MS = 45_000;
const KEYS = { Enter: "\ue007" };

const [executable, origin] = process.argv.slice(2);
const profile = mkdtempSync(join(tmpdir(), "lockgate-firefox-"));
// The gateway has an address and no name, so this keeps Firefox from every other host.
writeFileSync(join(profile, "user.js"), 'user_pref("network.dns.disabled", true);\n');
const firefox = spawn(
  executable,
  ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"],
  { env: { ...process.env, HOME: profile }, stdio: ["ignore", "ignore", "pipe"] },
);
process.on("exit", () => firefox.kill());

const socket = new WebSocket(`${await endpoint()}/session`);
const answers = new Map();
const faults = [];
socket.addEventListener("message", ({ data }) => {
  const { id, params, ...answer } = JSON.parse(data);
  answers.get(id)?.(answer);
  if (params?.type === "javascript" && params.level === "error") faults.push(params.text);
});
await once(socket, "open");
await send("session.new", { capabilities: {} });
const { context } = await send("browsingContext.create", { type: "tab" });
await send("session.subscribe", { events: ["log.entryAdded"], contexts: [context] });
await send("browsingContext.setViewport", { context, viewport: { width: 1280, height: 800 } });

async function endpoint() {
  for await (const line of createInterface({ input: firefox.stderr })) {
    const [address] = line.match(/(?<=BiDi listening on )\S+/) ?? [];
    if (!address) continue;
    setImmediate(() => firefox.stderr.resume());
    return address;
  }
  throw new Error("Firefox ended before it listened");
}

async function send(method, params) {
  const id = answers.size + 1;
  socket.send(JSON.stringify({ id, method, params }));
  const { result, message } = await new Promise((answer) => answers.set(id, answer));
  if (!result) throw new Error(`${method}: ${message}`);
  return result;
}

/** Runs `probe` in the page until it gives something. */
async function until(probe, ...values) {
  const expression = `JSON.stringify((${probe})(...${JSON.stringify(values)}) || null)`;
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; ) {
    const target = { context };
    const { result } = await send("script.evaluate", { expression, target, awaitPromise: false });
    const value = JSON.parse(result?.value ?? "null");
    if (value) return value;
    await new Promise((resume) => setTimeout(resume, 50));
  }
  throw new Error(`waited in vain for ${JSON.stringify(values)}`);
}

/** Clicks the middle of what `selector` finds with a text that begins so, once nothing covers it. */
async function clickOn(selector, text) {
  const place = await until(
    (selector, text) => {
      const reach = document.querySelector("dialog[open]") ?? document;
      const found = [...reach.querySelectorAll(selector)].find((it) =>
        it.textContent.startsWith(text),
      );
      found?.scrollIntoView({ block: "nearest" });
      const box = found?.getBoundingClientRect();
      const at = box && { x: (box.x + box.width / 2) | 0, y: (box.y + box.height / 2) | 0 };
      return at && found.contains(document.elementFromPoint(at.x, at.y)) && at;
    },
    selector,
    text,
  );
  const press = ["pointerDown", "pointerUp"].map((type) => ({ type, button: 0 }));
  await perform("pointer", [{ type: "pointerMove", ...place }, ...press]);
}

const perform = (type, actions) =>
  send("input.performActions", { context, actions: [{ type, id: type, actions }] });
const stroke = (value) => ["keyDown", "keyUp"].map((type) => ({ type, value }));

const commands = {
  open: (address) =>
    send("browsingContext.navigate", { context, url: origin + address, wait: "complete" }),
  click: (name) => clickOn("button, a", name),
  async fill(label, text) {
    await clickOn("label > span", label);
    await until(() => document.activeElement.select() ?? true);
    await perform("key", [...text].flatMap(stroke));
  },
  press: (key) => perform("key", stroke(KEYS[key] ?? key)),
  see: (text) => until((text) => document.body.innerText.includes(text), text),
  texts: (selector) =>
    until((selector) => [...document.querySelectorAll(selector)].map((it) => it.innerText), selector),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line);
  const reply = {};
  try {
    reply.value = await commands[name](...values);
  } catch (error) {
    reply.error = `${error.message}\nThe page says:\n${await until(() => `${document.body.innerText}\n`)}`;
  }
  console.log(JSON.stringify(faults.length ? { error: faults.join("\n") } : reply));
}
socket.close();
firefox.kill();
await once(firefox, "exit");
rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
