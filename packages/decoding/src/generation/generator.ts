import { SteerbeamError } from "@steerbeam/core-native";
import { pMapIterable } from "p-map";
import type { ChatMessage } from "../checkpoint/types.js";
import type { StandIn } from "../constraints/stand-ins.js";
import { Admission, type Lane } from "../runtime/admission.js";
import type { GeneratorEngine } from "../runtime/engine.js";
import { type Recorder, SILENT } from "../runtime/recorder.js";
import { type Job, Scheduler } from "../runtime/scheduler.js";
import { Deadline } from "../search/deadline.js";
import { agreedBy, type Hypothesis } from "../search/hypothesis.js";
import type { Tree } from "../search/tree.js";
import { abortable } from "./abort.js";
import { checkLikelihood, type Likelihood, type LikelihoodOptions, prepareLikelihood } from "./likelihood.js";
import { readSource, type Source } from "./messages.js";
import { checkOptions, type GenerateOptions, isInPieces } from "./options.js";
import { sentenceStream } from "./output.js";
import { phrasesFor } from "./phrases.js";
import { type ModelFacts, prepareRequest, type Request } from "./request.js";
import { type GenerateResult, resultOf } from "./result.js";
import { search } from "./search.js";
import { settledText } from "./settled-text.js";
import type { StandardSchema } from "./standard-schema.js";
import { type Progress, streamOf, type TextStream } from "./stream.js";
import { Thinker } from "./thinking.js";
import { inPieces } from "./translation/index.js";

/** A source, alone or with options of its own that override the shared ones. */
export type GenerateInput = string | (Omit<GenerateOptions, "signal"> & { readonly source: string });

/** The same for a conversation. */
export type ChatInput = readonly ChatMessage[] | (Omit<GenerateOptions, "signal"> & { readonly source: Source });

/** One input's result, or why it failed. */
export type GenerateOutcome = (GenerateResult & { readonly error?: undefined }) | { readonly error: SteerbeamError };

export interface TextGenerator extends AsyncDisposable {
  /** With a Standard Schema, the result's `value` has its type. */
  generate<Value>(
    source: Source,
    options: GenerateOptions & { readonly schema: StandardSchema<Value> },
  ): Promise<GenerateResult & { readonly value: Value }>;
  /** Calls that overlap share the model's steps. A call does not wait behind the rows of `generateMany`. */
  generate(source: Source, options?: GenerateOptions): Promise<GenerateResult>;
  /** As `generate`, with the text in pieces as it becomes sure. The work starts at once. */
  stream<Value>(
    source: Source,
    options: GenerateOptions & { readonly schema: StandardSchema<Value> },
  ): TextStream<GenerateResult & { readonly value: Value }>;
  stream(source: Source, options?: GenerateOptions): TextStream;
  /** Results in the inputs' order, from a stream of any length. A bad input fails alone. */
  generateMany(
    inputs: Iterable<GenerateInput | ChatInput> | AsyncIterable<GenerateInput | ChatInput>,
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

const hasOptions = (input: GenerateInput | ChatInput): input is Exclude<GenerateInput | ChatInput, Source> =>
  typeof input === "object" && input !== null && !Array.isArray(input);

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
    // A GPU gains from long inputs side by side too, and admits fewer if its memory runs short.
    const most = batch || engine.onDevice ? { inputs: batch ?? USUAL_BATCH.inputs, tokens: Infinity } : USUAL_BATCH;
    const admission = new Admission({ ...most, bytes: model.memory.bytes });
    const { cacheBytes = 0, tokenBytes } = model.memory;
    this.#scheduler = new Scheduler(engine, admission, recorder, cacheBytes / (tokenBytes || 1));
  }

  generate<Value>(
    source: Source,
    options: GenerateOptions & { readonly schema: StandardSchema<Value> },
  ): Promise<GenerateResult & { readonly value: Value }>;
  generate(source: Source, options?: GenerateOptions): Promise<GenerateResult>;
  generate(source: Source, options?: GenerateOptions): Promise<GenerateResult> {
    return this.#generate("call", source, options, []);
  }

