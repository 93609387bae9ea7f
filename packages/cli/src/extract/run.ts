import { type CutOff, type ExtractedPhrase, type Extractor, loadExtractor } from "@steerbeam/decoding";
import { checkCutOff } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";
import { EXIT, refuseUsage } from "../exit.js";
import { inputName, peek } from "../io/bytes.js";
import { carriedName } from "../io/columns.js";
import type { Entry, Row } from "../io/entry.js";
import { warnOnStderr } from "../io/lines.js";
import { readRows } from "../io/read.js";
import { type ReadFlags, readFlagOf } from "../io/read-flags.js";
import { fieldOf, isBlank, sourceOf, textOf } from "../io/row-text.js";
import { loneSource } from "../io/whole.js";
import { openWriter, outputFormatOf, type RowWriter, type WriteFlags } from "../io/write.js";
import { inFlagTerms, report } from "../messages.js";
import { loadOptionsOf, type ModelFlags } from "../model-options.js";
import { showRowProgress } from "../progress.js";

interface Flags extends ModelFlags, ReadFlags, WriteFlags, CutOff {
  readonly extractor: string;
  readonly model?: string;
  readonly input?: string;
  readonly field?: string;
  readonly context?: string;
}

const FIRST_ROWS = 20;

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
function withPhrases(id: unknown, row: Row, matches: readonly ExtractedPhrase[]): Row {
  const result = { phrases: matches.map(({ text }) => text), matches };
  const taken = [...Object.keys(result), "error", ...(row.id === id ? [] : ["id"])];
  const carried = Object.entries(row).map(([name, value]) => [
    taken.includes(name) ? carriedName(row, name) : name,
    value,
  ]);
  return { id, ...result, ...Object.fromEntries(carried) };
}

async function extractText(source: string, flags: Flags, writer: RowWriter): Promise<void> {
  if (source.trim() === "") throw new SteerbeamError("EMPTY_SOURCE", "The source is empty. Give some text.");
  const extractor = await load(flags);
  try {
    const matches = await extractor.extract(source, { ...cutOffOf(flags), context: flags.context });
    if (outputFormatOf(flags) !== "text") await writer.write(withPhrases(1, { source }, matches));
    else if (matches.length === 0) report("warning", "No phrase was found that passes the cut-off.");
    else for (const { text } of matches) await writer.write({ phrases: [text] });
  } finally {
    await extractor.dispose();
  }
}

function textsOf(row: Row, { field }: Flags, contextField?: string) {
  const name = contextField && fieldOf(row, contextField, "The extractor was trained to read it.");
  return { source: sourceOf(row, field), context: name && textOf(row, name) };
}

/** Where all the first rows lack a field, the flags are at fault, and not the rows. */
function checkFields(first: readonly Entry[], flags: Flags, contextField?: string): void {
  const errors = first.map((entry) => {
    try {
      if ("row" in entry) textsOf(entry.row, flags, contextField);
      return undefined;
    } catch (error) {
      return error;
    }
  });
  if (errors.every((error) => error instanceof SteerbeamError && error.code.endsWith("_FIELD"))) throw errors[0];
}

async function extractRow(entry: Entry, number: number, extractor: Extractor, flags: Flags): Promise<Row> {
  const id = "row" in entry && !isBlank(entry.row.id) ? entry.row.id : number;
  try {
    if ("error" in entry) throw entry.error;
    const { source, context } = textsOf(entry.row, flags, extractor.contextField);
    return withPhrases(id, entry.row, await extractor.extract(source, { ...cutOffOf(flags), context }));
  } catch (error) {
    if (!(error instanceof SteerbeamError)) throw error;
    report("error", "error" in entry ? error.message : `${entry.place}: ${error.message}`);
    return { id, error: { code: error.code, message: inFlagTerms(error.message) } };
  }
}

async function extractRows(input: string, flags: Flags, writer: RowWriter): Promise<void> {
  const read = (warn = warnOnStderr) => readRows(input, flags, { names: [flags.field], warn });
  // Before the extractor loads, so that a missing file or column costs no download.
  const { seen, all } = await peek(read(), ({ length }) => length === FIRST_ROWS);
  if (seen.length === 0) throw new SteerbeamError("EMPTY_INPUT", `${inputName(input)} has no rows.`);
  checkFields(seen, flags);
  const extractor = await load(flags);
  const tally = { rows: 0, failed: 0 };
  const stopProgress = await showRowProgress(tally, input, () => read(() => {}));
  try {
    checkFields(seen, flags, extractor.contextField);
    for await (const entry of all) {
      const row = await extractRow(entry, ++tally.rows, extractor, flags);
      if (row.error) tally.failed++;
      await writer.write(row);
    }
  } finally {
    stopProgress();
    await extractor.dispose();
  }
  if (tally.failed === 0) return;
  report("error", `${tally.failed} of ${tally.rows} rows failed.`);
  process.exitCode = EXIT.failed;
}

export async function extract(text: string | undefined, flags: Flags): Promise<void> {
  checkFlags(text, flags);
  const { input } = flags;
  const source = input === undefined ? await loneSource(text) : "";
  const writer = await openWriter(flags, {
    inputs: [input, flags.extractor].filter((path) => path !== undefined),
    text: ({ phrases = [] }) => (phrases as string[]).join(" | "),
  });
  try {
    if (input !== undefined) await extractRows(input, flags, writer);
    else await extractText(source, flags, writer);
  } finally {
    await writer.close();
  }
}
