// Attention within whole texts. Those of one pass are padded to one length, so that all share each product.
//
//   grouped  [texts, length]         the rows of each text
//   places   [rows]                  where each row is among those
//   mask     [texts, 1, 1, length]   added to the scores

import type { Tensor } from "../../../checkpoint/weights/tensor.js";
import type { Attention, CrossAttention, Heads } from "../../../models/operations.js";
import { type DeviceGraph, NEVER } from "./graph.js";
import type { Storage } from "./storage.js";

export class TextAttention {
  constructor(
    private readonly graph: DeviceGraph,
    private readonly storage: Storage,
  ) {}

  async overText({ width, heads, causal, relativeBias }: Attention, input: string): Promise<string> {
    const kind = relativeBias ?? (causal ? "causal" : undefined);
    const bias = kind ? await this.graph.once(kind, () => this.#bias(kind)) : this.#mask();
    return this.#attend(this.graph.split(input, [width, width, width]), heads, bias);
  }

  /** Cross-attention to a memory of the same rows, which the same graph computes. */
  overMemory({ width, heads }: CrossAttention, queries: string, memory: string): string {
    return this.#attend([queries, ...this.graph.split(memory, [width, width])], heads, this.#mask());
  }

  #attend([queries, keys, values]: readonly string[], { count, size, scale }: Heads, bias: string): string {
    const { graph } = this;
    const { type } = this.storage;
    const byHead = (rows: string, perm = [0, 2, 1, 3]) =>
      graph.node("Transpose", [graph.reshape(this.#grouped(rows), [0, 0, count, size])], { perm });
    const scores = graph.node("MatMul", [byHead(graph.times(queries!, scale)), byHead(keys!, [0, 2, 3, 1])]);
    const shares = graph.narrow(graph.node("Softmax", [graph.node("Add", [scores, bias])]), type);
    const mixed = graph.product("MatMul", shares, byHead(graph.narrow(values!, type)), type);
    const padded = graph.reshape(graph.node("Transpose", [mixed], { perm: [0, 2, 1, 3] }), [-1, count * size]);
    return graph.widen(graph.node("Gather", [padded, graph.indices("places", "rows")]), type);
  }

  #grouped(rows: string): string {
    return this.graph.node("Gather", [rows, this.graph.indices("grouped", "texts", "length")]);
  }

  #mask(): string {
    return this.graph.input("mask", "float32", ["texts", 1, 1, "length"]);
  }

  /** The mask, plus whatever depends on a key's position less the query's. */
  async #bias(kind: Tensor | "causal"): Promise<string> {
    const { graph } = this;
    const positions = this.#grouped(graph.indices("positions", "rows"));
    const offsets = graph.node("Sub", [graph.reshape(positions, [0, 1, -1]), graph.reshape(positions, [0, -1, 1])]);
    const byHead =
      kind === "causal"
        ? graph.biasAt(graph.reshape(graph.constant("float32", [0, 0, NEVER]), [1, -1]), 1, offsets)
        : graph.biasAt(await this.storage.tensor(graph, kind), (kind.shape[1]! - 1) / 2, offsets);
    return graph.node("Add", [graph.node("Transpose", [byHead], { perm: [1, 0, 2, 3] }), this.#mask()]);
  }
}
