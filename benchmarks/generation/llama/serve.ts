// Steerbeam or llama.cpp in a process of its own. It prints a line once it has loaded, then times each request.
import { createInterface } from "node:readline";
import type * as Steerbeam from "@steerbeam/decoding";
import { peakBytes } from "../../../tools/support/usage.ts";
import { withoutPromptCache } from "../uncached.ts";
import { type ContextOptions, loadGguf } from "./llama-cpp.ts";

export type ServeSettings = { readonly model: string; readonly threads: number } & (
  | { readonly kind: "llama.cpp"; readonly context: ContextOptions }
  | { readonly kind: "steerbeam"; readonly precision: Steerbeam.Precision }
);

/** `ids` are the tokens of `text`. */
export interface Request {
  readonly text: string;
  readonly ids: readonly number[];
  readonly newTokens: number;
}

export interface Reply {
  readonly seconds: number;
  /** Of the process so far. */
  readonly peakBytes: number;
}

interface Engine {
  /** What llama.cpp says of its kernels. */
  readonly features?: string;
  /** Greedy. Gives the number of tokens that it wrote. */
  generate(request: Request): Promise<number>;
  dispose(): Promise<void>;
}

const settings = JSON.parse(process.argv[2]!) as ServeSettings & { entry: string };
const { model: path, threads } = settings;

async function loadLlamaCpp(context: ContextOptions): Promise<Engine> {
  const { sequence, ...rest } = await loadGguf(path, threads, context);
  return {
    ...rest,
    async generate({ ids, newTokens }) {
      await sequence.clearHistory();
      let written = 0;
      for await (const _ of sequence.evaluate(ids, { temperature: 0, yieldEogToken: true })) {
        if (++written === newTokens) break;
      }
      return written;
    },
  };
}

async function loadSteerbeam(precision: Steerbeam.Precision): Promise<Engine> {
  const { loadGenerator } = (await import(settings.entry)) as typeof Steerbeam;
  const model = await withoutPromptCache((more) => loadGenerator(path, { precision, threads, ...more }));
  // Seeded weights repeat themselves, so nearly every guess would be right. An older checkout refuses the option.
  const plain = { beams: 1, speculate: false };
  const search = await model.generate("a", { ...plain, maxNewTokens: 1 }).then(
    () => plain,
    (error: Error) => {
      if (!/speculate/.test(error.message)) throw error;
      console.error(`${settings.entry} runs without the option "speculate", which it refuses.`);
      return { beams: 1 };
    },
  );
  return {
    async generate({ text, newTokens }) {
      const limits = { minNewTokens: newTokens, maxNewTokens: newTokens };
      return (await model.generate(text, { ...search, ...limits, truncate: "error" })).tokens;
    },
    dispose: () => model.dispose(),
  };
}

const engine = await (settings.kind === "llama.cpp"
  ? loadLlamaCpp(settings.context)
  : loadSteerbeam(settings.precision));
console.log(JSON.stringify({ features: engine.features }));

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line) as Request;
  const start = performance.now();
  const written = await engine.generate(request);
  const reply: Reply = { seconds: (performance.now() - start) / 1000, peakBytes: peakBytes() };
  if (written !== request.newTokens) throw new Error(`It wrote ${written} tokens, not ${request.newTokens}.`);
  console.log(JSON.stringify(reply));
}
await engine.dispose();
