import { type CutOff, type ExtractedPhrase, loadExtractor } from "@steerbeam/decoding";
import { checkCutOff } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";
import { refuseUsage } from "../exit.js";
import { carriedFields } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { checkFirstRows, extend, type Item, numbered } from "../io/items.js";
import { readRows } from "../io/read.js";
import { type ReadFlags, readFlagOf } from "../io/read-flags.js";
import { fieldOf, isBlank, sourceOf, textOf } from "../io/row-text.js";
import { singleSource } from "../io/whole.js";
import { openWriter, outputFormatOf, type WriteFlags } from "../io/write.js";
import { inFlagTerms, report, warn } from "../messages.js";
import { loadOptionsOf, type ModelFlags } from "../model-options.js";
import { reportFailures, showRowProgress } from "../progress.js";

interface Flags extends ModelFlags, ReadFlags, WriteFlags, CutOff {
  readonly extractor: string;
  readonly model?: string;
  readonly input?: string;
  readonly field?: string;
  readonly context?: string;
}

type Write = (row: Row) => Promise<void>;

function checkFlags(text: string | undefined, flags: Flags): void {
  checkCutOff(cutOffOf(flags));
  if (flags.overwrite && (flags.output ?? "-") === "-") {
    refuseUsage("--overwrite is for the file of --output. Name one, or leave it out.");
  }
  if (flags.input !== undefined) {
    if (text !== undefined) refuseUsage("Give a text or --input, not both.");
    if (flags.context !== undefined) refuseUsage("Each row gives its own context. Remove --context.");
    return;
  }
  const forRows = flags.field === undefined ? readFlagOf(flags) : "--field";
  if (forRows) refuseUsage(`${forRows} applies to the rows of a file. Add --input, or remove it.`);
}

const cutOffOf = ({ maxPhrases, minScore }: Flags): CutOff => ({ maxPhrases, minScore });

const load = (flags: Flags) => loadExtractor(flags.extractor, { ...loadOptionsOf(flags), model: flags.model });

/** The row's own fields come too, so that the file can go on to `generate` or `score`. None is written over. */
const withOwnFields = (id: unknown, row: Row, result: Row): Row => ({
  id,
  ...result,
  ...carriedFields(row, ["phrases", "matches", "error", ...(row.id === id ? [] : ["id"])]),
});

const withPhrases = (id: unknown, row: Row, matches: readonly ExtractedPhrase[]) =>
  withOwnFields(id, row, { phrases: matches.map(({ text }) => text), matches });

async function extractText(source: string, flags: Flags, write: Write): Promise<void> {
  if (source.trim() === "") throw new SteerbeamError("EMPTY_SOURCE", "The source is empty. Give some text.");
  await using extractor = await load(flags);
  const matches = await extractor.extract(source, { ...cutOffOf(flags), context: flags.context });
  if (outputFormatOf(flags) !== "text") await write(withPhrases(1, { source }, matches));
  else if (matches.length === 0) warn("No phrase was found that passes the cut-off.");
  else for (const { text } of matches) await write({ phrases: [text] });
}

async function extractRows(input: string, flags: Flags, write: Write): Promise<void> {
  const rows = numbered(readRows(input, flags, { names: [flags.field] }));
  const named = extend(rows, ({ id, row }) => ({ id: isBlank(row.id) ? id : row.id }));
  const sources = await checkFirstRows(
    extend(named, ({ row }) => ({ source: sourceOf(row, flags.field) })),
    input,
  );
  await using extractor = await load(flags);
  const { contextField } = extractor;
  const contextOf = ({ row }: Item) => ({
    context: contextField && textOf(row, fieldOf(row, contextField, "The extractor was trained to read it.")),
  });
  const { all } = await checkFirstRows(extend(sources.all, contextOf), input);
  const results = extend(all, async ({ source, context }) => ({
    matches: await extractor.extract(source, { ...cutOffOf(flags), context }),
  }));
  const tally = { rows: 0, failed: 0 };
  const stopProgress = await showRowProgress(tally, flags, [flags.field]);
  try {
    for await (const result of results) {
      tally.rows++;
      if ("error" in result) {
        const { code, message } = result.error;
        tally.failed++;
        report("error", message);
        await write(withOwnFields(result.id, result.row ?? {}, { error: { code, message: inFlagTerms(message) } }));
      } else await write(withPhrases(result.id, result.row, result.matches));
    }
  } finally {
    stopProgress();
  }
  reportFailures(tally);
}

export async function extract(text: string | undefined, flags: Flags): Promise<void> {
  checkFlags(text, flags);
  const { input } = flags;
  const source = input === undefined ? await singleSource(text) : "";
  const writer = await openWriter(flags, {
    inputs: [input ?? "-", flags.extractor].filter((path) => path !== undefined),
    text: ({ phrases = [] }) => (phrases as string[]).join(" | "),
  });
  const work = input === undefined ? extractText(source, flags, writer.write) : extractRows(input, flags, writer.write);
  await work.finally(writer.close);
}
