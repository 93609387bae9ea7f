// The inputs of a run, from an argument, standard input or a file, and their outcomes in order.
import type { GenerateOptions, GenerateResult } from "@steerbeam/decoding";
import { readAhead } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";
import { refuseUsage } from "../exit.js";
import { inputName, peek } from "../io/bytes.js";
import { SOURCE } from "../io/columns.js";
import type { Place, Row } from "../io/entry.js";
import { mapInOrder } from "../io/in-order.js";
import { warnOnStderr } from "../io/lines.js";
import { readRows } from "../io/read.js";
import type { ReadFlags } from "../io/read-flags.js";
import { loneSource } from "../io/whole.js";
import { type Controls, checkFlags, type GenerationFlags } from "./flags.js";
import type { Extras, Job } from "./job.js";
import { type Request, RowReader } from "./rows.js";

/** A lone text has no place. */
interface Named extends Partial<Place> {
  readonly id: unknown;
}

export interface Input extends Named, Request {
  /** Among the rows of its file, from 1. */
  readonly number?: number;
  /** Whether no row before it could be read. A resumed run may start later. */
  readonly first?: boolean;
}

export interface Failure extends Named {
  /** Its message names the row's place. */
  readonly error: SteerbeamError;
  readonly row?: Row;
}

export type Outcome = Failure | (Input & { readonly result: GenerateResult });

/** What turns inputs into results: a model here, or a queue. */
export interface Runner {
  generate(input: Input): Promise<GenerateResult>;
  /** How many inputs it wants under way. */
  ahead(): number;
  dispose(): Promise<void>;
}

export function localRunner(job: Job, batch: number | undefined, adjust?: Extras["adjust"]): Runner {
  return {
    generate: ({ source, controls, body, row }) => job.generate(source, controls, { body, row, adjust }),
    ahead: () => readAhead(batch),
    dispose: () => job.dispose(),
  };
}

/** Gives a run's seed to draws that have none. A plan has a fixed one of its own. */
export function seeded(options: GenerateOptions, seed: number): GenerateOptions {
  return options.structure ? options : { ...options, seed: options.seed ?? seed };
}

export type Inputs = Iterable<Input | Failure> | AsyncIterable<Input | Failure>;

/** When this many rows in turn lack a field, the flags are at fault, and not the rows. */
const ROWS_TO_BLAME_FLAGS = 20;

function failureAt({ id, line, place, row }: Named & { row: Row }, { code, message }: SteerbeamError): Failure {
  return { id, line, place, row, error: new SteerbeamError(code, `${place}: ${message}`) };
}

async function* fromFile(path: string, flags: ReadFlags, reader: RowReader): AsyncGenerator<Input | Failure> {
  let number = 0;
  let first = true;
  for await (const entry of readRows(path, flags, { names: reader.names })) {
    let id: unknown = ++number;
    if ("error" in entry) {
      yield { id, ...entry };
      continue;
    }
    try {
      id = reader.id(entry.row) ?? number;
      yield { id, number, first, ...entry, ...reader.request(entry.row) };
      first = false;
    } catch (error) {
      if (!(error instanceof SteerbeamError)) throw error;
      yield failureAt({ id, ...entry }, error);
    }
  }
}

const lacksField = (input: Input | Failure): input is Failure => "error" in input && /_FIELD$/.test(input.error.code);

/** In many data sets, `source` says where the text is from. */
function warnOfRival({ row = {} }: Input | Failure, { field, template }: GenerationFlags): void {
  const rival = SOURCE.names.slice(1).find((name) => name in row);
  if (rival && "source" in row && field === undefined && (template ?? "{source}").includes("{source}")) {
    warnOnStderr(`The rows have both "source" and "${rival}", and "source" is read. Choose with --field.`);
  }
}

/** Reads as far as the first input, so that a missing file or an empty source is reported before any model loads. */
export async function openInputs(text: string | undefined, flags: GenerationFlags): Promise<Inputs> {
  checkFlags(flags);
  const reader = new RowReader(flags);
  if (flags.input !== undefined) {
    if (text !== undefined) refuseUsage("Give a text or --input, not both.");
    const { seen, all } = await peek(
      fromFile(flags.input, flags, reader),
      (inputs) => !inputs.every(lacksField) || inputs.length === ROWS_TO_BLAME_FLAGS,
    );
    if (!seen[0]) throw new SteerbeamError("EMPTY_INPUT", `${inputName(flags.input)} has no rows.`);
    if (seen.every(lacksField)) {
      const { code, message } = seen[0].error;
      const isTable = code === "MISSING_FIELD" && /\.[ct]sv(\.gz)?$/i.test(flags.input);
      throw new SteerbeamError(code, isTable ? `${message} A table with no header needs --columns.` : message);
    }
    warnOfRival(seen.at(-1)!, flags);
    return all;
  }
  return [{ id: 1, ...reader.request({ source: await loneSource(text) }) }];
}

/** Whether the flags are at fault, and not the row's own controls. Messages name options in backticks. */
function isOfFlags({ code, message }: SteerbeamError, controls: Controls): boolean {
  if (code === "UNKNOWN_LABEL") return controls.structure === undefined;
  return (
    /_OPTIONS?$/.test(code) && (Object.keys(controls).length === 0 || /^`(?!require|forbid|structure)/.test(message))
  );
}

/** A row fails alone. But a lone text's error ends the run, as does a mistake in the flags that the first row shows. */
export function outcomesFrom(inputs: Inputs, runner: Runner): AsyncIterable<Outcome> {
  const attempt = async (input: Input | Failure): Promise<Outcome> => {
    if ("error" in input) return input;
    try {
      return { ...input, result: await runner.generate(input) };
    } catch (error) {
      if (!(error instanceof SteerbeamError) || input.line === undefined) throw error;
      if (error.code.startsWith("QUEUE_") || (input.first && isOfFlags(error, input.controls))) throw error;
      return failureAt(input, error);
    }
  };
  return mapInOrder(inputs, attempt, () => runner.ahead());
}

export function outcomesOf(inputs: Inputs, job: Job, batch: number | undefined): AsyncIterable<Outcome> {
  return outcomesFrom(inputs, localRunner(job, batch));
}
