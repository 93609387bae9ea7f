// How far each engine's distributions are from those of Steerbeam's fp32, on a real model.
import { resolveCheckpoint } from "@steerbeam/decoding/internal";
import {
  type Divergence,
  divergences,
  type Forced,
  type ForcedModel,
  loadForced,
  meanDivergence,
} from "../../../tools/support/divergence.ts";
import type { GgufType } from "../../support/gguf.ts";
import { CURRENT } from "../checkouts.ts";
import type { Contender } from "./contenders.ts";
import { ggufOf, measuredOnce } from "./files.ts";
import { loadGguf } from "./llama-cpp.ts";

/** Of each text. */
const TOKENS = 256;
/** Tokens in one call. llama.cpp gives each one's logits as a Map of some megabytes. */
const ROWS = 16;
/** What rounding to 16 bits may cost. A wrong conversion costs far more. */
const MOST_F16_KL = 1e-4;

function logSoftmax(logits: ReadonlyMap<number, number>): Float32Array {
  const row = new Float32Array(logits.size);
  for (const [token, logit] of logits) row[token] = logit;
  const largest = row.reduce((most, logit) => Math.max(most, logit));
  const logSumExp = largest + Math.log(row.reduce((total, logit) => total + Math.exp(logit - largest), 0));
  return row.map((logit) => logit - logSumExp);
}

/** It is for texts with no context. */
async function loadForcedGguf(model: string, type: GgufType, threads: number): Promise<ForcedModel> {
  const { sequence, dispose } = await loadGguf(ggufOf(model, type), threads, { contextSize: 2 * TOKENS });
  return {
    async logProbs({ fed }) {
      await sequence.clearHistory();
      const rows: Float32Array[] = [];
      for (let at = 0; at < fed.length; at += ROWS) {
        const input = fed.slice(at, at + ROWS).map((token) => [token, { generateNext: { logits: true } }] as const);
        for (const { next } of await sequence.controlledEvaluate(input)) rows.push(logSoftmax(next.logits));
      }
      return rows;
    },
    dispose,
  };
}

/** A baseline gets none, since the engine that is stepped here is this checkout's. */
export async function divergencesOf(
  contenders: readonly Contender[],
  model: string,
  sources: readonly string[],
  threads: number,
): Promise<(Divergence | undefined)[]> {
  const tokenizer = await (await resolveCheckpoint(model)).loadTokenizer();
  const exact = await loadForced(model, "fp32", threads);
  const texts: (Forced & { reference: Float32Array[] })[] = [];
  for (const source of sources) {
    const { ids } = await tokenizer.encode(source, { maxTokens: TOKENS });
    const text = { context: new Int32Array(), fed: [...ids] };
    texts.push({ ...text, reference: await exact.logProbs(text) });
  }
  await exact.dispose();

  async function measure(other: ForcedModel, count = texts.length): Promise<Divergence> {
    const positions: Divergence[] = [];
    for (const text of texts.slice(0, count))
      positions.push(...divergences(text.reference, await other.logProbs(text)));
    await other.dispose();
    console.error(`${model}: ${positions.length} tokens compared`);
    return meanDivergence(positions);
  }

  // node-llama-cpp takes tens of milliseconds to hand over one token's logits, so its results are kept.
  const measureGguf = (type: GgufType, count = texts.length) =>
    measuredOnce([model, type, texts.slice(0, count).map(({ fed }) => fed)], async () =>
      measure(await loadForcedGguf(model, type, threads), count),
    );

  const { kl } = await measureGguf("F16", 1);
  const control = `llama.cpp's F16 has a KL divergence of ${kl.toExponential(1)} from fp32`;
  if (!(kl <= MOST_F16_KL)) throw new Error(`${control}, so the conversion is wrong.`);
  console.error(control);

  const results: (Divergence | undefined)[] = [];
  for (const each of contenders) {
    if (each.kind === "llama.cpp") results.push(await measureGguf(each.type));
    else if (each.checkout === CURRENT) results.push(await measure(await loadForced(model, each.precision, threads)));
    else results.push(undefined);
  }
  return results;
}
