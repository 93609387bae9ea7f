// The process in which one fuzzer runs. It records each case before running it, so that run.ts can name the one that
// crashed or hung.

import { createHash } from "node:crypto";
import { openSync, writeSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { lookUp, oneOf } from "../support/flags.ts";
import { FUZZERS, type Job } from "./fuzzer.ts";
import { Random } from "./random.ts";

/** A target that accepts a smaller share of its cases is not getting past the first checks. */
const LEAST_ACCEPTED = 0.1;

interface Tally {
  readonly name: string;
  cases: number;
  accepted: number;
  ms: number;
}

const { fuzzer, target, seed, minutes, cases, replay, progressFile } = JSON.parse(process.argv[2]!) as Job;
const { targets, isRejection, slowness = {}, unreached } = await lookUp(fuzzer, FUZZERS)();

const progress = openSync(progressFile, "w");
const names = target ? [oneOf(target, Object.keys(targets))] : Object.keys(targets);
const tallies = names.map((name): Tally => ({ name, cases: 0, accepted: 0, ms: 0 }));
/** The lines that have thrown, so that each fault is reported once. */
const faults = new Set<string>();

async function runCase(tally: Tally, number: number): Promise<void> {
  const name = `${fuzzer}/${tally.name} --seed ${seed} --case ${number}`;
  writeSync(progress, name.padEnd(100), 0);
  const start = performance.now();
  try {
    await targets[tally.name]!(new Random(createHash("sha1").update(name).digest().readInt32LE()));
    tally.accepted++;
  } catch (error) {
    const stack = String(error instanceof Error ? error.stack : error);
    const line = `${tally.name} ${stack.match(/\n +at .*/)}`;
    if (!isRejection(error) && !faults.has(line)) {
      faults.add(line);
      console.error(`Fault in ${name}:`, replay === undefined ? stack.slice(0, 700) : error);
    }
  }
  // Node frees the addon's objects only between turns of the event loop.
  await setImmediate();
  tally.cases++;
  tally.ms += performance.now() - start;
}

/** Under a time limit, the next target is the one that has had the least time. */
function nextTally(): Tally | undefined {
  if (cases !== undefined) return tallies.find((tally) => tally.cases < cases / (slowness[tally.name] ?? 1));
  return performance.now() < minutes * 60_000 ? tallies.toSorted((a, b) => a.ms - b.ms)[0] : undefined;
}

const gaps: string[] = [];
if (replay === undefined) {
  for (let tally = nextTally(); tally; tally = nextTally()) await runCase(tally, tally.cases);
  for (const { name, cases, accepted } of tallies) {
    console.log(`${fuzzer}/${name}: ${cases} cases, ${Math.round((100 * accepted) / cases)}% accepted`);
    if (cases >= 30 && accepted < LEAST_ACCEPTED * cases) gaps.push(`${name} accepts too few of its cases.`);
  }
  if (!target && unreached) gaps.push(...unreached().map((name) => `No case reached ${name}.`));
} else {
  await runCase(tallies[0]!, replay);
}
for (const gap of gaps) console.error(gap);
writeSync(progress, " ".repeat(100), 0);
process.exitCode = faults.size + gaps.length > 0 ? 1 : 0;
