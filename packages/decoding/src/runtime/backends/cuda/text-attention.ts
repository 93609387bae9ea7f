// Attention within whole texts. Those of one pass are padded to one length, so that all share each product.
//
//   grouped  [texts, length]         the rows of each text
//   places   [rows]                  where each row is among those
//   mask     [texts, 1, 1, length]   added to the scores

import { scaled, type Tensor } from "../../../checkpoint/weights/tensor.js";
import type { Attention, CrossAttention, Heads, RelativePositions } from "../../../models/operations.js";
import { type DeviceGraph, NEVER, type Typed } from "./graph.js";
import { rotate } from "./rotary.js";
import type { Storage } from "./storage.js";

/** From `[texts, length, heads, size]` to a matrix for each text and head, with a row or a column for each token. */
const AS_ROWS = [0, 2, 1, 3];
const AS_COLUMNS = [0, 2, 3, 1];

/** Further scores, from the scaled queries as rows and the keys as columns. */
type Scorer = (queries: string, keys: string) => string;

export class TextAttention {
  constructor(
    private readonly graph: DeviceGraph,
    private readonly storage: Storage,
  ) {}

  async overText(attention: Attention, input: string): Promise<Typed> {
    const { width, heads, causal, relativeBias, rotary, window, positions } = attention;
    const kind = relativeBias ?? (causal ? "causal" : window);
    const bias = kind ? await this.graph.once(kind, () => this.#bias(kind)) : this.#mask();
    const parts = this.graph
      .split(input, [width, width, width])
      .map((part, at) => (rotary && at < 2 ? rotate(this.graph, part, rotary, heads.count, heads.size) : part));
    return this.#attend(parts, heads, bias, positions && (await this.#positionScores(positions, heads)));
  }

  /** Cross-attention to a memory of the same rows, which the same graph computes. */
  overMemory({ width, heads }: CrossAttention, queries: string, memory: string): Typed {
    return this.#attend([queries, ...this.graph.split(memory, [width, width])], heads, this.#mask());
  }

  /** Even attention to all of a text's rows is their mean. */
  mean(rows: string, width: number): string {
    const { graph } = this;
    const shares = graph.node("Softmax", [graph.reshape(this.#mask(), [0, 1, -1])]);
    return graph.reshape(graph.node("MatMul", [shares, this.#grouped(rows)]), [-1, width]);
  }

  #attend([queries, keys, values]: readonly string[], heads: Heads, bias: string, added?: Scorer): Typed {
    const { count, size, scale } = heads;
    const { graph } = this;
    const { type } = this.storage;
    const byHead = (rows: string, perm = AS_ROWS) => this.#byHead(this.#grouped(rows), heads, perm);
    const [left, right] = [byHead(graph.times(queries!, scale)), byHead(keys!, AS_COLUMNS)];
    const products = graph.node("MatMul", [left, right]);
    const scores = added ? graph.node("Add", [products, added(left, right)]) : products;
    const shares = graph.narrow(graph.node("Softmax", [graph.node("Add", [scores, bias])]), type);
    const mixed = graph.rounded(type, "MatMul", [shares, byHead(graph.narrow(values!, type))]);
    const padded = graph.reshape(graph.node("Transpose", [mixed], { perm: [0, 2, 1, 3] }), [-1, count * size]);
    return { name: graph.node("Gather", [padded, graph.indices("places", "rows")]), type };
  }

  /** Each token is multiplied by the positions that its text reaches, and each pair then takes its own product. */
  async #positionScores({ keys, queries, buckets }: RelativePositions, heads: Heads): Promise<Scorer> {
    const { graph, storage } = this;
    const { reached, choices } = graph.once(buckets, () => this.#reached(buckets, heads));
    const table = async (tensor: Tensor, perm: number[]) =>
      this.#byHead(graph.node("Gather", [await storage.tensor(graph, tensor), reached]), heads, perm);
    const [positionKeys, positionQueries] = [
      await table(keys, AS_COLUMNS),
      await table(scaled(queries, heads.scale), AS_ROWS),
    ];
    const chosen = (factors: string[], axis: number) =>
      graph.node("GatherElements", [graph.node("MatMul", factors), choices], { axis });
    return (left, right) => graph.node("Add", [chosen([left, positionKeys], 3), chosen([positionQueries, right], 2)]);
  }

  /**
   * `reached`, `[texts, 2 × length]`, has the buckets of the offsets 0, -0, 1, -1 and so on. `choices`,
   * `[texts, heads, length, length]`, has the place of each pair's offset among those.
   */
  #reached(buckets: Int32Array, heads: Heads): { reached: string; choices: string } {
    const { graph } = this;
    const integers = (values: number | number[]) => graph.constant("int64", values);
    const positions = this.#grouped(graph.indices("positions", "rows"));
    const signed = graph.node("Mul", [graph.reshape(positions, [0, -1, 1]), integers([1, -1])]);
    const columns = graph.node("Add", [graph.reshape(signed, [0, -1]), integers((buckets.length - 1) / 2)]);
    const doubled = graph.node("Mul", [graph.reshape(this.#offsets(positions), [0, 0, 0, 1]), integers(2)]);
    const places = graph.node("Max", [doubled, graph.node("Sub", [integers(1), doubled])]);
    const forEachHead = graph.node("Add", [places, integers(new Array<number>(heads.count).fill(0))]);
    return {
      reached: graph.node("Gather", [integers([...buckets]), columns]),
      choices: graph.node("Transpose", [forEachHead], { perm: [0, 3, 1, 2] }),
    };
  }

  #byHead(texts: string, { count, size }: Heads, perm: number[]): string {
    return this.graph.node("Transpose", [this.graph.reshape(texts, [0, 0, count, size])], { perm });
  }

  /** `[texts, length, length]`: each key's position less each query's. */
  #offsets(positions: string): string {
    const { graph } = this;
    return graph.node("Sub", [graph.reshape(positions, [0, 1, -1]), graph.reshape(positions, [0, -1, 1])]);
  }

  #grouped(rows: string): string {
    return this.graph.node("Gather", [rows, this.graph.indices("grouped", "texts", "length")]);
  }

  #mask(): string {
    return this.graph.input("mask", "float32", ["texts", 1, 1, "length"]);
  }

  /** The mask, plus whatever depends on a key's position less the query's. A number is a window. */
  async #bias(kind: Tensor | "causal" | number): Promise<string> {
    const { graph } = this;
    const offsets = this.#offsets(this.#grouped(graph.indices("positions", "rows")));
    if (typeof kind === "number") {
      const byText = graph.reshape(graph.windowAt(kind, offsets), [0, 0, 0, 1]);
      return graph.node("Add", [graph.node("Transpose", [byText], { perm: [0, 3, 1, 2] }), this.#mask()]);
    }
    const byHead =
      kind === "causal"
        ? graph.biasAt(graph.reshape(graph.constant("float32", [0, 0, NEVER]), [1, -1]), 1, offsets)
        : graph.biasAt(await this.storage.tensor(graph, kind), (kind.shape[1]! - 1) / 2, offsets);
    return graph.node("Add", [graph.node("Transpose", [byHead], { perm: [1, 0, 2, 3] }), this.#mask()]);
  }
}
