// Attention over K/V that lie in pages, each of one tree. The products read the tables in place: queries are gathered to
// the pages, and scores back to the rows, so no key or value is copied. For the kinds `tree` and `source`:
//
//   KIND.pageRows    [pages, 1, mostRows]           the rows of the tree that owns each page
//   KIND.pagePlaces  [pages, 1, 1]                  where each page is among its tree's
//   KIND.rowPages    [rows, 1, mostPages]           the pages of each row's tree
//   KIND.rowPlaces   [rows, 1, 1]                   where each row is among its tree's
//   KIND.owned       [rows, 1, mostPages]           1 for a page of `rowPages`, and 0 for its padding
//   KIND.visible     [rows, 1, mostPages × PAGE]    the tokens of those pages that the row attends to
//   offsets          [rows, mostPages × PAGE]       each token's position less the row's
//   written          [rows, 1, 3]                   the page and the place that take each row's keys and values
//   table.N          [pages, key heads, PAGE, size] a layer's keys for even N, and its values for the next
//   updated.N, source.N                             the same on output, and for the sources, which a step only reads

import type { Tensor } from "../../../checkpoint/weights/tensor.js";
import type { CrossAttention, Heads, TreeAttention } from "../../../models/operations.js";
import { DeviceGraph, type FloatType, floats, NEVER, type Typed } from "./graph.js";
import { rotate } from "./rotary.js";
import type { Storage } from "./storage.js";

/** Tokens in a page, as in `cpp/runtime/device_cache.h`. */
const PAGE = 64;

type Kind = "tree" | "source";

const tableInput = (graph: DeviceGraph, name: string, type: FloatType) =>
  graph.input(name, type, [`${name.split(".")[0]}Pages`, "keyHeads", PAGE, "size"]);

/** The type of a layer's keys, and that of its values. */
export const tableTypes = ({ type }: Storage, { largeScores }: Heads): [FloatType, FloatType] => [
  largeScores ? "float32" : type,
  type,
];

/** Adds pages of zeros to a table. */
export function resizeGraph(type: FloatType): DeviceGraph {
  const graph = new DeviceGraph();
  graph.output("result", graph.node("Pad", [tableInput(graph, "table", type), graph.indices("padding", 8)]), type);
  return graph;
}

/** Copies pages within every table. */
export function moveGraph(types: readonly FloatType[]): DeviceGraph {
  const graph = new DeviceGraph();
  for (const [index, type] of types.entries()) {
    const table = tableInput(graph, `table.${index}`, type);
    const pages = graph.node("Gather", [table, graph.indices("from", "moves")]);
    graph.output(`updated.${index}`, graph.node("ScatterND", [table, graph.indices("to", "moves", 1), pages]), type);
  }
  return graph;
}

export class PagedAttention {
  #written = 0;
  #sources = 0;

  constructor(
    private readonly graph: DeviceGraph,
    private readonly storage: Storage,
  ) {}

  overSource({ heads }: CrossAttention, queries: Typed): Typed {
    const tables = tableTypes(this.storage, heads).map((type) =>
      tableInput(this.graph, `source.${this.#sources++}`, type),
    );
    return this.#attend("source", queries, tables, heads, this.#mask("source", heads));
  }

