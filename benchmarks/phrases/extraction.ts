// The phrases of each row: the gold ones from its reference, and those that an extractor finds in its source.
import { join } from "node:path";
import { type ExtractedPhrase, loadExtractor } from "@steerbeam/decoding";
import { type ExtractorReport, goldKeys, keyOf } from "@steerbeam/decoding/internal";
import { memo } from "../support/memo.ts";
import { type ExtractionScores, extractionScores } from "./scores.ts";
import type { Task } from "./tasks.ts";
import { trainExtractor } from "./training.ts";
import type { Example, Labelled, Splits, Workspace } from "./types.ts";

export interface ExtractorResults {
  readonly report: ExtractorReport;
  readonly rows: number;
  /** On the test rows, if there are any. */
  readonly trained?: ExtractionScores;
  readonly entities?: ExtractionScores;
}

const textsOf = (phrases: readonly ExtractedPhrase[]) => phrases.map(({ text }) => text);

/** All the entities of each text, most mentioned first. */
async function entitiesOf(label: string, texts: readonly string[], { work, threads }: Workspace): Promise<string[][]> {
  await using calls = memo(
    join(work, "entities.jsonl"),
    () => loadExtractor("entities", { threads }),
    async (extractor, text: string) => textsOf(await extractor.extract(text, { minScore: 0 })),
  );
  return await calls.map(label, texts);
}

export async function withGold(examples: readonly Example[], workspace: Workspace): Promise<Labelled[]> {
  const references = examples.map(({ reference }) => reference);
  return (await entitiesOf("gold phrases", references, workspace)).map((gold, index) => {
    const keys = goldKeys(examples[index]!.source, gold);
    return { ...examples[index]!, gold, available: gold.filter((phrase) => keys.has(keyOf(phrase))) };
  });
}

async function extractedBy(
  file: string,
  examples: readonly Example[],
  { folder, threads }: Workspace,
): Promise<string[][]> {
  await using calls = memo(
    join(folder, "extracted.jsonl"),
    () => loadExtractor(file, { threads }),
    async (extractor, { source, context }: Pick<Example, "source" | "context">) =>
      textsOf(await extractor.extract(source, { context })),
  );
  const requests = examples.map(({ source, context }) => ({ source, context }));
  return await calls.map("extraction", requests);
}

/** The baseline that needs no training: the source's three most mentioned entities that are not in the context. */
async function untrained(examples: readonly Example[], workspace: Workspace): Promise<string[][]> {
  const sources = examples.map(({ source }) => source);
  const entities = await entitiesOf("the sources' entities", sources, workspace);
  return examples.map(({ context = "" }, index) =>
    entities[index]!.filter((phrase) => goldKeys(context, [phrase]).size === 0).slice(0, 3),
  );
}

/** Trains the extractor, scores it on the test rows, and adds its phrases to the rows that will be decoded. */
export async function withExtracted(task: Task, splits: Splits<Labelled>, workspace: Workspace) {
  const { file, report } = await trainExtractor(task, splits, workspace);
  const withPhrases = async (examples: readonly Labelled[] = []): Promise<Labelled[]> => {
    const extracted = await extractedBy(file, examples, workspace);
    return examples.map((example, index) => ({ ...example, extracted: extracted[index]!.slice(0, task.maxPhrases) }));
  };
  const { test } = splits;
  const scores = test.length > 0 && {
    trained: extractionScores(test, await extractedBy(file, test, workspace)),
    entities: extractionScores(test, await untrained(test, workspace)),
  };
  const extractor: ExtractorResults = { report, rows: test.length, ...scores };
  return { tune: await withPhrases(splits.tune), test: await withPhrases(test), extractor };
}
