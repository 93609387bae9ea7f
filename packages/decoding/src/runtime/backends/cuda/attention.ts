// Attention over groups of rows, each a sequence or a tree, padded to one size so that all share each product.
//
//   grouped          [groups, groupRows]     the rows of each group
//   places           [rows]                  where each row is among those
//   columns          [groups, columns]       the entries of the tables that a tree's rows attend to
//   columnPositions  [groups, columns]
//   mask             [groups, 1, groupRows or 1, columns], added to the scores
//   sourceColumns, sourceMask                the same for a tree's source
//   written          [rows, 1]               the entry that takes each row's keys and values
//   table.N          [entries, key width]    a layer's keys for even N, and its values for the next; `updated.N` on output

import type { Attention, CrossAttention, Heads, Rotary, TreeAttention } from "../../../models/operations.js";
import type { Tensor } from "../../../models/tensor.js";
import { DeviceGraph, type FloatType, NEVER } from "./graph.js";
import type { Storage } from "./storage.js";

/** Keys and values, `[entries, key width]`; the entries that each group reads; and what is added to the scores. */
interface Attended {
  readonly tables: readonly string[];
  readonly columns: string;
  readonly bias: string;
}

/** Adds rows of zeros to a table. */
export function growGraph(type: FloatType): DeviceGraph {
  const graph = new DeviceGraph();
  const table = graph.input("table", type, ["entries", "width"]);
  graph.output("result", graph.node("Pad", [table, graph.indices("padding", 4)]), type);
  return graph;
}

/** The attention layers of one graph. */
export class AttentionLowering {
  readonly #graph: DeviceGraph;
  readonly #storage: Storage;
  // What all layers share is computed once.
  readonly #biases = new Map<Tensor | "causal", string>();
  readonly #turns = new Map<Rotary, string[]>();
  /** Those of the latest layer. A decoder layer's cross-attention follows its tree attention, and reads the same. */
  #tables: string[] = [];
  #tableCount = 0;

  constructor(graph: DeviceGraph, storage: Storage) {
    this.#graph = graph;
    this.#storage = storage;
  }

  async overText({ width, heads, causal, relativeBias }: Attention, input: string): Promise<string> {
    const [queries, ...rest] = this.#graph.split(input, [width, width, width]);
    const bias = await this.#bias(relativeBias ?? (causal ? "causal" : undefined), () => this.#groupPositions());
    return this.#attend(queries!, heads, { tables: this.#narrowed(rest), columns: this.#grouped(), bias });
  }

  /** Cross-attention to a memory of the same rows, which the same graph computes. */
  overMemory({ width, heads }: CrossAttention, queries: string, memory: string): string {
    const tables = this.#narrowed(this.#graph.split(memory, [width, width]));
    return this.#attend(queries, heads, { tables, columns: this.#grouped(), bias: this.#mask() });
  }

  /** Writes a memory to the next layer's tables, where `overSource` reads it. */
  keepMemory({ width, heads }: CrossAttention, memory: string): void {
    this.#graph.group = "attention";
    this.#write(this.#graph.split(memory, [width, width]), heads);
  }