  async overTree({ width, heads, rotary, relativeBias, window }: TreeAttention, input: Typed): Promise<Typed> {
    const { count, keyCount, size } = heads;
    const { graph } = this;
    const [queries, keys, values] = graph.parts(input, [width, keyCount * size, keyCount * size]);
    const turned = (part: Typed, headCount: number) =>
      rotary ? floats(rotate(graph, graph.as(part, "float32"), rotary, headCount, size)) : part;
    const tables = this.write([turned(keys!, keyCount), values!], heads);
    const bias = relativeBias
      ? await graph.once(relativeBias, () => this.#bias(relativeBias, heads))
      : this.#mask("tree", heads, window);
    return this.#attend("tree", turned(queries!, count), tables, heads, bias);
  }

  /** Writes the next layer. The addon binds a table and its update to one buffer, and ScatterND then copies nothing. */
  write(keysAndValues: readonly Typed[], heads: Heads): string[] {
    const { graph } = this;
    const { keyCount, size } = heads;
    const places = graph.once("written", () => {
      const each = graph.constant("int64", Array.from({ length: keyCount }, (_, head) => [0, head, 0]).flat());
      return graph.node("Add", [graph.indices("written", "rows", 1, 3), graph.reshape(each, [keyCount, 3])]);
    });
    return tableTypes(this.storage, heads).map((type, part) => {
      const index = this.#written++;
      const updates = graph.reshape(graph.as(keysAndValues[part]!, type), [0, keyCount, size]);
      const table = tableInput(graph, `table.${index}`, type);
      graph.output(`updated.${index}`, graph.node("ScatterND", [table, places, updates]), type);
      return `updated.${index}`;
    });
  }

  #attend(kind: Kind, queries: Typed, [keys, values]: readonly string[], heads: Heads, bias: string): Typed {
    const { graph } = this;
    const [keyType, type] = tableTypes(this.storage, heads);
    const { count, keyCount, size, scale } = heads;
    const { queryOf, scoresOf, sharesOf, sumsOf, owned } = graph.once(kind, () => this.#indices(kind, count));
    const gather = (value: string, width: number, indices: string, shape: number[]) =>
      graph.reshape(graph.node("Gather", [graph.reshape(value, [-1, width]), indices]), shape);

    // Query heads that share keys ride the row axis: [heads, rows, n] is also [key heads, group × rows, n].
    const asked = gather(graph.as(queries, keyType), size, queryOf, [0, keyCount, -1, size]);
    const byPage = graph.rounded(keyType, "com.microsoft.FusedMatMul", [asked, keys!], {
      transB: 1,
      alpha: { float: scale },
    });
    const shares = graph.node("Softmax", [graph.node("Add", [gather(byPage, PAGE, scoresOf, [0, 0, -1]), bias])]);
    const narrowed = graph.as({ name: shares, type: keyType }, type);
    const sums = graph.rounded(type, "MatMul", [gather(narrowed, PAGE, sharesOf, [0, keyCount, -1, PAGE]), values!]);
    const mixed = graph.rounded(type, "MatMul", [owned, gather(sums, size, sumsOf, [0, 0, -1])]);
    return { name: graph.reshape(mixed, [-1, count * size]), type };
  }

  /** Where each vector that `#attend` gathers lies: by page, `[pages, heads, mostRows]`, or by row, `[rows, heads, mostPages]`. */
  #indices(kind: Kind, count: number) {
    const { graph } = this;
    const input = (name: string, ...shape: (string | number)[]) =>
      graph.indices(`${kind}.${name}`, ...shape.map((size) => (typeof size === "string" ? `${kind}.${size}` : size)));
    const within = (outer: string, size: string, inner: string) =>
      graph.node("Add", [graph.node("Mul", [outer, size]), inner]);
    const heads = graph.reshape(graph.constant("int64", [...Array(count).keys()]), [count, 1]);
    const headsOf = (outer: string) => within(outer, graph.constant("int64", count), heads);
    const queryOf = headsOf(input("pageRows", "pages", 1, "rowsOfPage"));
    const pagesOf = headsOf(input("rowPages", "rows", 1, "pagesOfRow"));
    const scoresOf = within(pagesOf, input("mostRows", 1), input("rowPlaces", "rows", 1, 1));
    return {
      queryOf,
      scoresOf,
      sharesOf: within(queryOf, input("mostPages", 1), input("pagePlaces", "pages", 1, 1)),
      sumsOf: graph.node("Transpose", [scoresOf], { perm: [0, 2, 1] }),
      owned: graph.narrow(
        graph.input(`${kind}.owned`, "float32", ["rows", 1, `${kind}.pagesOfRow`]),
        this.storage.type,
      ),
    };
  }

  /** `bias` where a token is visible. In fp16 the rest is minus infinity, and every row sees at least one token. */
  #masked(kind: Kind, heads: Heads, bias: string): string {
    const { graph } = this;
    const visible = graph.input(`${kind}.visible`, "bool", ["rows", 1, `${kind}.columns`]);
    return graph.narrow(
      graph.node("Where", [visible, bias, graph.constant("float32", NEVER)]),
      tableTypes(this.storage, heads)[0],
    );
  }

  #mask(kind: Kind, heads: Heads, window?: number): string {
    const { graph } = this;
    return graph.once(`${kind}.mask ${window}`, () => {
      if (!window) return this.#masked(kind, heads, graph.constant("float32", 0));
      const offsets = graph.reshape(graph.indices("offsets", "rows", "tree.columns"), [0, 1, -1]);
      return this.#masked(kind, heads, graph.windowAt(window, offsets));
    });
  }

  async #bias(table: Tensor, heads: Heads): Promise<string> {
    const { graph } = this;
    const offsets = graph.indices("offsets", "rows", "tree.columns");
    const byHead = graph.biasAt(await this.storage.tensor(graph, table), (table.shape[1]! - 1) / 2, offsets);
    return this.#masked("tree", heads, graph.node("Transpose", [byHead], { perm: [1, 0, 2] }));
  }
}
