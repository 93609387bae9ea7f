// What rounding costs: each precision's outputs beside fp32's, and how often its best token is fp32's on fp32's text.
import { packQueries, unpackAnswers } from "@steerbeam/core-native";
import { type GenerateResult, loadGenerator, type Precision } from "@steerbeam/decoding";
import { loadGeneratorEngine, resolveCheckpoint } from "@steerbeam/decoding/internal";
import type { Pair } from "../../tools/support/rows.ts";
import { mean } from "../../tools/support/statistics.ts";
import { percent, signed, type TableRow } from "../../tools/support/table.ts";
import type { Settings } from "./settings.ts";
import { rougeL, type Workload } from "./workloads.ts";

/** Best tokens are compared on this many inputs. */
const FORCED = 50;
/** A result does not depend on the batch, and in fp32 a full one is much quicker. */
const BATCH = 16;

type Output = Pick<GenerateResult, "text" | "tokenIds">;

async function outputsOf({ model, options }: Workload, items: readonly Pair[], precision: Precision, threads: number) {
  await using generator = await loadGenerator(model, { precision, threads, batch: BATCH });
  const outputs: Output[] = [];
  const sources = items.map(({ source }) => source);
  for await (const result of generator.generateMany(sources, options)) {
    if (result.error) throw result.error;
    outputs.push({ text: result.text, tokenIds: result.tokenIds });
  }
  return outputs;
}

/** The model's best token at each place of the outputs. */
async function bestTokens(
  { model, options }: Workload,
  items: readonly Pair[],
  outputs: readonly Output[],
  precision: Precision,
  threads: number,
): Promise<number[]> {
  const checkpoint = await resolveCheckpoint(model);
  const tokenizer = await checkpoint.loadTokenizer();
  const engine = await loadGeneratorEngine(checkpoint, { precision, threads, device: "cpu" });
  const start = Number({ ...checkpoint.config, ...checkpoint.generationConfig }.decoder_start_token_id);
  const limit = { maxTokens: options.maxSourceTokens };
  const best: number[] = [];
  for (const [at, { source }] of items.slice(0, FORCED).entries()) {
    const { ids } = await (options.chat
      ? tokenizer.encodeChat({ user: source }, limit)
      : tokenizer.encode(source, limit));
    const [context, root] = engine.shape.kind === "decoder-only" ? [ids.subarray(0, -1), ids.at(-1)!] : [ids, start];
    const fed = [root, ...outputs[at]!.tokenIds.slice(0, -1)];
    await engine.open(0, context);
    const answers = await engine.step({
      rows: Int32Array.from(fed.flatMap((token, slot) => [0, token, slot, slot - 1])),
      outputs: Int32Array.from(fed.keys()),
      queries: packQueries(fed.map((_, row) => [row, { count: 1 }])),
    });
    engine.close(0);
    best.push(...unpackAnswers(answers).map(({ ranked }) => ranked[0]!.token));
  }
  await engine.dispose();
  return best;
}

export async function precisionRows(
  workload: Workload,
  items: readonly Pair[],
  precisions: readonly Precision[],
  { threads }: Settings,
): Promise<TableRow[]> {
  const { quality } = workload;
  const against = (outputs: readonly Output[], references: readonly string[]) =>
    outputs.map(({ text }, at) => ({ candidate: text, references: [references[at]!] }));
  const references = items.map(({ reference }) => reference);
  const exact = await outputsOf(workload, items, "fp32", threads);
  const exactTexts = exact.map(({ text }) => text);
  const exactBest = await bestTokens(workload, items, exact, "fp32", threads);
  const rows: TableRow[] = [];
  for (const precision of precisions) {
    console.error(`${workload.model}: ${precision}`);
    const outputs = await outputsOf(workload, items, precision, threads);
    const best = await bestTokens(workload, items, exact, precision, threads);
    const change = await quality.compare(against(outputs, references), against(exact, references));
    const overlap = await rougeL.compare(against(outputs, exactTexts), against(exact, exactTexts));
    const points = (value: number) => signed(quality.scale * value, 2);
    rows.push({
      precision,
      "same best token": `${percent(mean(best.map((token, at) => Number(token === exactBest[at]))))} of ${best.length}`,
      "same text": percent(mean(outputs.map(({ text }, at) => Number(text === exactTexts[at]))), 0),
      "ROUGE-L against fp32's text": (rougeL.scale * overlap.system).toFixed(1),
      [`${quality.name} in fp32`]: (quality.scale * change.baseline).toFixed(2),
      "change (95%)": `${points(change.difference)} (${points(change.low)} to ${points(change.high)})`,
    });
  }
  return rows;
}
