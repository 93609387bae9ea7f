// Runs the addon's tests under the sanitizers, on each instruction set that this CPU runs.
import { execFileSync, spawnSync } from "node:child_process";
import { supportedIsas } from "@steerbeam/core-native";
import { inRoot } from "../support/paths.ts";
import { sanitizedEnvironment } from "./environment.ts";

/** These go through the instruction sets by themselves, or use none. */
const KERNEL_TESTS = [
  "packages/core-native/test",
  "native/linear.test",
  "native/attention.test",
  "cuda/select.test",
  "cuda/generate.test",
];
/** These use the default one. */
const ENGINE_TESTS = ["native/arguments.test", "native/engine.test", "copy-gate/mixture.test", "runtime/prompts.test"];

// Vitest ignores a name that matches no file, so a test that had moved would drop out unnoticed.
const tracked = execFileSync("git", ["ls-files", "*.test.ts"], { cwd: inRoot(), encoding: "utf8" });
const moved = [...KERNEL_TESTS, ...ENGINE_TESTS].filter((name) => !tracked.includes(name));
if (moved.length > 0)
  throw new Error(`No test matches ${moved.join(", ")}. Update the lists in tools/sanitize/run.ts.`);

const env = sanitizedEnvironment();

function test(files: readonly string[], variables: NodeJS.ProcessEnv): void {
  const { status } = spawnSync("npx", ["vitest", "run", ...files], { cwd: inRoot(), stdio: "inherit", env: variables });
  if (status !== 0) process.exit(1);
}

test(KERNEL_TESTS, env);
for (const isa of supportedIsas) {
  console.log(`On ${isa}:`);
  test(ENGINE_TESTS, { ...env, STEERBEAM_ISA: isa });
}
