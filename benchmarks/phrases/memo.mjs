// Keeps each model call's result on disk, so that a run resumes and two systems that make the same call share it.
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, truncateSync } from "node:fs";
import pMap from "p-map";

/** Enough calls at once to fill the model's batches. */
const CONCURRENCY = 32;

function readEntries(path) {
  if (!existsSync(path)) return [];
  const bytes = readFileSync(path);
  // A run that was stopped may have left half a line.
  const whole = bytes.lastIndexOf("\n") + 1;
  truncateSync(path, whole);
  return bytes.toString("utf8", 0, whole).split("\n").filter(Boolean).map(JSON.parse);
}

const cpuSeconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;

/**
 * `load()` gives a model, and is called only if there is work for it. `call(model, request)` gives a result. Requests
 * and results are JSON.
 */
export function memo(path, load, call) {
  const known = new Map(readEntries(path));
  const keyOf = (request) => createHash("sha256").update(JSON.stringify(request)).digest("base64url").slice(0, 22);
  let model;
  return {
    async map(label, requests) {
      const missing = new Map(requests.map((request) => [keyOf(request), request]).filter(([key]) => !known.has(key)));
      if (missing.size > 0) {
        model ??= await load();
        const started = cpuSeconds();
        const work = async ([key, request]) => {
          known.set(key, await call(model, request));
          appendFileSync(path, `${JSON.stringify([key, known.get(key)])}\n`);
        };
        await pMap(missing, work, { concurrency: CONCURRENCY });
        console.error(
          `${label}: ${missing.size} of ${requests.length} run, ${Math.round(cpuSeconds() - started)} CPU s`,
        );
      }
      return requests.map((request) => known.get(keyOf(request)));
    },
    async close() {
      await model?.dispose();
      model = undefined;
    },
  };
}
