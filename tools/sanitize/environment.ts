// The addon under AddressSanitizer and UndefinedBehaviorSanitizer. Needs Linux and GCC.
import { execFileSync } from "node:child_process";
import { compile } from "../support/compile.ts";
import { inRoot } from "../support/paths.ts";

const library = (name: string) =>
  execFileSync(process.env.CXX ?? "c++", [`-print-file-name=${name}`], { encoding: "utf8" }).trim();

/** Builds it in build/sanitize, apart from the ordinary one, and gives the variables with which Node loads it. */
export function sanitizedEnvironment(): NodeJS.ProcessEnv {
  const folder = inRoot("build/sanitize");
  execFileSync("npx", ["cmake-js", "build", "--log-level", "warn", "--out", folder, "--CDSTEERBEAM_SANITIZE=ON"], {
    cwd: inRoot("packages/core-native"),
    stdio: "inherit",
    // Instrumented code draws false warnings from the compiler.
    env: { ...process.env, STEERBEAM_WERROR: "0" },
  });
  const env = {
    ...process.env,
    // Node is not instrumented, so the sanitizer must load first, and with it the library whose exceptions it intercepts.
    LD_PRELOAD: `${library("libasan.so")}:${library("libstdc++.so")}`,
    // Node leaves much unfreed at exit, on purpose.
    ASAN_OPTIONS: "detect_leaks=0",
    NODE_OPTIONS: `--require ${JSON.stringify(compile("tools/support/redirect.ts", "cjs"))}`,
    STEERBEAM_TESTED_ADDON: `${folder}/Release/steerbeam.node`,
  };

  // Were the redirection to fail, a run would pass on the ordinary addon and prove nothing.
  const probe = `import("@steerbeam/core-native").then(() => console.log(process.report.getReport().sharedObjects.join()))`;
  const loaded = execFileSync(process.execPath, ["--eval", probe], { cwd: inRoot(), env });
  if (!loaded.includes(env.STEERBEAM_TESTED_ADDON)) throw new Error("The sanitized addon was not the one loaded.");
  return env;
}
