// Times one checkpoint in fp16 at each batch size, in turn with transformers if this machine has it, and prints a table.
//
//   benchmark.ts FOLDER cuda|cpu SOURCE_TOKENS NEW_TOKENS
import { type Device, loadGenerator, type ProfileEvent } from "@steerbeam/decoding";
import { startChild } from "../support/child.ts";
import { DEFAULT_THREADS as threads } from "../support/flags.ts";
import { inRoot } from "../support/paths.ts";
import { median } from "../support/statistics.ts";
import { markdownTable, type TableRow, timeRatio } from "../support/table.ts";

const BATCHES = [1, 8, 64];
const REPEATS = 5;

const [model, device, sourceTokens, newTokens] = process.argv.slice(2) as [string, Device, string, string];
const tokens = Number(newTokens);
const options = {
  beams: 4,
  minNewTokens: tokens,
  maxNewTokens: tokens,
  lengthPenalty: 1,
  maxSourceTokens: Number(sourceTokens),
};
const settings = { precision: "fp16", device, threads, batch: Math.max(...BATCHES) } as const;

let lastStep: Extract<ProfileEvent, { kind: "step" }> | undefined;
const onProfile = (event: ProfileEvent) => {
  if (event.kind === "step" && event.inputs >= (lastStep?.inputs ?? 0)) lastStep = event;
};
const generator = await loadGenerator(model, { ...settings, onProfile });

async function timeOurs(sources: readonly string[]): Promise<number> {
  const start = performance.now();
  for await (const result of generator.generateMany(sources, options)) {
    if (result.error) throw result.error;
    if (result.tokens !== tokens) throw new Error(`An output has ${result.tokens} tokens, not ${tokens}.`);
  }
  return performance.now() - start;
}

async function startPeer() {
  const words = [
    inRoot("benchmarks/generation/serve_peer.py"),
    JSON.stringify({ ...settings, name: "transformers", model, options }),
  ];
  const child = startChild("transformers", "python3", words, {
    env: { TRANSFORMERS_VERBOSITY: "error", HF_HUB_DISABLE_PROGRESS_BARS: "1" },
  });
  await child.receive();
  const time = async (sources: readonly string[]) => 1000 * (await child.ask<{ seconds: number }>(sources)).seconds;
  return { time, stop: child.stop };
}

/** A peer that fails costs its own column and nothing else. */
const withoutPeer = (error: Error) => void console.error(error.message);
const peer = process.env.KIT_PEER ? await startPeer().catch(withoutPeer) : undefined;

const spread = (times: readonly number[]) =>
  `${median(times).toFixed(1)} (${Math.min(...times).toFixed(1)} to ${Math.max(...times).toFixed(1)})`;
const megabytes = (bytes = Number.NaN) => (bytes / 1e6).toPrecision(3);

const rows: TableRow[] = [];
for (const batch of BATCHES) {
  // Each is long enough to be cut to the limit.
  const sources = Array.from({ length: batch }, (_, index) =>
    `Ferry ${index} left the port. `.repeat(options.maxSourceTokens / 2),
  );
  const [ours, theirs]: [number[], number[]] = [[], []];
  // The first round warms both up.
  for (let round = 0; round <= REPEATS; round++) {
    const [own, other] = [await timeOurs(sources), await peer?.time(sources).catch(withoutPeer)];
    if (round > 0) ours.push(own);
    if (round > 0 && other) theirs.push(other);
  }
  const compared = theirs.length === ours.length;
  rows.push({
    batch,
    "ms: median (range)": spread(ours),
    "tokens/s": ((1000 * batch * tokens) / median(ours)).toFixed(0),
    "transformers, ms": compared ? spread(theirs) : "not run",
    speed: compared ? timeRatio(theirs, ours) : "",
    "K/V needed, MB": megabytes(lastStep?.keyValueBytes),
    read: megabytes(lastStep?.cacheBytesRead),
    held: megabytes(lastStep?.cacheBytes),
  });
}
await Promise.all([generator.dispose(), peer?.stop()]);
console.log(markdownTable(rows));
