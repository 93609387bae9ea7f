// Decodes a list of documents under one set of settings. Each output is judged and stored as it comes, so a run resumes,
// and runs with the same settings share their outputs.
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import {
  type GenerateOptions,
  type GenerateResult,
  type Guide,
  type LoadOptions,
  loadEmbedder,
  loadGenerator,
  loadGuide,
  loadTagger,
  type StructureOptions,
} from "@steerbeam/decoding";
import { bertScore, splitSentences } from "@steerbeam/metrics";
import { jsonLines, readOwnRows } from "../../tools/support/rows.ts";
import { cpuSeconds } from "../../tools/support/usage.ts";
import type { Verdict } from "./decisions.ts";
import { type Document, planOf, promptOf, type Unit } from "./documents.ts";
import { checkpoint, decisionGuide, type Setup, tagger } from "./prepare.ts";

const BERT_SCORE_MODEL = "sentence-transformers/all-MiniLM-L6-v2";
/** The same for every run. */
const LIMITS = { maxSourceTokens: 256, maxNewTokens: 400, noRepeatNgram: 3 };
/** Documents that run together, and share their CPU time evenly. */
const CHUNK = 30;

export type Decoding = Pick<GenerateOptions, "beams" | "lengthPenalty" | "temperature">;
export type Planning = Pick<StructureOptions, "options" | "keep" | "mix" | "guideOn" | "openers">;

export interface Settings {
  /** By default, the fine-tuned one. */
  readonly model?: string;
  readonly unit: Unit;
  readonly decoding?: Decoding;
  /** Without it, the search is plain. */
  readonly structure?: Planning;
  /** Replaces the plan's `decision` labels. */
  readonly verdict?: Verdict;
}

interface StoredOutput extends Pick<GenerateResult, "text" | "tokens" | "finish"> {
  readonly id: string;
  readonly sentences: readonly string[];
  /** The judge's. */
  readonly labels: readonly string[];
  readonly byGuide: readonly string[];
  /** Of CPU time. */
  readonly seconds: number;
}

export interface Output extends StoredOutput {
  readonly document: Document;
  readonly bertScore?: number;
}

/** The rows of a file for these inputs. `make` adds the missing ones; without it, they are left out. */
async function stored<Input extends { id: string }, Row extends { id: string }>(
  path: string,
  inputs: readonly Input[],
  make?: (chunk: Input[]) => Promise<Row[]>,
): Promise<Row[]> {
  const rows = new Map((existsSync(path) ? readOwnRows<Row>(path) : []).map((row) => [row.id, row]));
  const missing = inputs.filter(({ id }) => !rows.has(id));
  for (let at = 0; make && at < missing.length; at += CHUNK) {
    const made = await make(missing.slice(at, at + CHUNK));
    appendFileSync(path, jsonLines(made));
    for (const row of made) rows.set(row.id, row);
  }
  return inputs.flatMap(({ id }) => rows.get(id) ?? []);
}

export class Runs implements AsyncDisposable {
  readonly #setup: Setup;
  readonly #loaded = new Map<string, AsyncDisposable>();

  constructor(setup: Setup) {
    this.#setup = setup;
    mkdirSync(join(setup.work, "runs"), { recursive: true });
  }

  async outputs(settings: Settings, documents: readonly Document[]): Promise<Output[]> {
    const rows = await stored(this.#path(settings, ""), documents, (chunk) => this.#generate(settings, chunk));
    return rows.map((row, index) => ({ ...row, document: documents[index]! }));
  }

  /** The same, with BERTScore. Under --no-bert-score, it is given only if it is already stored. */
  async scored(settings: Settings, documents: readonly Document[]): Promise<Output[]> {
    const outputs = await this.outputs(settings, documents);
    const make = async (chunk: Output[]) => {
      const embedder = await this.#load(BERT_SCORE_MODEL, loadEmbedder, { precision: "int8" });
      const score = ({ text, document }: Output) =>
        bertScore({ candidate: text, references: [document.reference] }, { embedder });
      return Promise.all(chunk.map(async (output) => ({ id: output.id, f1: (await score(output)).f1 })));
    };
    const scores = await stored(this.#path(settings, ".bertscore"), outputs, this.#setup.bertScore ? make : undefined);
    return scores.length < outputs.length ? outputs : outputs.map((row, i) => ({ ...row, bertScore: scores[i]!.f1 }));
  }

  guide(name = "meta-review"): Promise<Guide> {
    return this.#load(name, loadGuide);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const model of this.#loaded.values()) await model[Symbol.asyncDispose]();
  }

  #path(settings: Settings, suffix: string): string {
    const sorted = (_: string, value: unknown) =>
      value instanceof Object ? Object.fromEntries(Object.entries(value).sort()) : value;
    const key = createHash("sha256").update(JSON.stringify([settings, LIMITS], sorted));
    return join(this.#setup.work, "runs", `${key.digest("hex").slice(0, 12)}${suffix}.jsonl`);
  }

  /** A name is always used with the same loader. */
  async #load<Model extends AsyncDisposable>(
    name: string,
    loader: (name: string, options: LoadOptions) => Promise<Model>,
    options?: LoadOptions,
  ): Promise<Model> {
    if (!this.#loaded.has(name)) {
      this.#loaded.set(name, await loader(name, { threads: this.#setup.threads, ...options }));
    }
    return this.#loaded.get(name) as Model;
  }

  async #generate(settings: Settings, documents: readonly Document[]): Promise<StoredOutput[]> {
    const { model, unit, decoding, structure, verdict } = settings;
    const generator = await this.#load(model ?? checkpoint(this.#setup), loadGenerator);
    const guided = structure && {
      ...structure,
      guide: await this.guide(verdict && (await decisionGuide(this.#setup))),
    };
    const judge = await this.#load((await tagger(this.#setup)).file, loadTagger);
    const inputs = documents.map((document) => {
      const plan = planOf(document, unit).map((label) => (label === "decision" && verdict) || label);
      // A checkpoint that is not fine-tuned would copy a plan from its prompt.
      const source = model ? document.source : promptOf(document, unit);
      return { source, structure: guided && { ...guided, plan, unit } };
    });
    const started = cpuSeconds();
    const results: GenerateResult[] = [];
    for await (const result of generator.generateMany(inputs, { ...LIMITS, ...decoding })) {
      if (result.error) throw result.error;
      results.push(result);
    }
    const seconds = (cpuSeconds() - started) / documents.length;
    const rows: StoredOutput[] = [];
    for (const [index, { text, tokens, finish, sentences: planned }] of results.entries()) {
      const sentences = splitSentences(text);
      const [labels, byGuide] = [await judge.tag(sentences), planned.map(({ predicted }) => predicted)];
      rows.push({ id: documents[index]!.id, text, tokens, finish, sentences, labels, byGuide, seconds });
    }
    return rows;
  }
}
