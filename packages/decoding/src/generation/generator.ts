import { SteerbeamError } from "@steerbeam/core-native";
import { pMapIterable } from "p-map";
import type { StandIn } from "../constraints/stand-ins.js";
import { Admission, type Lane } from "../runtime/admission.js";
import type { GeneratorEngine } from "../runtime/engine.js";
import { type Recorder, SILENT } from "../runtime/recorder.js";
import { Scheduler } from "../runtime/scheduler.js";
import { checkSource } from "../validate.js";
import { abortable } from "./abort.js";
import { checkLikelihood, type Likelihood, type LikelihoodOptions, prepareLikelihood } from "./likelihood.js";
import { checkOptions, type GenerateOptions, isInPieces } from "./options.js";
import { sentenceStream } from "./output.js";
import { phrasesFor } from "./phrases.js";
import { type ModelFacts, prepareRequest, type Request } from "./request.js";
import { type GenerateResult, resultOf } from "./result.js";
import { search } from "./search.js";
import type { StandardSchema } from "./shapes/standard-schema.js";
import { inPieces } from "./translation/index.js";

/** A source, alone or with options of its own that override the shared ones. */
export type GenerateInput = string | (Omit<GenerateOptions, "signal"> & { readonly source: string });

/** One input's result, or why it failed. */
export type GenerateOutcome = (GenerateResult & { readonly error?: undefined }) | { readonly error: SteerbeamError };

export interface TextGenerator extends AsyncDisposable {
  /** With a Standard Schema, the result's `value` has its type. */
  generate<Value>(
    source: string,
    options: GenerateOptions & { readonly schema: StandardSchema<Value> },
  ): Promise<GenerateResult & { readonly value: Value }>;
  /** Calls that overlap share the model's steps. A call does not wait behind the rows of `generateMany`. */
  generate(source: string, options?: GenerateOptions): Promise<GenerateResult>;
  /** Results in the inputs' order, from a stream of any length. A bad input fails alone. */
  generateMany(
    inputs: Iterable<GenerateInput> | AsyncIterable<GenerateInput>,
    options?: GenerateOptions,
  ): AsyncIterable<GenerateOutcome>;
  /** How likely each text is as the output for a source. A decoder-only model takes an empty source too. */
  likelihood(source: string, texts: readonly string[], options?: LikelihoodOptions): Promise<Likelihood[]>;
  /** Frees the model. Calls under way are rejected. */
  dispose(): Promise<void>;
}

/** Unasked, short inputs run many at a time and long ones few, as the memory of their K/V follows their tokens. */
const USUAL_BATCH = { inputs: 32, tokens: 3072 };

/** Inputs to read ahead, so that one slow input at the head of a stream does not leave the batch half empty. */
export const readAhead = (batch = USUAL_BATCH.inputs): number => 4 * batch;

export class EngineGenerator implements TextGenerator {
  readonly #engine: GeneratorEngine;
  readonly #model: ModelFacts;
  readonly #batch: number | undefined;
  readonly #scheduler: Scheduler;
  readonly #recorder: Recorder;
  readonly #life = new AbortController();

  constructor(engine: GeneratorEngine, model: ModelFacts, batch?: number, recorder = SILENT) {
    this.#engine = engine;
    this.#model = model;
    this.#batch = batch;
    this.#recorder = recorder;
    const most = batch ? { inputs: batch, tokens: Infinity } : USUAL_BATCH;
    const admission = new Admission({ ...most, bytes: model.memory.bytes });
    this.#scheduler = new Scheduler(engine, admission, recorder);
  }

  generate<Value>(
    source: string,
    options: GenerateOptions & { readonly schema: StandardSchema<Value> },
  ): Promise<GenerateResult & { readonly value: Value }>;
  generate(source: string, options?: GenerateOptions): Promise<GenerateResult>;
  generate(source: string, options?: GenerateOptions): Promise<GenerateResult> {
    return this.#generate("call", source, options, []);
  }

  async *generateMany(
    inputs: Iterable<GenerateInput> | AsyncIterable<GenerateInput>,
    options?: GenerateOptions,
  ): AsyncIterable<GenerateOutcome> {
    const shared = checkOptions(options);
    if (
      typeof inputs !== "object" ||
      inputs === null ||
      !(Symbol.iterator in inputs || Symbol.asyncIterator in inputs)
    ) {
      throw new SteerbeamError(
        "INVALID_SOURCE",
        "generateMany() takes a list of inputs. For one text, use generate().",
      );
    }
    const reading = new AbortController();
    const attempt = async (input: GenerateInput): Promise<GenerateOutcome> => {
      const { source, ...own } = typeof input === "object" && input !== null ? input : { source: input };
      const given = Object.entries(own).filter(([, value]) => value !== undefined);
      try {
        return await this.#generate("row", source, { ...shared, ...Object.fromEntries(given) }, [
          shared.signal,
          reading.signal,
        ]);
      } catch (error) {
        if (error instanceof SteerbeamError && !this.#life.signal.aborted) return { error };
        throw error;
      }
    };
    try {
      yield* pMapIterable(inputs, attempt, { concurrency: readAhead(this.#batch) });
    } finally {
      // The reader may leave early.
      reading.abort();
    }
  }

  async likelihood(source: string, texts: readonly string[], given?: LikelihoodOptions): Promise<Likelihood[]> {
    const options = checkLikelihood(source, texts, given);
    return abortable([this.#life.signal, options.signal], async (signal) => {
      const { context, bytes, ...job } = await prepareLikelihood(source, texts, options, this.#model);
      return this.#scheduler.run({
        ...job,
        ticket: { lane: "call", tokens: context.length, bytes },
        open: (tree) => this.#engine.open(tree, context),
        signal,
      });
    });
  }

  async dispose(): Promise<void> {
    this.#life.abort(new SteerbeamError("DISPOSED", "This model has been disposed. Load it again to use it."));
    await Promise.all([this.#engine.dispose(), this.#model.checkers.dispose()]);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  async #generate(
    lane: Lane,
    source: string,
    given: GenerateOptions | undefined,
    signals: readonly (AbortSignal | undefined)[],
  ) {
    const options = checkOptions(given);
    checkSource(source);
    return abortable([this.#life.signal, options.signal, ...signals], (signal) => {
      const write = async (text: string, own: GenerateOptions, standIns?: readonly StandIn[]) => {
        const asked = { ...(await phrasesFor(text, own, signal)), standIns };
        const request = await this.#recorder.wait("tokenize", () => prepareRequest(text, asked, own, this.#model));
        return this.run(request, signal, lane);
      };
      return isInPieces(options) ? inPieces(source, options, this.#model, write, signal) : write(source, options);
    });
  }

  /** Runs a request that has been checked and tokenised. */
  async run(request: Request, signal?: AbortSignal, lane: Lane = "call"): Promise<GenerateResult> {
    const { context, copyGate, task, bytes } = request;
    const found = await this.#scheduler.run({
      ticket: { lane, tokens: context.length, bytes },
      rootToken: task.prefix.at(-1)!,
      open: (tree) => this.#engine.open(tree, context, copyGate),
      search: (tree) => search(request, tree),
      commit: sentenceStream(request, this.#model.tokenizer),
      signal,
    });
    return this.#recorder.wait("detokenize", () => resultOf(found, request, this.#model));
  }
}
