// The inputs of a run, from an argument, standard input or a file, and their outcomes in order.
import { text as readAll } from "node:stream/consumers";
import type { GenerateResult } from "@steerbeam/decoding";
import { readAhead } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";
import { pMapIterable } from "p-map";
import { readRows as readEntries } from "../io/read.js";
import { type Controls, checkFlags, type GenerationFlags, refuseUsage } from "./flags.js";
import type { Job } from "./job.js";
import { type Row, RowReader } from "./rows.js";

interface Place {
  readonly id: unknown;
  /** In the input file, if there is one. */
  readonly line?: number;
}

export interface Input extends Place {
  readonly row: Row;
  readonly source: string;
  readonly controls: Controls;
}

export interface Failure extends Place {
  readonly error: SteerbeamError;
}

export type Outcome = Failure | (Input & { readonly result: GenerateResult });

async function* fromFile(path: string, reader: RowReader): AsyncGenerator<Input | Failure> {
  let number = 0;
  for await (const entry of readEntries(path)) {
    number++;
    if ("error" in entry) {
      yield { id: number, ...entry };
      continue;
    }
    const { row, line } = entry;
    const place: { id: unknown; line: number } = { id: number, line };
    try {
      place.id = reader.id(row) ?? number;
      yield { ...place, row, source: reader.source(row), controls: reader.controls(row) };
    } catch (error) {
      if (!(error instanceof SteerbeamError)) throw error;
      yield { ...place, error };
    }
  }
}

async function* startingWith<T>(first: T, rest: AsyncIterable<T>): AsyncGenerator<T> {
  yield first;
  yield* rest;
}

/** Reads as far as the first input, so that a missing file or an empty source is reported before any model loads. */
export async function openInputs(
  text: string | undefined,
  flags: GenerationFlags,
): Promise<Iterable<Input> | AsyncIterable<Input | Failure>> {
  checkFlags(flags);
  const reader = new RowReader(flags);
  if (flags.input !== undefined) {
    if (text !== undefined) refuseUsage("Give a text or --input, not both.");
    const inputs = fromFile(flags.input, reader);
    const first = await inputs.next();
    if (first.done)
      throw new SteerbeamError("EMPTY_INPUT", `${flags.input} has no rows. Write one JSON object a line.`);
    return startingWith(first.value, inputs);
  }
  if (text === undefined && process.stdin.isTTY)
    refuseUsage("There is no source. Give a text, or a file with --input.");
  const row = { source: text ?? (await readAll(process.stdin)).trimEnd() };
  return [{ id: 1, row, source: reader.source(row), controls: {} }];
}

/** Whether the flags are at fault, and not the row's own controls. Messages name options in backticks. */
function isOfFlags({ code, message }: SteerbeamError, controls: Controls): boolean {
  return (
    /_OPTIONS?$/.test(code) && (Object.keys(controls).length === 0 || /^`(?!require|forbid|structure)/.test(message))
  );
}

/** A row fails alone. But a lone text's error ends the run, as does a mistake in the flags that the first row shows. */
export function outcomesOf(
  inputs: Iterable<Input | Failure> | AsyncIterable<Input | Failure>,
  job: Job,
  batch: number | undefined,
): AsyncIterable<Outcome> {
  const attempt = async (input: Input | Failure, index: number): Promise<Outcome> => {
    if ("error" in input) return input;
    const { id, line, source, controls } = input;
    try {
      return { ...input, result: await job.generate(source, controls) };
    } catch (error) {
      if (!(error instanceof SteerbeamError) || line === undefined) throw error;
      if (index === 0 && isOfFlags(error, controls)) throw error;
      return { id, line, error };
    }
  };
  return pMapIterable<Input | Failure, Outcome>(inputs, attempt, { concurrency: readAhead(batch) });
}
