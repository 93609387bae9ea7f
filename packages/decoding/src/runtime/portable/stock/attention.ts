import type { Build } from "../../graphs/lowering.js";
import { type Attributes, DATA_TYPES, type OnnxGraph } from "../../graphs/onnx.js";
import type { Attention, CrossAttention, Heads, Rotary, TreeAttention } from "../../../models/operations.js";
import type { Tensor } from "../../../models/tensor.js";
import { KEY_POSITIONS, MASK, pastKeys, pastValues, sourceKeys, sourceValues } from "../../graphs/names.js";

/** A product for each head. `transBatchA` and `transBatchB` read `[rows, heads, size]` as `[heads, rows, size]`. */
const HEAD_PRODUCT = "com.microsoft.FusedMatMul";

const widthOfKeys = ({ keyCount, size }: Heads) => keyCount * size;

/** The attention layers of one graph. */
export class AttentionLowering {
  /** Each tree layer's keys and then its values, `[rows, key width]`. */
  readonly newKeyValues: string[] = [];
  readonly #graph: OnnxGraph;
  readonly #build: Build;
  // What all layers share is computed once.
  readonly #biases = new Map<Tensor, string>();
  readonly #turns = new Map<Rotary, string[]>();
  #counts: string | undefined;
  #crossLayers = 0;

  constructor(graph: OnnxGraph, build: Build) {
    this.#graph = graph;
    this.#build = build;
  }

