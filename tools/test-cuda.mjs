// Runs the fp16 tests on a GPU: on the tiny seeded checkpoints, and then on small real ones from the hub.
// `npm test` and `npm run test:hub` run the same files on the CPU provider.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { examineMachine } from "@steerbeam/decoding/internal";

const TINY = ["test/device/", "graph/parity.test", "graph/engine.test"];
const REAL = ["test/hub/device.test"];

const { cuda } = await examineMachine();
if (!cuda.usable) {
  const missing = cuda.missing.map((part) => `Missing: ${part}.`);
  console.error(["No test was run.", cuda.reason, ...missing, "See docs/cuda.md."].join("\n"));
  process.exit(1);
}
for (const files of [TINY, REAL]) {
  const { status } = spawnSync("npx", ["vitest", "run", "--no-file-parallelism", ...files], {
    cwd: fileURLToPath(new URL("..", import.meta.url)),
    env: { ...process.env, STEERBEAM_TEST_CUDA: "1" },
    stdio: "inherit",
  });
  if (status !== 0) process.exitCode = 1;
}
