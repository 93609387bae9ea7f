// The rows to score, from one file of rows or from parallel text files, each beside its baseline's if there is one.
import { groupBySource, SteerbeamError } from "@steerbeam/metrics";
import { refuseUsage } from "../exit.js";
import { columnOf, REFERENCE } from "../io/columns.js";
import type { Row as Fields } from "../io/entry.js";
import { inputName, readLines } from "../io/lines.js";
import { readRows as readEntries } from "../io/read.js";
import { readFlagOf } from "../io/read-flags.js";
import { jsonIn, withLists, withOtherFields } from "./cells.js";
import type { ScoreFlags } from "./flags.js";
import { sourceOf, textItemOf } from "./items.js";
import { checkPair } from "./pairing.js";

interface Place {
  /** The row's own id, or else its number. */
  readonly id: unknown;
  readonly line: number;
}

export interface Row extends Place {
  /** The row's fields and then, under --baseline, the same fields with the baseline's output. */
  readonly systems: readonly Fields[];
}

export interface Failure extends Place {
  readonly error: { readonly code: string; readonly message: string };
}

/** Runs a step on a row that has not failed yet. An error in the step fails only that row. */
export function attempt<From extends Place, To>(row: From | Failure, step: (row: From) => To): To | Failure {
  if ("error" in row) return row;
  try {
    return step(row);
  } catch (error) {
    if (!(error instanceof SteerbeamError)) throw error;
    return { id: row.id, line: row.line, error: { code: error.code, message: `Line ${row.line}: ${error.message}` } };
  }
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
    const read = (): Row => ({ id, line, systems: [withLists(underUsualNames(fields, flags))] });
    yield error ? { id, line, error } : attempt({ id, line }, read);
  }
}

/** Reads files in step. If one ends early, it counts the rest and throws, so that no row is silently dropped. */
async function* inStep<T>(paths: readonly string[], read: (path: string) => AsyncGenerator<T>, unit: string) {
  const streams = paths.map(read);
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
  for await (const lines of inStep(paths, (path) => readLines(path, { encoding }), "lines")) {
    const { line } = lines[0]!;
    const failure = lines.find((entry) => "error" in entry);
    const [candidate, ...texts] = lines.map((entry) => ("text" in entry ? entry.text : ""));
    const fields = { candidate, references: texts.splice(0, references.length) };
    const systems = [fields, ...texts.map((other) => ({ ...fields, candidate: other }))];
    yield failure ? { id: line, ...failure } : { id: line, line, systems };
  }
}

/** A row that fails for either system counts for neither, so that the two stay paired. */
async function* pairedRows(input: string, baseline: string, flags: ScoreFlags): AsyncGenerator<Row | Failure> {
  for await (const pair of inStep([input, baseline], (path) => fileRows(path, flags), "rows")) {
    const [ours, theirs] = pair as [Row | Failure, Row | Failure];
    if ("error" in ours) yield ours;
    else if ("error" in theirs) yield { ...ours, error: theirs.error };
    else {
      const [fields, other] = [ours.systems[0]!, theirs.systems[0]!];
      checkPair(fields, other, `Line ${ours.line} of ${inputName(input)}`);
      const { candidate, text, sentences } = other;
      yield { ...ours, systems: [fields, { ...fields, candidate, text, sentences }] };
    }
  }
}

async function* grouped(rows: AsyncIterable<Row | Failure>): AsyncGenerator<Row | Failure> {
  // Grouping a row alone checks it, so that a bad row cannot spoil its group.
  const alone = (row: Row) =>
    groupBySource([{ ...textItemOf(row.systems[0]!), source: sourceOf(row.systems[0]!), row }]);
  const members: ReturnType<typeof alone> = [];
  for await (const row of rows) {
    const checked = attempt(row, alone);
    if ("error" in checked) yield checked;
    else members.push(...checked);
  }
  for (const { row, references } of groupBySource(members)) {
    yield { ...row, systems: row.systems.map((fields) => ({ ...fields, references })) };
  }
}

export function readRows(flags: ScoreFlags): AsyncGenerator<Row | Failure> {
  const { input, baseline } = flags;
  if (input === undefined) return plainRows(flags);
  const rows = baseline === undefined ? fileRows(input, flags) : pairedRows(input, baseline, flags);
  return flags.groupBySource ? grouped(rows) : rows;
}