  async overText({ width, heads, causal, relativeBias }: Attention, input: string): Promise<string> {
    const graph = this.#graph;
    if (relativeBias && !this.#biases.has(relativeBias)) {
      const bias = await this.#relativeBias(relativeBias, this.#positions());
      this.#biases.set(relativeBias, graph.node("Unsqueeze", [bias, graph.constant("int64", [0])]));
    }
    const bias = relativeBias ? ["", "", this.#biases.get(relativeBias)!] : [];
    const parts = graph.split(graph.reshape(input, [1, -1, 3 * width]), [width, width, width]);
    return this.#fused([...parts, ...bias], heads, { unidirectional: causal ? 1 : 0 });
  }

  /** Cross-attention to a memory that the same graph computes. */
  overMemory({ width, heads }: CrossAttention, queries: string, memory: string): string {
    const graph = this.#graph;
    const keysAndValues = graph.split(graph.reshape(memory, [1, -1, 2 * width]), [width, width]);
    return this.#fused([graph.reshape(queries, [1, -1, width]), ...keysAndValues], heads);
  }

  /** Makes a memory the encoder's output, laid out as `overSource` reads it. */
  exportMemory({ width, heads }: CrossAttention, memory: string): void {
    const graph = this.#graph;
    const layer = this.#crossLayers++;
    const [keys, values] = graph.split(memory, [width, width]).map((part) => this.#byHead(part, heads.count));
    graph.output(sourceKeys(layer), graph.node("Transpose", [keys!], { perm: [1, 2, 0] }));
    graph.output(sourceValues(layer), graph.node("Transpose", [values!], { perm: [1, 0, 2] }));
  }

  overSource({ heads }: CrossAttention, input: string): string {
    const graph = this.#graph;
    const layer = this.#crossLayers++;
    const keys = graph.input(sourceKeys(layer), "float32", [heads.count, heads.size, "sourceTokens"]);
    const values = graph.input(sourceValues(layer), "float32", [heads.count, "sourceTokens", heads.size]);
    const queries = this.#byHead(input, heads.count);
    const scores = graph.node(HEAD_PRODUCT, [queries, keys], { transBatchA: 1, alpha: { float: heads.scale } });
    return this.#byRow(graph.node("MatMul", [graph.node("Softmax", [scores]), values]), heads);
  }

  /** The slots and the new rows are scored apart, because joining their keys would copy the whole pool. */
  async overTree({ width, heads, rotary, relativeBias }: TreeAttention, input: string): Promise<string> {
    const graph = this.#graph;
    const { count, keyCount, size } = heads;
    const layer = this.newKeyValues.length / 2;
    const past = (name: string) => graph.input(name, "float32", ["slots", keyCount, size]);
    const oldKeys = past(pastKeys(layer));
    const oldValues = past(pastValues(layer));
    const parts = graph.split(input, [width, widthOfKeys(heads), widthOfKeys(heads)]);
    const turned = (part: string, headCount: number) => (rotary ? this.#rotate(part, rotary, headCount, size) : part);
    const [queries, keys, values] = [turned(parts[0]!, count), turned(parts[1]!, keyCount), parts[2]!];
    this.newKeyValues.push(keys, values);

    // Query heads that share keys ride the row axis: [heads, rows, n] is also [key heads, group × rows, n].
    const regroup = (value: string, to: number) => (count === keyCount ? value : graph.reshape(value, [to, -1, 0]));
    const grouped = regroup(graph.node("Transpose", [this.#byHead(queries, count)], { perm: [1, 0, 2] }), keyCount);
    const score = (against: string) =>
      graph.node(HEAD_PRODUCT, [grouped, against], { transBatchB: 1, transB: 1, alpha: { float: heads.scale } });
    const scores = graph.node("Concat", [score(oldKeys), score(this.#byHead(keys, keyCount))], { axis: -1 });
    const masked = graph.node("Add", [regroup(scores, count), await this.#treeBias(relativeBias)]);
    const shares = regroup(graph.node("Softmax", [masked]), keyCount);
    const [ofOld, ofNew] = graph.nodeWithOutputs(2, "Split", [shares, this.#columnCounts(oldKeys)], { axis: -1 });
    const mix = (share: string, mixed: string) => graph.node(HEAD_PRODUCT, [share, mixed], { transBatchB: 1 });
    const sum = graph.node("Add", [mix(ofOld!, oldValues), mix(ofNew!, this.#byHead(values, keyCount))]);
    return this.#byRow(regroup(sum, count), heads);
  }

  /** `[slots, rows]`. */
  #columnCounts(slots: string): string {
    const graph = this.#graph;
    const lengthOf = (value: string) => graph.node("Shape", [value], { end: 1 });
    this.#counts ??= graph.node("Concat", [lengthOf(slots), lengthOf(MASK)], { axis: 0 });
    return this.#counts;
  }

  #positions(): string {
    return this.#graph.input("positions", "int32", ["rows"]);
  }

  #fused(inputs: string[], { count, size, scale }: Heads, attributes: Attributes = {}): string {
    const all = { num_heads: count, scale: { float: scale }, ...attributes };
    return this.#graph.reshape(this.#graph.node("com.microsoft.MultiHeadAttention", inputs, all), [-1, count * size]);
  }

  /** From `[rows, width]` to `[rows, heads, size]`. */
  #byHead(value: string, count: number): string {
    return this.#graph.reshape(value, [0, count, -1]);
  }

  /** From `[heads, rows, size]` to `[rows, width]`. */
  #byRow(value: string, { count, size }: Heads): string {
    return this.#graph.reshape(this.#graph.node("Transpose", [value], { perm: [1, 0, 2] }), [-1, count * size]);
  }

  async #treeBias(table: Tensor | undefined): Promise<string> {
    const graph = this.#graph;
    const mask = graph.input(MASK, "float32", ["rows", "columns"]);
    if (!table) return mask;
    if (!this.#biases.has(table)) {
      const bias = await this.#relativeBias(table, graph.input(KEY_POSITIONS, "int32", ["columns"]));
      this.#biases.set(table, graph.node("Add", [bias, mask]));
    }
    return this.#biases.get(table)!;
  }

  /** `[heads, rows, keys]`. */
  async #relativeBias(table: Tensor, keyPositions: string): Promise<string> {
    const graph = this.#graph;
    const integer = (value: number) => graph.constant("int32", value);
    const reach = (table.shape[1]! - 1) / 2;
    const origins = graph.node("Sub", [graph.reshape(this.#positions(), [-1, 1]), integer(reach)]);
    const columns = graph.node("Clip", [graph.node("Sub", [keyPositions, origins]), integer(0), integer(2 * reach)]);
    return graph.node("Gather", [await this.#build.floats(graph, table), columns], { axis: 1 });
  }

  #rotate(value: string, rotary: Rotary, count: number, size: number): string {
    const graph = this.#graph;
    if (!this.#turns.has(rotary)) {
      const positions = graph.node("Cast", [graph.reshape(this.#positions(), [1, -1, 1])], { to: DATA_TYPES.float32 });
      const angles = graph.node("Mul", [positions, graph.constant("float32", [...rotary.frequencies])]);
      const gain = graph.constant("float32", rotary.gain);
      const turns = ["Cos", "Sin"].map((operator) => graph.node("Mul", [graph.node(operator, [angles]), gain]));
      this.#turns.set(rotary, turns);
    }
    const inputs = [graph.reshape(value, [1, -1, count * size]), ...this.#turns.get(rotary)!];
    return graph.reshape(graph.node("RotaryEmbedding", inputs, { num_heads: count }), [-1, count * size]);
  }
}
