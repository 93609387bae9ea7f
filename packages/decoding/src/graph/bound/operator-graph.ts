import { create, toBinary } from "@bufbuild/protobuf";
import { AttributeProto_AttributeType, ModelProtoSchema, TensorProto_DataType } from "onnx-buf";
import type { StoredMatrix } from "./weight-file.js";

export type OperatorActivation = "none" | "relu" | "gelu" | "gelu-tanh" | "silu" | "tanh";

/** Queries start at column 0 of their input. Keys and values share an input, which may be the queries' too. */
export interface HeadLayout {
  readonly heads: number;
  readonly key_heads: number;
  readonly head_size: number;
  readonly scale: number;
  readonly key_column: number;
  readonly value_column: number;
  /** The offset of a table `[heads, 2 * bias_reach + 1]`, by the key's position less the query's. */
  readonly bias?: number;
  /** 0 for no bias. */
  readonly bias_reach: number;
}

/** Each operator's inputs and attributes: see docs/runtime.md. Tensors are named by their offsets in the weight file. */
interface Operators {
  Embed: [[ids: string, addend?: string], { table: number; count: number; width: number; scale: number }];
  Linear: [[input: string, gate?: string, residual?: string], StoredMatrix & { activation: OperatorActivation }];
  Norm: [[input: string], { width: number; gains: number; biased: boolean; biases?: number; epsilon: number; centred: boolean }];
  Rotary: [[input: string, positions: string], { heads: number; pairs: number; frequencies: number }];
  SequenceAttention: [[queries: string, keysAndValues: string], HeadLayout & { causal: boolean }];
  KeepContext: [[keysAndValues: string, previous?: string], HeadLayout & { layer: number }];
  ContextAttention: [[queries: string], HeadLayout & { layer: number }];
  TreeAttention: [[queries: string, keysAndValues: string], HeadLayout & { layer: number; trunk: boolean }];
  Gather: [[input: string, rows: string], Record<string, never>];
  Add: [[left: string, right: string], Record<string, never>];
}

const DOMAIN = "steerbeam";
const STOCK_OPERATORS = new Set(["Gather", "Add"]);
const FLOAT_ATTRIBUTES = new Set(["scale", "epsilon"]);
const INPUTS = ["tokens", "positions", "types", "outputs"];

interface Node {
  readonly type: string;
  readonly inputs: readonly string[];
  readonly attributes: object;
}

function attribute([name, value]: [string, string | number | boolean]) {
  const { STRING, FLOAT, INT } = AttributeProto_AttributeType;
  if (typeof value === "string") return { name, type: STRING, s: new TextEncoder().encode(value) };
  return FLOAT_ATTRIBUTES.has(name) ? { name, type: FLOAT, f: Number(value) } : { name, type: INT, i: BigInt(value) };
}

function tensor(name: string, elemType: TensorProto_DataType) {
  return { name, type: { value: { case: "tensorType" as const, value: { elemType } } } };
}

/** An ONNX graph of the addon's operators, over the inputs `tokens`, `positions`, `types` and `outputs`. */
export class OperatorGraph {
  /** By name, which is also the name of the node's one output. */
  readonly #nodes = new Map<string, Node>();

  /** `group` starts the node's name, so that a profile can be summed by it. An input of "" is left out. */
  add<Type extends keyof Operators>(group: string, type: Type, inputs: Operators[Type][0], attributes: Operators[Type][1]): string {
    const name = `${group}/${type}_${this.#nodes.size}`;
    this.#nodes.set(name, { type, inputs: inputs.map((input) => input ?? ""), attributes });
    return name;
  }

  /** The model that computes `output`, with only the nodes that it needs. */
  serialise(output: string): Uint8Array {
    const needed = new Set([output]);
    for (const name of needed) for (const input of this.#nodes.get(name)?.inputs ?? []) needed.add(input);
    const node = [...this.#nodes]
      .filter(([name]) => needed.has(name))
      .map(([name, { type, inputs, attributes }]) => ({
        name,
        opType: type,
        domain: STOCK_OPERATORS.has(type) ? "" : DOMAIN,
        input: [...inputs],
        output: [name === output ? "output" : name],
        attribute: Object.entries(attributes).map(attribute),
      }));
    const graph = {
      name: DOMAIN,
      node,
      input: INPUTS.map((name) => tensor(name, TensorProto_DataType.INT32)),
      output: [tensor("output", TensorProto_DataType.FLOAT)],
    };
    const opsetImport = [
      { domain: "", version: 21n },
      { domain: DOMAIN, version: 1n },
    ];
    return toBinary(ModelProtoSchema, create(ModelProtoSchema, { irVersion: 10n, opsetImport, graph }));
  }
}