  stream<Value>(
    source: Source,
    options: GenerateOptions & { readonly schema: StandardSchema<Value> },
  ): TextStream<GenerateResult & { readonly value: Value }>;
  stream(source: Source, options?: GenerateOptions): TextStream;
  stream(source: Source, options?: GenerateOptions): TextStream {
    return streamOf((progress, signal) => this.#generate("call", source, options, [signal], progress));
  }

  async *generateMany(
    inputs: Iterable<GenerateInput | ChatInput> | AsyncIterable<GenerateInput | ChatInput>,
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
    const attempt = async (input: GenerateInput | ChatInput): Promise<GenerateOutcome> => {
      const { source, ...own } = hasOptions(input) ? input : { source: input };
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
        context,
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
    source: Source,
    given: GenerateOptions | undefined,
    signals: readonly (AbortSignal | undefined)[],
    progress?: Progress,
  ) {
    const { text: whole, options, conversation } = readSource(source, checkOptions(given), this.#model.shape);
    const deadline = options.maxTime === undefined ? undefined : new Deadline(options.maxTime);
    return abortable([this.#life.signal, options.signal, ...signals], (signal) => {
      const write = async (text: string, own: GenerateOptions, standIns?: readonly StandIn[], model = this.#model) => {
        const thinker = await Thinker.of(own, model);
        const asked = {
          ...(await phrasesFor(text, own, signal)),
          standIns,
          conversation,
          deadline,
          spare: thinker?.spare,
        };
        const request = await this.#recorder.wait("tokenize", () => prepareRequest(text, asked, own, model));
        const shown = progress && standIns ? { ...progress, settled() {} } : progress;
        if (!thinker?.mayThink(request)) return this.run(request, signal, lane, shown);
        const written = await this.#schedule(request, { ...thinker.job(request), signal }, lane, shown);
        // The prompt has been counted once.
        return this.run(await thinker.answerAfter(request, written), signal, lane, shown && { ...shown, opened() {} });
      };
      return isInPieces(options)
        ? inPieces(whole, options, this.#model, write, signal, progress)
        : write(whole, options);
    });
  }

  /** Runs a request that has been checked and tokenised. */
  async run(request: Request, signal?: AbortSignal, lane: Lane = "call", progress?: Progress): Promise<GenerateResult> {
    const onAgreed = (rivals: readonly Hypothesis[]) =>
      progress!.settled(() => settledText(agreedBy(rivals).node.tokens(), request, this.#model));
    const job = {
      bytes: request.bytes,
      search: (tree: Tree) => search(request, tree, progress && onAgreed),
      commit: sentenceStream(request, this.#model.tokenizer),
      signal,
    };
    const found = await this.#schedule(request, job, lane, progress);
    return this.#recorder.wait("detokenize", () => resultOf(found, request, this.#model));
  }

  /** Runs a search that starts from a request's prompt or source. */
  #schedule<Result>(
    { context, copyGate, task, options }: Request,
    { bytes, ...job }: Pick<Job<Result>, "search" | "commit" | "signal"> & { readonly bytes: number },
    lane: Lane,
    progress: Progress | undefined,
  ): Promise<Result> {
    const { shape, memory } = this.#model;
    const sourceTokens = context.length + Number(shape.kind === "decoder-only");
    return this.#scheduler.run({
      ...job,
      ticket: { lane, tokens: context.length, bytes: bytes + context.length * memory.tokenBytes },
      rootToken: task.prefix.at(-1)!,
      guessDepth: options.speculate === false ? undefined : task.maxNewTokens - 1,
      context,
      copyGate,
      onOpen: (cachedTokens) => progress?.opened({ sourceTokens, cachedTokens }),
    });
  }
}