  overSource({ heads }: CrossAttention, queries: string): string {
    const graph = this.#graph;
    return this.#attend(queries, heads, {
      tables: this.#tables,
      columns: graph.indices("sourceColumns", "groups", "sourceColumns"),
      bias: graph.input("sourceMask", "float32", ["groups", 1, 1, "sourceColumns"]),
    });
  }

  async overTree({ width, heads, rotary, relativeBias }: TreeAttention, input: string): Promise<string> {
    const graph = this.#graph;
    const { count, keyCount, size } = heads;
    const [queries, keys, values] = graph.split(input, [width, keyCount * size, keyCount * size]);
    const turned = (part: string, headCount: number) => (rotary ? this.#rotate(part, rotary, headCount, size) : part);
    this.#write([turned(keys!, keyCount), values!], heads);
    return this.#attend(turned(queries!, count), heads, {
      tables: this.#tables,
      columns: graph.indices("columns", "groups", "columns"),
      bias: await this.#bias(relativeBias, () => graph.indices("columnPositions", "groups", "columns")),
    });
  }

  /** The runtime binds a table and its update to one buffer, and ScatterND then copies nothing. */
  #write(keysAndValues: readonly string[], { keyCount, size }: Heads): void {
    const graph = this.#graph;
    const { type } = this.#storage;
    this.#tables = this.#narrowed(keysAndValues).map((rows) => {
      const index = this.#tableCount++;
      const table = graph.input(`table.${index}`, type, ["entries", keyCount * size]);
      const updated = `updated.${index}`;
      graph.output(updated, graph.node("ScatterND", [table, graph.indices("written", "rows", 1), rows]), type);
      return updated;
    });
  }

  /** Scores are fp32: some models' reach the thousands, where fp16 has no fractions. */
  #attend(queries: string, { count, keyCount, size, scale }: Heads, { tables, columns, bias }: Attended): string {
    const graph = this.#graph;
    const { type } = this.#storage;
    const byHead = (rows: string, indices: string, heads: number, perm: number[]) =>
      graph.node("Transpose", [graph.reshape(graph.node("Gather", [rows, indices]), [0, 0, heads, size])], { perm });
    // Query heads that share keys ride the row axis: [heads, rows, n] is also [key heads, group × rows, n].
    const regroup = (value: string, to: number) => (count === keyCount ? value : graph.reshape(value, [0, to, -1, 0]));

    const asked = regroup(byHead(graph.times(queries, scale), this.#grouped(), count, [0, 2, 1, 3]), keyCount);
    const keys = graph.widen(byHead(tables[0]!, columns, keyCount, [0, 2, 3, 1]), type);
    const scores = graph.node("Add", [regroup(graph.node("MatMul", [asked, keys]), count), bias]);
    const shares = regroup(graph.node("Softmax", [scores]), keyCount);
    const mixed = regroup(
      graph.product("MatMul", shares, byHead(tables[1]!, columns, keyCount, [0, 2, 1, 3]), type),
      count,
    );
    const padded = graph.reshape(graph.node("Transpose", [mixed], { perm: [0, 2, 1, 3] }), [-1, count * size]);
    return graph.widen(graph.node("Gather", [padded, graph.indices("places", "rows")]), type);
  }

  #narrowed(values: readonly string[]): string[] {
    return values.map((value) => this.#graph.narrow(value, this.#storage.type));
  }

  #grouped(): string {
    return this.#graph.indices("grouped", "groups", "groupRows");
  }

  #groupPositions(): string {
    return this.#graph.node("Gather", [this.#graph.indices("positions", "rows"), this.#grouped()]);
  }

  #mask(): string {
    return this.#graph.input("mask", "float32", ["groups", 1, "maskRows", "columns"]);
  }

  /** The mask, plus whatever depends on a key's position less the query's. */
  async #bias(kind: Tensor | "causal" | undefined, keyPositions: () => string): Promise<string> {
    if (kind === undefined) return this.#mask();
    if (this.#biases.has(kind)) return this.#biases.get(kind)!;
    const graph = this.#graph;
    const integer = (value: number) => graph.constant("int64", value);
    const origins = graph.reshape(this.#groupPositions(), [0, -1, 1]);
    const offsets = graph.node("Sub", [graph.reshape(keyPositions(), [0, 1, -1]), origins]);
    const reach = kind === "causal" ? 1 : (kind.shape[1]! - 1) / 2;
    const table =
      kind === "causal"
        ? graph.reshape(graph.constant("float32", [0, 0, NEVER]), [1, -1])
        : await this.#storage.tensor(graph, kind);
    const places = graph.node("Clip", [graph.node("Add", [offsets, integer(reach)]), integer(0), integer(2 * reach)]);
    const byHead = graph.node("Transpose", [graph.node("Gather", [table, places], { axis: 1 })], {
      perm: [1, 0, 2, 3],
    });
    this.#biases.set(kind, graph.node("Add", [byHead, this.#mask()]));
    return this.#biases.get(kind)!;
  }

  #rotate(value: string, rotary: Rotary, count: number, size: number): string {
    const graph = this.#graph;
    if (!this.#turns.has(rotary)) {
      const positions = graph.reshape(graph.toFloats(graph.indices("positions", "rows")), [-1, 1, 1]);
      const frequencies = [...rotary.frequencies];
      // The first half of a head turns against the second, so its angles are negated.
      const signed = graph.constant("float32", [...frequencies.map((each) => -each), ...frequencies]);
      const angles = graph.node("Mul", [positions, signed]);
      const turns = ["Cos", "Sin"].map((operator) => graph.times(graph.node(operator, [angles]), rotary.gain));
      this.#turns.set(rotary, turns);
    }
    const [cosines, sines] = this.#turns.get(rotary)!;
    const heads = graph.reshape(value, [0, count, size]);
    const swapped = graph.node("Concat", graph.split(heads, [size / 2, size / 2]).toReversed(), { axis: -1 });
    const sum = graph.node("Add", [graph.node("Mul", [heads, cosines!]), graph.node("Mul", [swapped, sines!])]);
    return graph.reshape(sum, [0, count * size]);
  }
}
