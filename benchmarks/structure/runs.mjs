// One way of decoding, over a list of documents. Each output is judged and stored as it comes, so a run resumes, and
// runs that share settings share outputs.
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { loadEmbedder, loadGenerator, loadGuide, loadTagger } from "@steerbeam/decoding";
import { bertScore, splitSentences } from "@steerbeam/metrics";
import { readRows } from "../support/rows.mjs";
import { checkpoint, decisionGuide, planOf, promptOf, tagger } from "./prepare.mjs";

export const STOCK = "facebook/bart-large-cnn";
export const BERT_SCORE_MODEL = "sentence-transformers/all-MiniLM-L6-v2";
/** The same for every run. */
const LIMITS = { maxSourceTokens: 256, maxNewTokens: 400, noRepeatNgram: 3 };
/** Documents that run together, and share their CPU time evenly. */
const CHUNK = 30;

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** A file of rows by document, to which the missing ones are added. With no `make`, only those at hand are given. */
async function stored(path, documents, make) {
  const rows = new Map((existsSync(path) ? readRows(path) : []).map((row) => [row.id, row]));
  const missing = make ? documents.filter(({ id }) => !rows.has(id)) : [];
  for (let at = 0; at < missing.length; at += CHUNK) {
    const made = await make(missing.slice(at, at + CHUNK));
    appendFileSync(path, made.map((row) => `${JSON.stringify(row)}\n`).join(""));
    for (const row of made) rows.set(row.id, row);
  }
  return documents.flatMap(({ id }) => rows.get(id) ?? []);
}

/**
 * Settings are `{ model?, unit, decoding?, structure?, verdict? }`. With no `model` it is the fine-tuned one, with no
 * `structure` a plain search, and a `verdict` replaces the plan's decisions.
 */
export class Runs {
  #setup;
  #loaded = new Map();

  constructor(setup) {
    this.#setup = setup;
    mkdirSync(join(setup.work, "runs"), { recursive: true });
  }

  /** Each document with its output, as `{ document, text, sentences, labels, seconds }`. */
  async outputs(settings, documents) {
    const rows = await stored(this.#path(settings, ""), documents, (chunk) => this.#generate(settings, chunk));
    return rows.map((row, index) => ({ ...row, document: documents[index] }));
  }

  /** The same, each with its `bertScore`, unless that was not asked for and is not at hand. */
  async scored(settings, documents) {
    const outputs = await this.outputs(settings, documents);
    const make = async (chunk) => {
      const embedder = await this.#load(BERT_SCORE_MODEL, loadEmbedder, { precision: "int8" });
      const score = ({ text, document }) =>
        bertScore({ candidate: text, references: [document.reference] }, { embedder });
      return Promise.all(chunk.map(async (output) => ({ id: output.id, f1: (await score(output)).f1 })));
    };
    const scores = await stored(this.#path(settings, ".bertscore"), outputs, this.#setup.bertScore && make);
    return scores.length < outputs.length ? outputs : outputs.map((row, i) => ({ ...row, bertScore: scores[i].f1 }));
  }

  guide(name = "meta-review") {
    return this.#load(name, loadGuide);
  }

  async dispose() {
    for (const each of this.#loaded.values()) await each.dispose();
  }

  #path(settings, suffix) {
    const sorted = (_, value) => (value instanceof Object ? Object.fromEntries(Object.entries(value).sort()) : value);
    const key = createHash("sha256").update(JSON.stringify([settings, LIMITS], sorted));
    return join(this.#setup.work, "runs", `${key.digest("hex").slice(0, 12)}${suffix}.jsonl`);
  }

  async #load(name, loader, options) {
    if (!this.#loaded.has(name))
      this.#loaded.set(name, await loader(name, { threads: this.#setup.threads, ...options }));
    return this.#loaded.get(name);
  }

  async #generate({ model, unit, decoding, structure, verdict }, documents) {
    const generator = await this.#load(model ?? checkpoint(this.#setup), loadGenerator);
    const guide = structure && (await this.guide(verdict && decisionGuide(this.#setup).file));
    const judge = await this.#load(tagger(this.#setup).file, loadTagger);
    const inputs = documents.map((document) => {
      const plan = planOf(document, unit).map((label) => (label === "decision" && verdict) || label);
      // A stock checkpoint would copy a plan in its prompt.
      const source = model ? document.source : promptOf(document, unit);
      return { source, structure: structure && { ...structure, plan, guide, unit } };
    });
    const started = cpuSeconds();
    const results = [];
    for await (const result of generator.generateMany(inputs, { ...LIMITS, ...decoding })) {
      if (result.error) throw result.error;
      results.push(result);
    }
    const seconds = (cpuSeconds() - started) / documents.length;
    const rows = [];
    for (const [index, { text, tokens, finish, sentences: planned }] of results.entries()) {
      const sentences = splitSentences(text);
      const [labels, byGuide] = [await judge.tag(sentences), planned.map(({ predicted }) => predicted)];
      rows.push({ id: documents[index].id, text, tokens, finish, sentences, labels, byGuide, seconds });
    }
    return rows;
  }
}
