// The systems that are compared, how each decodes a row, and the tuning of their settings.
import { join } from "node:path";
import { type CopyGate, type GenerateOptions, loadCopyGate, loadGenerator } from "@steerbeam/decoding";
import { memo } from "../support/memo.ts";
import { FIGURES } from "./scores.ts";
import type { Task } from "./tasks.ts";
import { gateFile } from "./training.ts";
import type { Labelled, Output, Search, SearchSettings, SettingsBySearch, Workspace } from "./types.ts";

interface System {
  /** Whose settings it takes. A system that copies shares them with the same one without copying. */
  readonly search: Search;
  /** The example's field whose phrases it requires. */
  readonly phrases?: "gold" | "available" | "extracted";
  readonly copy?: true;
  /** In place of the chosen width, where it has phrases. */
  readonly beams?: number;
}

export const SYSTEMS: Readonly<Record<string, System>> = {
  base: { search: "base" },
  "oracle, all": { search: "oracle", phrases: "gold" },
  "oracle, available": { search: "oracle", phrases: "available" },
  strict: { search: "strict", phrases: "extracted" },
  filter: { search: "filter", phrases: "extracted" },
  "filter, 20 beams": { search: "filter", phrases: "extracted", beams: 20 },
  copy: { search: "base", copy: true },
  "copy + strict": { search: "strict", phrases: "extracted", copy: true },
  "copy + filter": { search: "filter", phrases: "extracted", copy: true },
};

/** One call, as JSON. */
interface Request extends Omit<GenerateOptions, "copy"> {
  readonly prompt: string;
  readonly phrases?: readonly string[];
  readonly copy?: true;
}

/** A row with no phrases is decoded as the base decodes it, so that systems differ only where they have phrases. */
function requestOf(task: Task, example: Labelled, system: System, settings: SettingsBySearch): Request {
  const { search, phrases: field, copy, beams } = system;
  const phrases = (field && example[field]?.slice(0, task.maxPhrases)) ?? [];
  const enforcing = {
    ...settings[search],
    ...(beams && { beams }),
    allocation: "dba" as const,
    phrases,
    ...(search === "filter" && { enforce: search }),
  };
  const decoding = phrases.length > 0 ? enforcing : settings.base;
  return { prompt: example.prompt, ...task.options, ...decoding, ...(copy && { copy }) };
}

export interface Decoder extends AsyncDisposable {
  decode(label: string, examples: readonly Labelled[], system: System, settings: SettingsBySearch): Promise<Output[]>;
}

export function decoderFor(task: Task, model: string, { folder, threads }: Workspace): Decoder {
  let gate: Promise<CopyGate> | undefined;
  const calls = memo(
    join(folder, "outputs.jsonl"),
    () => loadGenerator(model, { threads }),
    async (generator, { prompt, phrases, copy, ...options }: Request) => {
      if (copy) gate ??= loadCopyGate(gateFile(folder));
      // Passed as extracted phrases, so that one that the vocabulary cannot spell is dropped and its row is kept.
      const requiring = phrases && { extract: () => phrases, ignoreCase: true };
      const { text, warnings } = await generator.generate(prompt, {
        ...options,
        ...requiring,
        copy: copy && (await gate),
      });
      return { text, warnings: warnings.map(({ code }) => code) };
    },
  );
  return {
    async decode(label, examples, system, settings) {
      const requests = examples.map((example) => requestOf(task, example, system, settings));
      const results = await calls.map(`${label} ${JSON.stringify(settings[system.search])}`, requests);
      return examples.map((example, index) => ({ ...example, ...results[index]! }));
    },
    [Symbol.asyncDispose]: calls[Symbol.asyncDispose],
  };
}

interface Trial {
  readonly settings: SearchSettings;
  readonly score: number;
}

export interface Tuning {
  readonly chosen: SettingsBySearch;
  readonly tried: Partial<Record<Search, Trial[]>>;
}

/** Chooses the best settings of each search. On a tie, the first listed wins. */
export async function tune(task: Task, decoder: Decoder, examples: readonly Labelled[]): Promise<Tuning> {
  const { chosen, tried }: Tuning = { chosen: {}, tried: {} };
  for (const system of Object.values(SYSTEMS)) {
    const { search } = system;
    const choices = task.choices[search];
    if (!choices || search in chosen) continue;
    const trials: Trial[] = [];
    for (const settings of choices.length > 1 ? choices : []) {
      const outputs = await decoder.decode(`tuning ${search}`, examples, system, { ...chosen, [search]: settings });
      trials.push({ settings, score: (await FIGURES[task.metrics[0]].score(outputs)).value });
    }
    tried[search] = trials;
    chosen[search] = trials.toSorted((a, b) => b.score - a.score)[0]?.settings ?? choices[0];
  }
  return { chosen, tried };
}
