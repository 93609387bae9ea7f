// From a request's fields to the options of `generate`. A request holds data only: nothing in it names what to load.
import type { GenerateOptions, LogitsRule } from "@steerbeam/decoding";
import { isInPieces } from "@steerbeam/decoding/internal";
import { OPTIONS, type OptionSpec } from "@steerbeam/decoding/options";
import { type Controls, type GenerationFlags, isForLoading } from "../generate/flags.js";
import type { Extras } from "../generate/job.js";
import { listField } from "../io/fields.js";
import { refuseField } from "./errors.js";
import { LIMITS, MOST_OF } from "./limits.js";
import type { CommonBody } from "./protocol.js";

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields => typeof value === "object" && !Array.isArray(value);

/** Options that may name something to load, and the values with which they do not. */
const AS_DATA: Readonly<Record<string, (value: unknown) => boolean>> = {
  glossary: isObject,
  checker: (value) => value === "overlap" || value === "none",
  phrasesFrom: () => true,
  structure: () => true,
  maxPhrases: Number.isFinite,
  minScore: Number.isFinite,
};

function checkOwn(name: string, value: unknown): void {
  const field = `steerbeam.${name}`;
  const spec: OptionSpec | undefined = Object.hasOwn(OPTIONS, name) ? OPTIONS[name as keyof typeof OPTIONS] : undefined;
  if (spec && AS_DATA[name]?.(value)) return;
  if (spec && isForLoading(spec)) {
    refuseField(field, "says what to load, which only the server's own flags may.", "unsupported_parameter");
  }
  if (!spec || spec.type === "code" || spec.of === "rows")
    refuseField(field, "is no option of a request.", "unsupported_parameter");
  // A pattern can be written to take hours.
  if (name === "protect" && typeof value !== "boolean") refuseField(field, "must be true or false here.");
  if (typeof value === "number" && value > (MOST_OF[name] ?? Infinity))
    refuseField(field, `may be at most ${MOST_OF[name]} on this server.`);
}

/** A plan is given as the flag takes it, or as the library does. */
function ownFields({ structure, ...others }: Fields = {}): Fields {
  const { plan, ...planning } = structure && isObject(structure) ? structure : { plan: structure };
  const own = Object.fromEntries(
    Object.entries({ ...others, ...planning, structure: plan }).filter(
      ([, value]) => value !== null && value !== undefined,
    ),
  );
  for (const [name, value] of Object.entries(own)) {
    checkOwn(name, value);
    if (OPTIONS[name as keyof typeof OPTIONS].of === "structure" && !plan) {
      refuseField(`steerbeam.${name}`, 'acts on a plan. Add "structure", or remove it.');
    }
  }
  if (own.structure === undefined) return own;
  const labels = listField(own.structure, "structure");
  if (labels.length > LIMITS.sentences)
    refuseField("steerbeam.structure", `may have at most ${LIMITS.sentences} labels.`);
  return { ...own, structure: labels };
}

/** With no `temperature` or `top_p`, the checkpoint says whether to sample. A plan draws by itself. */
function samplingOf({ temperature, top_p: topP, seed }: CommonBody, own: Fields): Fields {
  const drawn = { seed: seed === undefined ? undefined : Number(BigInt.asUintN(53, BigInt(seed))) };
  if (temperature === 0) return { ...drawn, sample: false };
  if (temperature === undefined && (topP ?? 1) === 1) return drawn;
  return { ...drawn, temperature: temperature && Math.max(temperature, 0.001), topP, sample: !own.structure };
}

function rulesOf({ logit_bias = {}, frequency_penalty = 0, presence_penalty = 0 }: CommonBody): LogitsRule[] {
  const biases = Object.entries(logit_bias).map(([token, bias]) => [Number(token), bias] as const);
  const penalise: LogitsRule = (tokens, generated) => {
    const counts = new Map<number, number>();
    for (const token of tokens.slice(tokens.length - generated)) counts.set(token, (counts.get(token) ?? 0) + 1);
    return { biases: [...counts].map(([token, count]) => [token, -presence_penalty - count * frequency_penalty]) };
  };
  return [
    ...(biases.length > 0 ? [() => ({ biases })] : []),
    ...(frequency_penalty || presence_penalty ? [penalise] : []),
  ];
}

function schemaOf({ response_format: format }: CommonBody): object | undefined {
  if (format?.type === "json_schema") return format.json_schema.schema ?? { type: "object" };
  return format?.type === "json_object" ? { type: "object" } : undefined;
}

export interface Call {
  readonly controls: Controls;
  readonly extras: Extras;
  /** How many outputs are wanted. */
  readonly count: number;
  /** Whether each sentence gets a search of its own. */
  readonly inPieces: boolean;
}

/** `loaded` are the server's flags. An option under "steerbeam" overrides the protocol's field for it. */
export function callOf(body: CommonBody, logProbs: number | undefined, loaded: GenerationFlags): Call {
  const own = ownFields(body.steerbeam);
  const { require, forbid, structure, glossary, schema, pattern, choice, phrasesFrom, checker, ...plain } = {
    ...samplingOf(body, own),
    maxNewTokens: body.max_tokens,
    best: body.n ?? 1,
    stop: body.stop === undefined ? undefined : [body.stop].flat().filter(Boolean),
    tokenLogProbs: logProbs,
    schema: schemaOf(body),
    ...own,
  } as GenerateOptions & Pick<Controls, "structure">;
  const isShaped = (schema ?? pattern ?? choice) !== undefined;
  if (plain.grounded && !isShaped && (checker ?? loaded.checker) === undefined) {
    refuseField(
      "steerbeam.grounded",
      'needs a checker. Start the server with --checker, or set "checker" to overlap or none.',
    );
  }
  if (structure && loaded.guide === undefined)
    refuseField("steerbeam.structure", "needs a guide. Start the server with --guide.");
  const adjust = (options: GenerateOptions): GenerateOptions => ({
    ...options,
    checker: checker ?? (isShaped ? undefined : options.checker),
    phrasesFrom,
    rules: rulesOf(body),
  });
  return {
    controls: { require, forbid, structure, glossary, schema, pattern, choice },
    extras: { row: {}, flags: { ...plain, ...loaded, input: "-" } as GenerationFlags, adjust },
    count: typeof plain.best === "number" ? plain.best : 1,
    inPieces: isInPieces(plain),
  };
}
