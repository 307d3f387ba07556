#!/usr/bin/env node
// Starts the fs-server that npm has installed for this platform.
const { spawn } = require("node:child_process");
const { name, optionalDependencies } = require("./package.json");

const native = `${name}-${process.platform}-${process.arch}`;
let program;
try {
  program = require.resolve(`${native}/fs-server${process.platform === "win32" ? ".exe" : ""}`);
} catch {
  const cause =
    native in optionalDependencies
      ? `${native} is not installed. It is an optional dependency, and on Linux it needs glibc`
      : `there is no build for ${process.platform} on ${process.arch}. Build it from source`;
  console.error(`fs-server: ${cause}.`);
  process.exit(1);
}

const server = spawn(program, process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => server.kill(signal));
server.on("error", (error) => {
  console.error(`fs-server: ${program} does not start: ${error.message}`);
  process.exit(1);
});
server.on("exit", (code) => process.exit(code ?? 1));
