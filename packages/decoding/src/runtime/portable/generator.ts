import { Copier, type DecoderRow, SteerbeamError, select } from "@steerbeam/core-native";
import type { InferenceSession } from "onnxruntime-node";
import type { Built } from "../graphs/cache.js";
import { graphPath } from "../graphs/lowering.js";
import type { GeneratorFacts } from "../../models/model.js";
import { COPY_OUTPUTS, ENCODER_GRAPH, NEW_KEY_VALUES, PICKED, RESULT, STEP_GRAPH } from "../graphs/names.js";
import { type EngineOptions, ROW, type Step } from "../engine.js";
import { checkIds, checkLength, countUp } from "../feeds.js";
import { Pool, type Rows } from "./pool.js";
import { type Feeds, integers, openSession, run } from "./session.js";

/** A prompt's rows in one run. Scores take memory in proportion to this times the prompt's length. */
const TRUNK_CHUNK = 128;

interface Tree {
  readonly pool: Pool;
  /** The encoder's keys and values, if there is an encoder. */
  readonly source: Feeds;
  /** A prompt takes the pool's first slots, and the caller's slots follow them. */
  readonly trunkLength: number;
  readonly copier?: Copier;
}

/** A generator's sessions and trees. Runs block the thread. */
export class SessionGenerator {
  readonly #facts: GeneratorFacts;
  readonly #encoder: InferenceSession | undefined;
  readonly #decoder: InferenceSession;
  readonly #trees = new Map<number, Tree>();

  private constructor(facts: GeneratorFacts, encoder: InferenceSession | undefined, decoder: InferenceSession) {
    this.#facts = facts;
    this.#encoder = encoder;
    this.#decoder = decoder;
  }

  static async load({ folder, facts }: Built<GeneratorFacts>, options: EngineOptions): Promise<SessionGenerator> {
    const open = (name: string) => openSession(graphPath(folder, name), options);
    const encoder = facts.shape.kind === "encoder-decoder" ? await open(ENCODER_GRAPH) : undefined;
    return new SessionGenerator(facts, encoder, await open(STEP_GRAPH));
  }

  async open(id: number, context: Int32Array, copyGate?: Float32Array): Promise<void> {
    const { shape, treeLayers } = this.#facts;
    if (this.#encoder) {
      this.#trees.set(id, await this.#encode(context, copyGate));
      return;
    }
    checkLength(context.length + 1, 1, shape.maxPositions);
    const tree = { pool: new Pool(treeLayers, context.length), source: {}, trunkLength: context.length };
    for (let first = 0; first < context.length; first += TRUNK_CHUNK) {
      const tokens = context.subarray(first, first + TRUNK_CHUNK);
      const rows = { tokens, slots: countUp(tokens.length, first), parents: countUp(tokens.length, first - 1) };
      await this.#advance(tree, rows, new Int32Array());
    }
    this.#trees.set(id, tree);
  }

  async step({ rows, outputs, queries }: Step): Promise<{ answers: Float64Array; selectMs: number }> {
    const { vocabularySize } = this.#facts.shape;
    const field = (row: number, name: keyof typeof ROW) => rows[row * ROW.width + ROW[name]]!;
    const count = rows.length / ROW.width;
    const parts: Float32Array[] = [];
    for (let first = 0, end = 0; first < count; first = end) {
      const id = field(first, "tree");
      while (end < count && field(end, "tree") === id) end++;
      const tree = this.#trees.get(id);
      if (!tree) throw new SteerbeamError("INVALID_STEP", `Tree ${id} is not open.`);
      const column = (name: keyof typeof ROW, shift = 0) =>
        countUp(end - first, first).map((row) => field(row, name) + shift);
      // The root's parent, -1, lands on the trunk's last slot.
      const { trunkLength } = tree;
      const own = {
        tokens: column("token"),
        slots: column("slot", trunkLength),
        parents: column("parent", trunkLength),
      };
      const picked = outputs.filter((row) => row >= first && row < end).map((row) => row - first);
      const results = await this.#advance(tree, own, picked);
      for (const [output, row] of picked.entries()) tree.copier?.mix(...decoderRow(results, row, output));
      parts.push(results[RESULT]!.data as Float32Array);
    }
    const start = performance.now();
    const answers = select(joined(parts), vocabularySize, queries);
    return { answers, selectMs: performance.now() - start };
  }

  async observe(source: Int32Array, tokens: Int32Array): Promise<Float32Array> {
    checkIds(tokens, this.#facts.shape.vocabularySize);
    const tree = await this.#encode(source, new Float32Array());
    const slots = countUp(tokens.length - 1);
    const rows = { tokens: tokens.subarray(0, -1), slots, parents: countUp(slots.length, -1) };
    const results = await this.#advance(tree, rows, slots);
    return joined(Array.from(slots, (row) => tree.copier!.observe(...decoderRow(results, row, row), tokens[row + 1]!)));
  }

  close(id: number): void {
    this.#trees.delete(id);
  }

  async dispose(): Promise<void> {
    await this.#encoder?.release();
    await this.#decoder.release();
  }

  async #encode(tokens: Int32Array, copyGate: Float32Array | undefined): Promise<Tree> {
    const { shape, sourceVocabularySize, treeLayers, crossLayers } = this.#facts;
    checkLength(tokens.length, 1, shape.maxPositions);
    checkIds(tokens, sourceVocabularySize);
    const feeds = { tokens: integers(tokens), positions: integers(countUp(tokens.length)) };
    const encoded = await run(this.#encoder!, feeds, copyGate ? [] : COPY_OUTPUTS.encoder);
    const { sourceStates, sourceMemory, ...source } = encoded;
    const tree = { pool: new Pool(treeLayers, 0), source, trunkLength: 0 };
    if (!copyGate) return tree;
    const { count, scale } = crossLayers.at(-1)!;
    const [states, memory] = [sourceStates!.data as Float32Array, sourceMemory!.data as Float32Array];
    return { ...tree, copier: new Copier(tokens, states, memory, count, scale, copyGate) };
  }

  /** Writes the rows' keys and values. The result holds the logits of the `picked` ones. */
  async #advance({ pool, source, copier }: Tree, rows: Rows, picked: Int32Array): Promise<Feeds> {
    const { vocabularySize, maxPositions } = this.#facts.shape;
    checkIds(rows.tokens, vocabularySize);
    const feeds = pool.link(rows);
    if ((feeds.positions!.data as Int32Array).some((position) => position >= maxPositions)) {
      throw new SteerbeamError("INVALID_STEP", `A row lies past the ${maxPositions} positions that the model has.`);
    }
    const results = await run(
      this.#decoder,
      { ...feeds, ...source, [PICKED]: integers(picked) },
      copier ? [] : COPY_OUTPUTS.step,
    );
    pool.store(rows.slots, results[NEW_KEY_VALUES]!.data as Float32Array);
    return results;
  }
}

/** The row `row` of a run, which is its output number `output`. */
function decoderRow(results: Feeds, row: number, output: number): DecoderRow {
  const part = (name: string, index: number) => {
    const { data, dims } = results[name]!;
    return (data as Float32Array).subarray(index * dims[1]!, (index + 1) * dims[1]!);
  };
  const [queries, states, inputs] = COPY_OUTPUTS.step;
  return [part(queries, row), part(states, output), part(inputs, row), part(RESULT, output)];
}

function joined(parts: readonly Float32Array[]): Float32Array {
  if (parts.length === 1) return parts[0]!;
  const whole = new Float32Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}
