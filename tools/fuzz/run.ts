// Runs the fuzzers, each in a process of its own, and stops one that hangs or uses too much memory.
//
//   npm run fuzz -- [FUZZER[/TARGET]...] [--minutes N | --cases N] [--seed S] [--sanitize]
//   npm run fuzz -- FUZZER/TARGET --seed S --case N
//
// --minutes is for each fuzzer, and --cases for each target. The second form runs one case again.
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { sanitizedEnvironment } from "../sanitize/environment.ts";
import { numberFlag, oneOf, withDefault } from "../support/flags.ts";
import { inRoot } from "../support/paths.ts";
import { residentBytes } from "../support/usage.ts";
import { FUZZERS, type Job } from "./fuzzer.ts";

const LIMITS = { seconds: 180, megabytes: 3000 };

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    minutes: withDefault(1),
    seed: withDefault(randomInt(1e9)),
    cases: { type: "string" },
    case: { type: "string" },
    sanitize: { type: "boolean" },
  },
});

const settings = {
  seed: numberFlag("seed", flags.seed, 0),
  minutes: numberFlag("minutes", flags.minutes, 0),
  cases: flags.cases === undefined ? undefined : numberFlag("cases", flags.cases, 0),
  replay: flags.case === undefined ? undefined : numberFlag("case", flags.case, 0),
};
const chosen = (positionals.length > 0 ? positionals : Object.keys(FUZZERS)).map((name) => {
  const [fuzzer = "", target] = name.split("/");
  return { fuzzer: oneOf(fuzzer, Object.keys(FUZZERS)), target };
});
const inherited = flags.sanitize ? sanitizedEnvironment() : process.env;

async function passes(choice: Pick<Job, "fuzzer" | "target">): Promise<boolean> {
  const folder = mkdtempSync(join(tmpdir(), "steerbeam-fuzz-"));
  const job: Job = { ...settings, ...choice, progressFile: join(folder, "case") };
  const runningCase = () => (existsSync(job.progressFile) ? readFileSync(job.progressFile, "utf8").trim() : "");
  // A mutated file may name any model, and none may be downloaded.
  const caches = { HF_HUB_OFFLINE: "1", HF_HUB_CACHE: join(folder, "hub"), STEERBEAM_CACHE: join(folder, "cache") };
  const args = ["--import", import.meta.resolve("tsx"), inRoot("tools/fuzz/cases.ts"), JSON.stringify(job)];
  const child = spawn(process.execPath, args, { cwd: folder, env: { ...inherited, ...caches }, stdio: "inherit" });
  let [last, seconds, reason] = ["", 0, ""];
  const watchdog = setInterval(() => {
    const current = runningCase();
    [last, seconds] = [current, current === last ? seconds + 1 : 0];
    if (seconds > LIMITS.seconds) reason = `Hang of ${LIMITS.seconds} s`;
    if ((residentBytes(child.pid!, "VmRSS") ?? 0) > LIMITS.megabytes * 2 ** 20) reason = `Over ${LIMITS.megabytes} MB`;
    if (reason) child.kill("SIGKILL");
  }, 1000);
  await once(child, "exit");
  clearInterval(watchdog);
  const unfinished = runningCase();
  reason ||= `Crash (${child.signalCode ?? `status ${child.exitCode}`})`;
  if (unfinished) console.error(`${reason} in ${unfinished}`);
  rmSync(folder, { recursive: true });
  return child.exitCode === 0 && !unfinished;
}

console.log(`Seed ${settings.seed}`);
for (const choice of chosen) if (!(await passes(choice))) process.exitCode = 1;
