// Runs the addon's tests under AddressSanitizer and UndefinedBehaviorSanitizer, on each instruction set that this CPU
// runs. Needs Linux and GCC. The sanitized addon is built in build/sanitize, and the ordinary one is left alone.
import { execFileSync, spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { supportedIsas } from "@steerbeam/core-native";

/** These go through the instruction sets by themselves, or use none. */
const KERNEL_TESTS = [
  "packages/core-native/test",
  "bound/linear.test",
  "bound/attention.test",
  "device/select.test",
  "device/generate.test",
];
/** These use the default one. */
const ENGINE_TESTS = ["bound/arguments.test", "bound/engine.test", "copying/mixture.test"];

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const [root, folder] = [path("../.."), path("../../build/sanitize")];

function run(command, options) {
  const { status } = spawnSync("npx", command, { cwd: root, stdio: "inherit", ...options });
  if (status !== 0) process.exit(1);
}

run(["cmake-js", "build", "--log-level", "warn", "--out", folder, "--CDSTEERBEAM_SANITIZE=ON"], {
  cwd: path("../../packages/core-native"),
  // Instrumented code draws false warnings from the compiler.
  env: { ...process.env, STEERBEAM_WERROR: "0" },
});

const library = (name) =>
  execFileSync(process.env.CXX ?? "c++", [`-print-file-name=${name}`], { encoding: "utf8" }).trim();
const env = {
  ...process.env,
  // Node is not instrumented, so the sanitizer must load first, and with it the library whose exceptions it intercepts.
  LD_PRELOAD: `${library("libasan.so")}:${library("libstdc++.so")}`,
  // Node leaves much unfreed at exit, on purpose.
  ASAN_OPTIONS: "detect_leaks=0",
  NODE_OPTIONS: `--require ${JSON.stringify(path("redirect.cjs"))}`,
  STEERBEAM_SANITIZED_ADDON: `${folder}/Release/steerbeam.node`,
};

// Were the redirection to fail, the tests would pass on the ordinary addon and prove nothing.
const probe = `import("@steerbeam/core-native").then(() => console.log(process.report.getReport().sharedObjects.join()))`;
if (!execFileSync(process.execPath, ["--eval", probe], { cwd: root, env }).includes(env.STEERBEAM_SANITIZED_ADDON)) {
  throw new Error("The sanitized addon was not the one loaded.");
}

run(["vitest", "run", ...KERNEL_TESTS], { env });
for (const isa of supportedIsas) {
  console.log(`On ${isa}:`);
  run(["vitest", "run", ...ENGINE_TESTS], { env: { ...env, STEERBEAM_ISA: isa } });
}
