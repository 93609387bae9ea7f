// The inputs of a run, from an argument, standard input or a file, and their outcomes in order.
import type { GenerateOptions, GenerateResult, TextStream } from "@steerbeam/decoding";
import { readAhead, shapeNamedIn } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";
import { refuseUsage } from "../exit.js";
import { SOURCE } from "../io/columns.js";
import { mapInOrder } from "../io/in-order.js";
import { checkFirstRows, extend, type Failure, failureOf, type Item, type Items, numbered } from "../io/items.js";
import { readRows } from "../io/read.js";
import { singleSource } from "../io/whole.js";
import { warn } from "../messages.js";
import { type Controls, checkFlags, type GenerationFlags } from "./flags.js";
import type { Extras, Job } from "./job.js";
import { type Request, RowReader } from "./rows.js";

export interface Input extends Item, Request {
  /** Whether no row before it could be read. A resumed run may start later. */
  readonly first?: boolean;
}

export type Inputs = Items<Input>;
export type Outcome = Failure | (Input & { readonly result: GenerateResult });

/** What turns inputs into results: a model here, or a queue. */
export interface Runner {
  generate(input: Input): Promise<GenerateResult>;
  /** How many inputs it wants under way. */
  ahead(): number;
  dispose(): Promise<void>;
}

/** `show` is given each input's stream. */
export function localRunner(
  job: Job,
  batch: number | undefined,
  adjust?: Extras["adjust"],
  show?: (stream: TextStream) => Promise<GenerateResult>,
): Runner {
  return {
    generate({ source, controls, body, row }) {
      const extras = { body, row, adjust };
      return show ? show(job.stream(source, controls, extras)) : job.generate(source, controls, extras);
    },
    ahead: () => readAhead(batch),
    dispose: () => job.dispose(),
  };
}

/** Gives the run's seed to sampling that has none. A plan has a fixed one of its own. */
export function seeded(options: GenerateOptions, seed: number): GenerateOptions {
  return options.structure ? options : { ...options, seed: options.seed ?? seed };
}

/** In many data sets, `source` says where the text is from. */
function warnOfOtherSource({ row = {} }: Input | Failure, { field, template }: GenerationFlags): void {
  const other = SOURCE.names.slice(1).find((name) => name in row);
  if (other && "source" in row && field === undefined && (template ?? "{source}").includes("{source}")) {
    warn(`The rows have both "source" and "${other}", and "source" is read. Choose with --field.`);
  }
}

/** Reads as far as the first input, so that a missing file or an empty source is reported before any model loads. */
export async function openInputs(text: string | undefined, flags: GenerationFlags): Promise<Inputs> {
  checkFlags(flags);
  const reader = new RowReader(flags);
  if (flags.input === undefined) return [{ id: 1, ...reader.request({ source: await singleSource(text) }) }];
  if (text !== undefined) refuseUsage("Give a text or --input, not both.");
  const rows = numbered(readRows(flags.input, flags, { names: reader.names }));
  const named = extend(rows, ({ id, row }) => ({ id: reader.id(row) ?? id }));
  let readable = 0;
  const inputs = extend(named, ({ row }) => ({ ...reader.request(row), first: readable++ === 0 }));
  const { usable, all } = await checkFirstRows(inputs, flags.input);
  warnOfOtherSource(usable, flags);
  return all;
}

/** Whether the flags are at fault, and not the row's own controls. Messages name options in backticks. */
function blamesFlags({ code, message }: SteerbeamError, controls: Controls): boolean {
  if (shapeNamedIn(controls) && /`(schema|pattern|choice)`/.test(message)) return false;
  if (/^(UNSUPPORTED_(SCHEMA|PATTERN)|UNSPELLABLE_SHAPE)$/.test(code)) return !shapeNamedIn(controls);
  if (code === "UNKNOWN_LABEL") return controls.structure === undefined;
  return (
    /_OPTIONS?$/.test(code) &&
    (Object.keys(controls).length === 0 || /^`(?!require|forbid|structure|glossary)/.test(message))
  );
}

/** A row fails alone. But a single text's error ends the run, as does a mistake in the flags that the first row shows. */
export function outcomesFrom(inputs: Inputs, runner: Runner): AsyncIterable<Outcome> {
  const attempt = async (input: Input | Failure): Promise<Outcome> => {
    if ("error" in input) return input;
    try {
      return { ...input, result: await runner.generate(input) };
    } catch (error) {
      const endsRun =
        error instanceof SteerbeamError &&
        (/^QUEUE_/.test(error.code) || (input.first && blamesFlags(error, input.controls)));
      if (endsRun) throw error;
      return failureOf(input, error);
    }
  };
  return mapInOrder(inputs, attempt, () => runner.ahead());
}
