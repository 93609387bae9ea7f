import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";

const index = JSON.stringify(new URL("../dist/index.js", import.meta.url));
const inWorker = JSON.stringify(`import(${index}).then((native) => native.disableTelemetry())`);
const script = `new worker_threads.Worker(${inWorker}, { eval: true })
  .on("exit", () => console.log(process.env.ORT_DISABLE_TELEMETRY))`;

it.each([
  [undefined, "1\n"],
  ["0", "0\n"],
])("from a worker thread, turns the whole process's setting from %j to %j", (before, after) => {
  const env = { ...process.env, ORT_DISABLE_TELEMETRY: before };
  expect(execFileSync(process.execPath, ["--eval", script], { env, encoding: "utf8" })).toBe(after);
});
