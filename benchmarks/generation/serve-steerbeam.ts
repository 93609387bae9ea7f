// Steerbeam as one engine of the benchmark. It takes its settings as an argument, and prints a line once it has loaded.
// Then it answers each line of sources with a line of results. serve_peer.py does the same.
import { createInterface } from "node:readline";
import type * as Steerbeam from "@steerbeam/decoding";
import { peakBytes } from "../../tools/support/usage.ts";
import { withoutPromptCache } from "./uncached.ts";

export interface EngineSettings extends Pick<Steerbeam.GeneratorOptions, "precision" | "device" | "threads" | "batch"> {
  readonly model: string;
  readonly options: Steerbeam.GenerateOptions;
}

export interface Loaded {
  /** From the start of the process, imports included. */
  readonly seconds: number;
  readonly version?: string;
}

export interface Generated {
  readonly seconds: number;
  readonly texts: readonly string[];
  readonly tokens: number;
  /** Of the process so far. */
  readonly peakBytes: number;
}

const settings = JSON.parse(process.argv[2]!) as EngineSettings & { entry: string };
const { precision, device, threads, batch } = settings;
const reply = (fields: Loaded | Generated) => console.log(JSON.stringify(fields));

const { loadGenerator } = (await import(settings.entry)) as typeof Steerbeam;
const model = await withoutPromptCache((more) =>
  loadGenerator(settings.model, { precision, device, threads, batch, ...more }),
);
reply({ seconds: performance.now() / 1000 });

for await (const line of createInterface({ input: process.stdin })) {
  const start = performance.now();
  const texts: string[] = [];
  let tokens = 0;
  for await (const result of model.generateMany(JSON.parse(line) as string[], settings.options)) {
    if (result.error) throw result.error;
    texts.push(result.text);
    tokens += result.tokens;
  }
  reply({ seconds: (performance.now() - start) / 1000, texts, tokens, peakBytes: peakBytes() });
}
await model.dispose();
