// The rows to score, from one file of rows or from parallel text files, each beside its baseline's if there is one.
import { groupBySource, SteerbeamError, type TextItem } from "@steerbeam/metrics";
import { refuseUsage } from "../exit.js";
import { columnOf, REFERENCE, SOURCE } from "../io/columns.js";
import { listField } from "../io/fields.js";
import { inputName, readLines } from "../io/lines.js";
import { readRows as readEntries } from "../io/read.js";
import { readFlagOf } from "../io/read-flags.js";
import { refuseRow } from "../io/row-text.js";
import { jsonIn, withLists, withOtherFields } from "./cells.js";
import type { ScoreFlags } from "./flags.js";

export type Fields = Readonly<Record<string, unknown>>;

interface Place {
  /** The row's own, or else its number. */
  readonly id: unknown;
  readonly line: number;
}

export interface Row extends Place {
  readonly fields: Fields;
  /** The same fields, with the baseline's output in place of the system's. */
  readonly baseline?: Fields;
}

export interface Failure extends Place {
  readonly error: { readonly code: string; readonly message: string };
}

/** Runs a step for one row, which fails alone. */
export function attempt<T>({ id, line }: Place, step: () => T): T | Failure {
  try {
    return step();
  } catch (error) {
    if (!(error instanceof SteerbeamError)) throw error;
    return { id, line, error: { code: error.code, message: `Line ${line}: ${error.message}` } };
  }
}

/** Its type is the metrics' to check. */
export function candidateOf(fields: Fields): string {
  return (fields.candidate ?? fields.text ?? refuseRow('The row needs a "candidate" or a "text".')) as string;
}

/** Under any of its usual names but `text`, which is the output here. */
export function sourceOf(fields: Fields): string {
  return fields[columnOf(fields, { names: SOURCE.names.filter((name) => name !== "text") })] as string;
}

/** One field of each object in one of `generate`'s lists. */
export function pluck(list: unknown, field: string): unknown[] | undefined {
  return Array.isArray(list) ? list.map((each) => (each as Fields | null)?.[field]) : undefined;
}

export function textItemOf(fields: Fields): TextItem {
  const { reference, references } = fields;
  const given =
    references ??
    reference ??
    refuseRow('The row needs a "reference" or "references". --reference-field names another.');
  const list = given === references ? listField(references, "references") : [reference].flat();
  return { candidate: candidateOf(fields), references: list as string[] };
}

/** A row that `generate` could not make has an error and no text. */
function earlierFailure({ error, candidate, text }: Fields, place: string): Failure["error"] | undefined {
  // In a table, its text is an empty cell or null, and its error may be JSON.
  const given =
    (text ?? "") === "" ? ((typeof error === "string" ? jsonIn(error) : error) as Fields | undefined) : undefined;
  if (!error || ((candidate ?? text) !== undefined && !given?.code)) return undefined;
  const { code = "INVALID_ROW", message = error } = given?.code ? given : (error as Fields);
  const reason = typeof message === "string" ? message : JSON.stringify(message);
  return { code: typeof code === "string" ? code : "INVALID_ROW", message: `${place} had failed already: ${reason}` };
}

/** Puts the candidate and the references under the names that the metrics read. */
function underUsualNames(fields: Fields, { field, referenceField }: ScoreFlags): Fields {
  let renamed = fields;
  if (field !== undefined) {
    renamed = { ...renamed, candidate: fields[columnOf(fields, { names: [], flag: "--field" }, field)] };
  }
  const hasOwn = "reference" in fields || "references" in fields;
  if (referenceField !== undefined || (!hasOwn && REFERENCE.names.some((name) => name in fields))) {
    const name = columnOf(fields, REFERENCE, referenceField);
    if (name !== "references") renamed = { ...renamed, reference: fields[name], references: undefined };
  }
  return renamed;
}

async function* fileRows(path: string, flags: ScoreFlags): AsyncGenerator<Row | Failure> {
  let number = 0;
  for await (const entry of readEntries(path, flags, {
    names: [flags.field, flags.referenceField],
    verbatim: ["text", flags.field],
  })) {
    number++;
    if ("error" in entry) {
      yield { id: number, ...entry };
      continue;
    }
    const { line } = entry;
    const fields = entry.inCells ? withOtherFields(entry.row) : entry.row;
    const id = fields.id === "" ? number : (fields.id ?? number);
    const error = earlierFailure(fields, `Line ${line} of ${inputName(path)}`);
    yield error
      ? { id, line, error }
      : attempt({ id, line }, () => ({ id, line, fields: withLists(underUsualNames(fields, flags)) }));
  }
}

