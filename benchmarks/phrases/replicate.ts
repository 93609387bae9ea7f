// One task, from its rows to its scores.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { CopyGateReport } from "@steerbeam/decoding/internal";
import { writeRows } from "../../tools/support/rows.ts";
import { type ExtractorResults, withExtracted, withGold } from "./extraction.ts";
import { type Estimate, FIGURES, type FigureName, type Fulfilment, fulfilmentOf } from "./scores.ts";
import { decoderFor, SYSTEMS, type Tuning, tune } from "./systems.ts";
import { exampleOf, type Row, type Task } from "./tasks.ts";
import { fineTuned, trainGate } from "./training.ts";
import type { Labelled, Output, Splits, Workspace } from "./types.ts";

export interface Options {
  readonly data: string;
  readonly work: string;
  readonly threads: number;
  /** The base runs whether or not it is among them. */
  readonly systems: readonly string[];
  /** Whether to stop before any model reads a test row. */
  readonly tuneOnly?: boolean;
  readonly testRows?: number;
}

export interface SystemResults {
  readonly scores: Partial<Record<FigureName, Estimate>>;
  /** In the task's first metric, from these other systems. */
  readonly differences: { base?: Estimate; strict?: Estimate };
  readonly gold: Fulfilment;
  readonly extracted: Fulfilment | undefined;
  /** The number of rows with each code. */
  readonly warnings: Record<string, number>;
}

export interface Results {
  readonly rows: number;
  readonly extractor: ExtractorResults | undefined;
  readonly fineTuning: unknown;
  readonly systems: Record<string, SystemResults>;
  readonly settings: Tuning;
  readonly gate: CopyGateReport | undefined;
}

async function resultsOf(task: Task, outputs: Output[], others: Record<string, Output[]>): Promise<SystemResults> {
  const results: SystemResults = {
    scores: {},
    differences: {},
    gold: await fulfilmentOf(outputs, "gold"),
    extracted: outputs[0]?.extracted && (await fulfilmentOf(outputs, "extracted")),
    warnings: {},
  };
  for (const name of task.metrics) results.scores[name] = await FIGURES[name].score(outputs);
  for (const name of ["base", "strict"] as const) {
    if (others[name]) results.differences[name] = await FIGURES[task.metrics[0]].difference(outputs, others[name]);
  }
  for (const code of outputs.flatMap(({ warnings }) => [...new Set(warnings)])) {
    results.warnings[code] = (results.warnings[code] ?? 0) + 1;
  }
  return results;
}

/** In the form that `steerbeam score` reads. */
function saveOutputs(label: string, outputs: readonly Output[], { folder }: Workspace): void {
  const rows = outputs.map(({ prompt: _, gold, ...row }) => ({ ...row, phrases: gold }));
  writeRows(join(folder, `test-${label.replace(/\W+/g, "-")}.jsonl`), rows);
}

async function labelled(task: Task, rows: Splits<Row>, workspace: Workspace): Promise<Splits<Labelled>> {
  const label = (split: readonly Row[]) =>
    withGold(
      split.map((row) => exampleOf(task, row)),
      workspace,
    );
  const train = rows.train && (await label(rows.train));
  const validation = rows.validation && (await label(rows.validation));
  return { train, validation, tune: rows.tune ? await label(rows.tune) : validation, test: await label(rows.test) };
}

export async function replicate(name: string, task: Task, options: Options): Promise<Results> {
  const workspace = { work: options.work, folder: join(options.work, name), threads: options.threads };
  mkdirSync(workspace.folder, { recursive: true });
  const rows = { ...task.splits(options.data), ...(options.tuneOnly && { test: [] }) };
  const splits = await labelled(task, rows, workspace);
  const extracted = splits.train && (await withExtracted(task, splits, workspace));
  const test = (extracted ?? splits).test.slice(0, options.testRows);
  const { model, record } = task.model ? { model: task.model, record: undefined } : fineTuned(task, rows, workspace);

  await using decoder = decoderFor(task, model, workspace);
  const settings = await tune(task, decoder, (extracted ?? splits).tune ?? []);
  const systems: Record<string, SystemResults> = {};
  const outputs: Record<string, Output[]> = {};
  let gate: CopyGateReport | undefined;
  for (const [label, system] of Object.entries(SYSTEMS)) {
    if (label !== "base" && !options.systems.includes(label)) continue;
    if (!splits.train && (system.copy || system.phrases === "extracted")) continue;
    if (system.copy) gate ??= await trainGate(task, model, splits, workspace);
    if (test.length === 0) continue;
    const decoded = await decoder.decode(label, test, system, settings.chosen);
    systems[label] = await resultsOf(task, decoded, outputs);
    outputs[label] = decoded;
    saveOutputs(label, decoded, workspace);
  }
  return { rows: test.length, extractor: extracted?.extractor, fineTuning: record, systems, settings, gate };
}
