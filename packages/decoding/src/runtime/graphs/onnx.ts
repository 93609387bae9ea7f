import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import {
  type AttributeProtoSchema,
  AttributeProto_AttributeType as AttributeType,
  TensorProto_DataLocation as DataLocation,
  TensorProto_DataType as DataType,
  ModelProtoSchema,
  type NodeProtoSchema,
  type TensorProtoSchema,
  type ValueInfoProtoSchema,
} from "onnx-buf";
import type { Group } from "../../models/operations.js";
import { type Extent, WEIGHTS_FILE } from "./weight-file.js";

const IR_VERSION = 11n;
/** The CUDA provider has long had every operator of this set. Kernels for later sets come late, and one by one. */
const OPSET = 17n;

export const DATA_TYPES = {
  float32: DataType.FLOAT,
  float16: DataType.FLOAT16,
  bool: DataType.BOOL,
  int32: DataType.INT32,
  int64: DataType.INT64,
} as const;
export type ElementType = keyof typeof DATA_TYPES;

/** A plain number is an integer. */
export type Attribute = number | string | readonly number[] | { readonly float: number };
export type Attributes = Readonly<Record<string, Attribute>>;

/** A size, or the name of one that varies. */
export type Dimension = number | string;

/** An ONNX graph, written node by node. Values are known by their names. */
export class OnnxGraph {
  /** Starts the name of each node that is added, so that a profile can be summed by group. */
  group: Group = "embedding";
  readonly #nodes: MessageInitShape<typeof NodeProtoSchema>[] = [];
  readonly #initializers: MessageInitShape<typeof TensorProtoSchema>[] = [];
  readonly #inputs = new Map<string, MessageInitShape<typeof ValueInfoProtoSchema>>();
  readonly #outputs: MessageInitShape<typeof ValueInfoProtoSchema>[] = [];
  readonly #constants = new Map<string, string>();

  /** Declares an input, unless it is declared already. */
  input(name: string, type: ElementType, shape: readonly Dimension[]): string {
    this.#inputs.set(name, valueInfo(name, type, shape));
    return name;
  }

  /** Makes `value`, which a node gave, an output called `name`. */
  output(name: string, value: string, type: ElementType = "float32"): void {
    // Renamed rather than passed through an Identity, which would copy it.
    const renamed = (names: string[] = []) => names.map((other) => (other === value ? name : other));
    for (const node of this.#nodes) Object.assign(node, { input: renamed(node.input), output: renamed(node.output) });
    this.#outputs.push(valueInfo(name, type));
  }

  /** A few numbers, kept in the graph itself. A bare number is a scalar. */
  constant(type: "float32" | "int64", values: number | readonly number[]): string {
    const key = JSON.stringify([type, values]);
    const known = this.#constants.get(key);
    if (known) return known;
    const list = [values].flat();
    const data = type === "int64" ? { int64Data: list.map(BigInt) } : { floatData: list };
    const name = this.#initializer(type, typeof values === "number" ? [] : [list.length], data);
    this.#constants.set(key, name);
    return name;
  }

  /** A tensor in the weight file. */
  external(type: ElementType, shape: readonly number[], extent: Extent): string {
    const entries = Object.entries({ location: WEIGHTS_FILE, ...extent });
    const externalData = entries.map(([key, value]) => ({ key, value: String(value) }));
    return this.#initializer(type, shape, { dataLocation: DataLocation.EXTERNAL, externalData });
  }

  /** `operator` is a standard one, or is spelt with its domain: `com.microsoft.Gelu`. An absent input is "". */
  node(operator: string, inputs: readonly string[], attributes: Attributes = {}): string {
    return this.nodeWithOutputs(1, operator, inputs, attributes)[0]!;
  }

  nodeWithOutputs(count: number, operator: string, inputs: readonly string[], attributes: Attributes = {}): string[] {
    const dot = operator.lastIndexOf(".");
    const opType = operator.slice(dot + 1);
    const name = `${this.group}/${opType}.${this.#nodes.length}`;
    const output = Array.from({ length: count }, (_, index) => `${name}:${index}`);
    const attribute = Object.entries(attributes).map(([key, value]) => ({ name: key, ...attributeOf(value) }));
    this.#nodes.push({
      name,
      opType,
      domain: operator.slice(0, Math.max(dot, 0)),
      input: [...inputs],
      output,
      attribute,
    });
    return [...output];
  }

  /** A 0 in `shape` keeps that size, and a -1 takes what is left. */
  reshape(value: string, shape: readonly number[]): string {
    return this.node("Reshape", [value, this.constant("int64", shape)]);
  }

  /** Cuts the last axis into parts of these sizes. */
  split(value: string, sizes: readonly number[]): string[] {
    return this.nodeWithOutputs(sizes.length, "Split", [value, this.constant("int64", sizes)], { axis: -1 });
  }

  encode(name: string): Uint8Array {
    const domains = new Set(["", ...this.#nodes.map(({ domain }) => domain)]);
    const model = create(ModelProtoSchema, {
      irVersion: IR_VERSION,
      producerName: "steerbeam",
      opsetImport: [...domains].map((domain) => ({ domain, version: domain === "" ? OPSET : 1n })),
      graph: {
        name,
        node: this.#nodes,
        initializer: this.#initializers,
        input: [...this.#inputs.values()],
        output: this.#outputs,
      },
    });
    return toBinary(ModelProtoSchema, model);
  }

  #initializer(type: ElementType, shape: readonly number[], data: object): string {
    const name = `constant.${this.#initializers.length}`;
    this.#initializers.push({ name, dataType: DATA_TYPES[type], dims: shape.map(BigInt), ...data });
    return name;
  }
}

function attributeOf(value: Attribute): MessageInitShape<typeof AttributeProtoSchema> {
  if (typeof value === "number") return { type: AttributeType.INT, i: BigInt(value) };
  if (typeof value === "string") return { type: AttributeType.STRING, s: new TextEncoder().encode(value) };
  if ("float" in value) return { type: AttributeType.FLOAT, f: value.float };
  return { type: AttributeType.INTS, ints: value.map(BigInt) };
}

function valueInfo(
  name: string,
  type: ElementType,
  shape?: readonly Dimension[],
): MessageInitShape<typeof ValueInfoProtoSchema> {
  const dim = shape?.map((size) => ({
    value:
      typeof size === "number"
        ? ({ case: "dimValue", value: BigInt(size) } as const)
        : ({ case: "dimParam", value: size } as const),
  }));
  return {
    name,
    type: { value: { case: "tensorType", value: { elemType: DATA_TYPES[type], shape: dim && { dim } } } },
  };
}