/** Reads files in step. If one ends early, it counts the rest and throws, so that nothing is cut in silence. */
async function* inStep<T>(streams: readonly AsyncGenerator<T>[], paths: readonly string[], unit: string) {
  try {
    for (let count = 0; ; count++) {
      const entries = await Promise.all(streams.map((stream) => stream.next()));
      if (entries.every(({ done }) => done)) return;
      if (entries.some(({ done }) => done)) {
        const counts = entries.map(({ done }) => count + Number(!done));
        for (const [index, stream] of streams.entries()) for await (const _ of stream) counts[index]!++;
        const listed = paths.map((path, index) => `${inputName(path)} has ${counts[index]}`).join(", ");
        throw new SteerbeamError("COUNT_MISMATCH", `The files must have as many ${unit} as each other, but ${listed}.`);
      }
      yield entries.map(({ value }) => value as T);
    }
  } finally {
    await Promise.all(streams.map((stream) => stream.return(undefined)));
  }
}

async function* plainRows(flags: ScoreFlags): AsyncGenerator<Row | Failure> {
  const { candidates, references = [], baseline, encoding, field, referenceField } = flags;
  const idle = field ? "--field" : referenceField ? "--reference-field" : readFlagOf({ ...flags, encoding: undefined });
  if (idle) refuseUsage(`${idle} applies to the rows of --input. Remove it.`);
  const paths = [candidates!, ...references, ...(baseline === undefined ? [] : [baseline])];
  for await (const lines of inStep(
    paths.map((path) => readLines(path, { encoding })),
    paths,
    "lines",
  )) {
    const { line } = lines[0]!;
    const failure = lines.find((entry) => "error" in entry);
    const texts = lines.map((entry) => ("text" in entry ? entry.text : ""));
    const fields = { candidate: texts[0], references: texts.slice(1, 1 + references.length) };
    if (failure) yield { id: line, ...failure };
    else if (baseline === undefined) yield { id: line, line, fields };
    else yield { id: line, line, fields, baseline: { ...fields, candidate: texts.at(-1) } };
  }
}

/** A row that fails for either system counts for neither, so that the two stay paired. */
async function* pairedRows(input: string, baseline: string, flags: ScoreFlags): AsyncGenerator<Row | Failure> {
  for await (const pair of inStep([fileRows(input, flags), fileRows(baseline, flags)], [input, baseline], "rows")) {
    const [ours, theirs] = pair as [Row | Failure, Row | Failure];
    if ("error" in ours) yield ours;
    else if ("error" in theirs) yield { ...ours, error: theirs.error };
    else {
      const [id, otherId] = [ours.fields.id, theirs.fields.id].map((each) =>
        JSON.stringify(typeof each === "number" ? String(each) : each),
      );
      if (id && otherId && id !== otherId) {
        const where = `Line ${ours.line} of ${inputName(input)} has the id ${id}, but the baseline's row has ${otherId}.`;
        throw new SteerbeamError("ID_MISMATCH", `${where} Put both files in the same order.`);
      }
      const { candidate, text, sentences } = theirs.fields;
      yield { ...ours, baseline: { ...ours.fields, candidate, text, sentences } };
    }
  }
}

async function* grouped(rows: AsyncIterable<Row | Failure>): AsyncGenerator<Row | Failure> {
  const members: (TextItem & { source: string; row: Row })[] = [];
  for await (const row of rows) {
    // A group of one, so that a bad row is found before it can spoil its group.
    const alone = (each: Row) =>
      groupBySource([{ ...textItemOf(each.fields), source: sourceOf(each.fields), row: each }]);
    const checked = "error" in row ? row : attempt(row, () => alone(row));
    if ("error" in checked) yield checked;
    else members.push(...checked);
  }
  for (const { row, references } of groupBySource(members)) {
    yield { ...row, fields: { ...row.fields, references }, baseline: row.baseline && { ...row.baseline, references } };
  }
}

export function readRows(flags: ScoreFlags): AsyncGenerator<Row | Failure> {
  const { input, baseline } = flags;
  if (input === undefined) return plainRows(flags);
  const rows = baseline === undefined ? fileRows(input, flags) : pairedRows(input, baseline, flags);
  return flags.groupBySource ? grouped(rows) : rows;
}
