// Prints how fast the scanner reads each file in V8, by CPU time. Envoy runs only V8's optimising
// compiler, hence --no-liftoff. Node 20's WASI can crash without --no-turbo-fast-api-calls.
//
// Usage: node --no-liftoff --no-turbo-fast-api-calls examples/scan_speed.mjs scan_speed.wasm FILE...

import { closeSync, openSync, readFileSync, statSync } from "node:fs";
import { WASI } from "node:wasi";

const BYTES_PER_RUN = 50e6;
const RUNS = 15;

const [modulePath, ...files] = process.argv.slice(2);
const module = new WebAssembly.Module(readFileSync(modulePath));

function cpuSeconds(file, passes) {
  const stdin = openSync(file);
  const wasi = new WASI({ version: "preview1", args: ["scan_speed", `${passes}`], stdin });
  const instance = new WebAssembly.Instance(module, wasi.getImportObject());
  const before = process.cpuUsage();
  const status = wasi.start(instance);
  const { user, system } = process.cpuUsage(before);
  closeSync(stdin);
  if (status) throw new Error(`${file}: the scanner exited with ${status}`);
  return (user + system) / 1e6;
}

for (const file of files) {
  const bytes = statSync(file).size;
  if (bytes === 0) throw new Error(`${file} is empty`);
  const passes = Math.ceil(BYTES_PER_RUN / bytes);
  // A run of one pass is taken off: it has the cost of starting and of reading the file.
  const seconds = Array.from({ length: RUNS }, () => cpuSeconds(file, passes + 1) - cpuSeconds(file, 1));
  const median = seconds.sort((a, b) => a - b)[RUNS >> 1];
  console.log(`${((passes * bytes) / median / 1e9).toFixed(2)} GB/s  ${file} (${bytes} bytes)`);
}
