// The process in which costs.ts times one checkout. It answers each request with the profile of one call.
import { createInterface } from "node:readline";
import type * as Steerbeam from "@steerbeam/decoding";
import { SENTIMENT_GUIDE } from "../../tools/support/controls.ts";
import { mean } from "../../tools/support/statistics.ts";
import { withoutPromptCache } from "./uncached.ts";

export interface TimingSettings extends Pick<Steerbeam.LoadOptions, "device" | "threads"> {
  readonly model: string;
}

export interface TimingRequest {
  readonly source: string;
  readonly options?: Steerbeam.GenerateOptions;
  /** It runs under the sentiment guide. */
  readonly structure?: Omit<Steerbeam.StructureOptions, "guide">;
}

export interface Timing {
  readonly ms: number;
  readonly tokens: number;
  readonly encodeMs: number;
  /** The encoder's and the decoder's, without the choice of tokens. */
  readonly modelMs: number;
  /** The mean, with the search's own work between steps. */
  readonly stepMs: number;
  readonly stepBytes: number;
}

const { entry, model: name, device, threads } = JSON.parse(process.argv[2]!) as TimingSettings & { entry: string };
const { loadGenerator, loadGuide, phaseTimes } = (await import(entry)) as typeof Steerbeam;
let events: Steerbeam.ProfileEvent[] = [];
const model = await withoutPromptCache((more) =>
  loadGenerator(name, { device, threads, onProfile: (event) => events.push(event), ...more }),
);
const guide = await loadGuide(SENTIMENT_GUIDE, { device, threads });

async function time({ source, options, structure }: TimingRequest): Promise<Timing> {
  events = [];
  const start = performance.now();
  const { tokens } = await model.generate(source, { ...options, structure: structure && { ...structure, guide } });
  const ms = performance.now() - start;
  const { encode, model: decode, tokenize, detokenize } = phaseTimes(events);
  const steps = events.filter((event) => event.kind === "step");
  const stepMs = (ms - encode - tokenize - detokenize) / steps.length;
  const stepBytes = mean(steps.map((step) => step.weightBytes + step.keyValueBytes));
  return { ms, tokens, encodeMs: encode, modelMs: encode + decode, stepMs, stepBytes };
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await time(JSON.parse(line) as TimingRequest)));
}
await Promise.all([model.dispose(), guide.dispose()]);
