// Keeps each model call's result on disk, so that a run resumes and two systems that make the same call share it.
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, truncateSync } from "node:fs";
import pMap from "p-map";
import { jsonLines, readOwnRows } from "../../tools/support/rows.ts";
import { cpuSeconds } from "../../tools/support/usage.ts";

/** Enough calls at once to fill the model's batches. */
const CONCURRENCY = 32;
/** Shorter work is not reported, since a checker asks for a few pairs hundreds of times. */
const REPORTED_SECONDS = 10;

export interface Memo<Request, Result> extends AsyncDisposable {
  /** `label` names the calls in the progress message. */
  map(label: string, requests: readonly Request[]): Promise<Result[]>;
}

function readEntries<Result>(path: string): [key: string, Result][] {
  if (!existsSync(path)) return [];
  // A run that was stopped may have left half a line.
  truncateSync(path, readFileSync(path).lastIndexOf("\n") + 1);
  return readOwnRows(path);
}

const keyOf = (request: unknown) =>
  createHash("sha256").update(JSON.stringify(request)).digest("base64url").slice(0, 22);

/** The model is loaded only if there is work for it. Requests and results must be JSON. */
export function memo<Model extends AsyncDisposable, Request, Result>(
  path: string,
  load: () => Promise<Model>,
  call: (model: Model, request: Request) => Promise<Result>,
): Memo<Request, Result> {
  const known = new Map(readEntries<Result>(path));
  let loaded: Model | undefined;

  async function run(missing: ReadonlyMap<string, Request>): Promise<number> {
    loaded ??= await load();
    const [model, started] = [loaded, cpuSeconds()];
    const work = async ([key, request]: [string, Request]) => {
      known.set(key, await call(model, request));
      appendFileSync(path, jsonLines([[key, known.get(key)]]));
    };
    await pMap(missing, work, { concurrency: CONCURRENCY });
    return cpuSeconds() - started;
  }

  return {
    async map(label, requests) {
      const missing = new Map(requests.map((each) => [keyOf(each), each] as const).filter(([key]) => !known.has(key)));
      const seconds = missing.size > 0 ? await run(missing) : 0;
      if (seconds >= REPORTED_SECONDS)
        console.error(`${label}: ${missing.size} of ${requests.length} run, ${Math.round(seconds)} CPU s`);
      return requests.map((request) => known.get(keyOf(request))!);
    },
    async [Symbol.asyncDispose]() {
      await loaded?.[Symbol.asyncDispose]();
    },
  };
}
