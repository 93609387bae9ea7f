// Decoding, prompt reading and memory on a 1B Llama with seeded weights. The engines take turns.
import { resolveCheckpoint } from "@steerbeam/decoding/internal";
import type { Child } from "../../../tools/support/child.ts";
import { median } from "../../../tools/support/statistics.ts";
import { CURRENT, startOn } from "../checkouts.ts";
import { inTurn, type Settings } from "../settings.ts";
import type { Contender } from "./contenders.ts";
import { ggufOf, seededLlama } from "./files.ts";
import type { Reply, Request, ServeSettings } from "./serve.ts";

const PROMPT_TOKENS = 512;
const NEW_TOKENS = 64;
/** llama.cpp rounds its context up to a multiple of 256. */
const CONTEXT_SIZE = PROMPT_TOKENS + 256;

export interface Speed {
  /** Tokens a second. */
  readonly decode: number;
  readonly prompt: number;
  readonly peakBytes: number;
}

/** One setting of a contender. */
interface Run {
  readonly contender: Contender;
  readonly child: Child;
  readonly rounds: Speed[];
}

/** Whether flash attention helps llama.cpp depends on the CPU and the task, so it runs both ways. */
function settingsOf(contender: Contender, model: string, threads: number): ServeSettings[] {
  if (contender.kind === "steerbeam") return [{ kind: "steerbeam", model, threads, precision: contender.precision }];
  return [true, false].map((flashAttention) => ({
    kind: "llama.cpp",
    model: ggufOf(model, contender.type),
    threads,
    context: { contextSize: CONTEXT_SIZE, flashAttention },
  }));
}

async function start(contender: Contender, settings: ServeSettings): Promise<Child> {
  const checkout = contender.kind === "steerbeam" ? contender.checkout : { ...CURRENT, name: contender.kind };
  const launch = () => startOn(checkout, "llama/serve.ts", settings);
  // Steerbeam's first start may quantise the weights, which llama.cpp has had done for it.
  if (contender.kind === "steerbeam") await launch().stop();
  const child = launch();
  const { features } = await child.receive<{ features?: string }>();
  if (features) console.error(`llama.cpp: ${features}`);
  return child;
}

/** The best of each figure over a contender's settings. A setting's speed is the median of its rounds. */
const bestOf = (runs: readonly Run[]): Speed => ({
  decode: Math.max(...runs.map(({ rounds }) => median(rounds.map(({ decode }) => decode)))),
  prompt: Math.max(...runs.map(({ rounds }) => median(rounds.map(({ prompt }) => prompt)))),
  peakBytes: Math.min(...runs.map(({ rounds }) => rounds.at(-1)!.peakBytes)),
});

/** Each text is the prompt of one round. */
export async function speedsOf(
  contenders: readonly Contender[],
  texts: readonly string[],
  { threads, minutes }: Settings,
): Promise<Speed[]> {
  const model = seededLlama();
  const tokenizer = await (await resolveCheckpoint(model)).loadTokenizer();
  async function requestOf(source: string, maxTokens: number, newTokens: number): Promise<Request> {
    // A short source is repeated. ASCII cannot be cut in the middle of a character.
    const long = `${source.replace(/[^ -~]/g, "")} `.repeat(Math.ceil((10 * maxTokens) / source.length));
    const text = await tokenizer.decode([...(await tokenizer.encode(long, { maxTokens })).ids]);
    return { text, ids: [...(await tokenizer.encode(text)).ids], newTokens };
  }

  const runs: Run[] = [];
  for (const contender of contenders) {
    for (const settings of settingsOf(contender, model, threads)) {
      const child = await start(contender, settings);
      await child.ask(await requestOf(texts[0]!, 32, 4));
      runs.push({ contender, child, rounds: [] });
    }
  }
  const deadline = performance.now() + 60_000 * minutes;
  for (const [round, text] of texts.entries()) {
    if (round > 0 && performance.now() >= deadline) break;
    console.error(`Llama 1B: round ${round + 1} of ${texts.length}`);
    // After a prompt of one token, each new token is one step, as in llama-bench.
    const [writing, reading] = [await requestOf(text, 1, NEW_TOKENS), await requestOf(text, PROMPT_TOKENS, 1)];
    for (const { child, rounds } of inTurn(runs, round)) {
      const written = await child.ask<Reply>(writing);
      const { seconds, peakBytes } = await child.ask<Reply>(reading);
      rounds.push({ decode: NEW_TOKENS / written.seconds, prompt: reading.ids.length / seconds, peakBytes });
    }
  }
  await Promise.all(runs.map(({ child }) => child.stop()));
  return contenders.map((contender) => bestOf(runs.filter((run) => run.contender === contender)));
}
