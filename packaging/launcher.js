#!/usr/bin/env node
// The `lockgate` of the npm package. It runs the binary that npm chose for this platform.
"use strict";

const { spawn } = require("node:child_process");
const { accessSync, constants } = require("node:fs");
const { signals } = require("node:os").constants;
const { isatty } = require("node:tty");
const { optionalDependencies } = require("./package.json");

function fail(message) {
  console.error(`lockgate: ${message}`);
  // A harness lets a tool run when its hook fails with any status but this one.
  process.exit(2);
}

function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `lockgate-${platform}`;
  if (!(name in optionalDependencies)) {
    fail(`there is no build for ${platform}, only for Linux and macOS on x64 and arm64`);
  }
  try {
    const path = require.resolve(`${name}/bin/lockgate`);
    accessSync(path, constants.X_OK);
    return path;
  } catch {
    fail(`the package ${name} is missing or damaged; install again, with optional dependencies`);
  }
}

const binary = findBinary();
const args = process.argv.slice(2);

// From Node 22.15 on, the binary takes over this process, and the rest is never reached.
process.execve?.(binary, [binary, ...args], process.env);

for (const signal of ["SIGHUP", "SIGQUIT", "SIGTERM"]) process.on(signal, () => child.kill(signal));
// A terminal sends Ctrl-C to the binary as well, and a second one would cut its shutdown short.
process.on("SIGINT", () => [0, 1, 2].some(isatty) || child.kill("SIGINT"));
const child = spawn(binary, args, { stdio: "inherit" });
child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
child.on("exit", (code, signal) => {
  // Node outlives some signals, and then ends as a shell would report them.
  process.exitCode = code ?? 128 + signals[signal];
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
});
