import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { z } from "zod";
import type { SchemaRow } from "../../tools/support/grammars.ts";
import { inRoot } from "../../tools/support/paths.ts";
import { pythonFor, runToStderr } from "../../tools/support/python.ts";

export interface Setup {
  readonly model: string;
  readonly rows: readonly z.infer<typeof SchemaRow>[];
  /** How many schemas the model writes for. */
  readonly count: number;
  readonly threads: number;
  readonly work: string;
}

/** The results of a part of peer.py, one for each row. */
export function askPeer<Result>(part: string, rows: readonly object[], { model, threads, work }: Setup): Result[] {
  const [job, results] = [join(work, `${part}-job.json`), join(work, `${part}-peer.json`)];
  writeFileSync(job, JSON.stringify({ model, threads, rows }));
  runToStderr(pythonFor("benchmarks/shapes"), [inRoot("benchmarks/shapes/peer.py"), part, job, results]);
  return JSON.parse(readFileSync(results, "utf8")) as Result[];
}
