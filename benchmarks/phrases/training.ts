// The three things that are trained: the question model, the extractor and the copy gate.
import { join } from "node:path";
import { type CopyGateReport, type ExtractorReport, trainCopyGate } from "@steerbeam/decoding/internal";
import { writeRows } from "../../tools/support/rows.ts";
import { fineTune, once, train } from "../support/training.ts";
import type { Row, Task } from "./tasks.ts";
import type { Labelled, Splits, Workspace } from "./types.ts";

export function fineTuned(task: Task, { train = [], validation = [] }: Splits<Row>, { folder, threads }: Workspace) {
  const model = join(folder, "qg");
  const record = fineTune(model, () => ({
    input: writeRows(join(folder, "finetune-train.jsonl"), train),
    validation: writeRows(join(folder, "finetune-validation.jsonl"), validation.slice(0, 200)),
    template: task.template,
    target: task.reference,
    epochs: 1,
    batch: 16,
    "max-source-tokens": 128,
    "max-target-tokens": 48,
    threads,
  }));
  return { model, record };
}

export async function trainExtractor(task: Task, splits: Splits<Labelled>, { folder, threads }: Workspace) {
  const file = join(folder, "extractor.safetensors");
  const rowOf = ({ source, context, gold }: Labelled) => ({
    source,
    gold,
    ...(task.context && { [task.context]: context }),
  });
  const fileOf = (split: "train" | "validation") =>
    writeRows(join(folder, `extractor-${split}.jsonl`), splits[split]?.map(rowOf) ?? []);
  const report = await train<ExtractorReport>("extractor", join(folder, "extractor.json"), () => ({
    input: fileOf("train"),
    validation: fileOf("validation"),
    "phrases-field": "gold",
    "context-field": task.context,
    threads,
    output: file,
  }));
  return { file, report };
}

export const gateFile = (folder: string): string => join(folder, "gate.safetensors");

export function trainGate(
  task: Task,
  model: string,
  splits: Splits<Labelled>,
  { folder, threads }: Workspace,
): Promise<CopyGateReport> {
  const pairs = (examples: readonly Labelled[] = []) =>
    examples.map(({ prompt, reference }) => ({ source: prompt, reference }));
  return once(join(folder, "gate.json"), async () => {
    console.error("Training the copy gate...");
    const { gate, report } = await trainCopyGate(model, pairs(splits.train), {
      validation: pairs(splits.validation),
      maxSourceTokens: task.options.maxSourceTokens,
      threads,
    });
    await gate.save(gateFile(folder), { overwrite: true });
    return report;
  });
}
