// Whether a model will run, and in how much memory, from its config alone.
import { readDefaults } from "../../checkpoint/defaults.js";
import { resolveCheckpoint } from "../../checkpoint/index.js";
import { hasCode } from "../../checkpoint/system.js";
import type { Checkpoint, CheckpointOptions } from "../../checkpoint/types.js";
import { sizeOf } from "../../checkpoint/weights/tensor.js";
import { architectureFor } from "../../models/architectures/index.js";
import { costOf, generatorFacts, type Precision } from "../../models/model.js";
import { inOrder, type Operation } from "../../models/operations.js";
import { assumedParameters } from "../../models/parameters.js";
import { isWhole } from "../../models/precision.js";

const TASKS = ["generator", "sequence", "tokens", "hidden"] as const;
const PRECISIONS = ["int8", "fp32", "fp16", "int4"] as const;
/** Node, ONNX Runtime and a tokenizer. */
const RUNTIME_BYTES = 170e6;

export interface Footprint {
  /** The built model: its products and its embedding tables. */
  readonly weightBytes: number;
  /** Once it has run: of the process or, in fp16, of the GPU. Searches come on top. */
  readonly memoryBytes: number;
  /** For a generator: the K/V of a token of the decoder, and of a token of an encoder's source. */
  readonly keyValueBytes?: { readonly token: number; readonly sourceToken: number };
}

export type Forecast = { readonly name: string } & (
  | { readonly runs: false; readonly refusal: { readonly code: string; readonly message: string } }
  | {
      readonly runs: true;
      readonly task: (typeof TASKS)[number];
      readonly precisions: Readonly<Record<Precision, Footprint>>;
    }
);

/** The first task that the checkpoint's head suits. With none, it is refused as a generator. */
function taskOf(checkpoint: Checkpoint): (typeof TASKS)[number] {
  const suits = (task: (typeof TASKS)[number]) => {
    try {
      return Boolean(architectureFor(checkpoint, task));
    } catch (error) {
      return !hasCode(error, "UNSUPPORTED_ARCHITECTURE");
    }
  };
  return TASKS.find(suits) ?? "generator";
}

function describe(checkpoint: Checkpoint, task: (typeof TASKS)[number]) {
  const { generator, encoder } = architectureFor(checkpoint, task);
  const parameters = assumedParameters(checkpoint.name);
  if (task !== "generator") return { result: encoder!(checkpoint, { kind: task })(parameters).output };
  const model = generator!(checkpoint)(parameters);
  const { shape, keyValueWidth } = generatorFacts(model, "fp32");
  readDefaults(checkpoint, shape);
  return { result: model.logits, keyValueWidth };
}

/** Norms and biases are too small to count. The CPU maps a table from its file, and reads only the rows that texts use. */
function weightsOf(operations: readonly Operation[], precision: Precision, logits?: Operation): Footprint {
  const lookups = operations.flatMap((operation) => (operation.kind === "embed" ? operation.lookups : []));
  // A rounded output layer keeps its floats too, as a table.
  const exact = logits?.kind === "linear" && isWhole(precision) ? [logits.weight] : [];
  const tables = new Set([...lookups.map(({ table }) => table), ...exact]);
  const entries = [...tables].reduce((sum, table) => sum + sizeOf(table), 0);
  const { weightBytes: products } = costOf(operations, precision, logits);
  if (precision !== "fp16") return { weightBytes: products + 4 * entries, memoryBytes: products + RUNTIME_BYTES };
  return { weightBytes: products + 2 * entries, memoryBytes: products + 2 * entries };
}

function forecastOf(checkpoint: Checkpoint): Forecast {
  const task = taskOf(checkpoint);
  const { result, keyValueWidth: width } = describe(checkpoint, task);
  const operations = inOrder([result], { memories: true });
  const footprintAt = (precision: Precision): Footprint => {
    const bytes = precision === "fp32" ? 4 : 2;
    const keyValueBytes = width && { token: bytes * width.tree, sourceToken: bytes * width.cross };
    return { ...weightsOf(operations, precision, task === "generator" ? result : undefined), keyValueBytes };
  };
  const precisions = Object.fromEntries(PRECISIONS.map((precision) => [precision, footprintAt(precision)]));
  return { name: checkpoint.name, runs: true, task, precisions: precisions as Record<Precision, Footprint> };
}

/** A model that cannot be found is an error, and one that is not supported is an answer. */
export async function forecastModel(name: string, options: CheckpointOptions = {}): Promise<Forecast> {
  try {
    return forecastOf(await resolveCheckpoint(name, options));
  } catch (error) {
    if (!hasCode(error, "UNSUPPORTED_ARCHITECTURE", "UNSUPPORTED_CONFIG", "UNSUPPORTED_ADAPTER")) throw error;
    return { name, runs: false, refusal: { code: error.code!, message: error.message } };
  }
}
