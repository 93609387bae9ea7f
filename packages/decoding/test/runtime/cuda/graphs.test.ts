import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fromBinary } from "@bufbuild/protobuf";
import { TensorProto_DataType as DataType, ModelProtoSchema } from "onnx-buf";
import { expect, test } from "vitest";
import { resolveCheckpoint } from "../../../src/checkpoint/index.js";
import { FLOAT_TYPES } from "../../../src/checkpoint/weights/floats.js";
import { openGenerator } from "../../../src/internal.js";
import { cudaBackend } from "../../../src/runtime/backends/cuda/index.js";
import { toHalves } from "../../../src/runtime/backends/cuda/storage.js";
import { encoderBuilder, generatorBuilder } from "../../../src/runtime/graphs/build.js";
import { FP16, modelFolder, references, useScratch } from "../support.js";

const scratch = useScratch();

const FLOATS = ["FLOAT", "FLOAT16"];
const NUMBERS = [...FLOATS, "INT64"];
const allOf = (operators: string, types: string[]) => operators.split(" ").map((name) => [name, types] as const);
/**
 * What the CUDA provider implements at operator set 17, of the types that our graphs have. Before adding one, look in
 * ONNX Runtime's docs/OperatorKernels.md, and see that `npm run test:cuda-dry` places it on the device.
 * `Shape` is left out on purpose: it gives its result to the host, and the nodes after it then follow.
 */
const CUDA_KERNELS = new Map([
  ...allOf("Add Sub Mul Div Max Clip Less Where Cast TopK", NUMBERS),
  ...allOf("Identity Concat Split Reshape Transpose Gather GatherElements ScatterND", NUMBERS),
  ...allOf(
    "Gemm MatMul Softmax LogSoftmax ArgMax Sin Cos Relu Tanh Pad LayerNormalization SimplifiedLayerNormalization",
    FLOATS,
  ),
  ...allOf("com.microsoft.Gelu com.microsoft.FastGelu com.microsoft.QuickGelu com.microsoft.FusedMatMul", FLOATS),
  ...allOf("com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization", FLOATS),
  ...allOf("com.microsoft.RotaryEmbedding", FLOATS),
  ...allOf("And", ["BOOL"]),
]);

/** Each node's operator, and the type that chooses its kernel. */
function kernelsOf(path: string): [string, string][] {
  const { graph, opsetImport } = fromBinary(ModelProtoSchema, readFileSync(path));
  expect(opsetImport.find(({ domain }) => domain === "").version).toBe(17n);
  const types = new Map([
    ...graph.input.map(({ name, type }) => [name, type.value.value.elemType] as const),
    ...graph.initializer.map(({ name, dataType }) => [name, dataType] as const),
  ]);
  return graph.node.map(({ opType, domain, input, output, attribute }) => {
    const type = types.get(input[opType === "Where" ? 1 : 0]);
    const result = { Cast: Number(attribute[0]?.i), Less: DataType.BOOL, ArgMax: DataType.INT64 }[opType] ?? type;
    for (const name of output) types.set(name, result);
    if (opType === "TopK") types.set(output[1], DataType.INT64);
    return [domain ? `${domain}.${opType}` : opType, DataType[type]];
  });
}

test("every node of every architecture has a CUDA kernel for its type", async () => {
  const used = new Set<string>();
  for (const { model, config, trees, texts, head } of references) {
    const checkpoint = await resolveCheckpoint(scratch.copyOf(model, config));
    const build = trees
      ? generatorBuilder(checkpoint, cudaBackend, FP16)
      : encoderBuilder(checkpoint, { kind: texts[0].logits ? head : "hidden" }, cudaBackend, FP16);
    const { folder } = await build();
    for (const file of readdirSync(folder).filter((name) => name.endsWith(".onnx"))) {
      for (const [operator, type] of kernelsOf(join(folder, file))) {
        expect(CUDA_KERNELS.get(operator) ?? [], `${operator} in ${model}'s ${file}`).toContain(type);
        used.add(operator);
      }
    }
  }
  expect([...used].sort()).toEqual([...CUDA_KERNELS.keys()].sort());
});

test.each(["flan-t5", "bart", "llama"])("%s runs each node on the provider asked for, with no copy", async (model) => {
  const folder = scratch.folder();
  const { generator } = await openGenerator(modelFolder(model), FP16, { profilePrefix: join(folder, "trace") });
  await generator.generate("The ferry left the harbour.", { beams: 2, maxNewTokens: 3 });
  await generator.dispose();
  const events = readdirSync(folder).flatMap((file) => JSON.parse(readFileSync(join(folder, file), "utf8")));
  const nodes = events.filter(({ name }) => name.endsWith("_kernel_time")).map(({ args }) => args);
  const provider = `${FP16.device.toUpperCase()}ExecutionProvider`;
  expect(nodes.filter((node) => node.provider !== provider || node.op_name.startsWith("Memcpy"))).toEqual([]);
  // A cast around the write would copy the whole table.
  const writes = nodes.filter(({ op_name, input_type_shape: [table] }) => op_name === "ScatterND" && table.float16);
  expect(writes.length).toBeGreaterThan(0);
});

test("weights round to the nearest fp16, and to the even one on a tie", async () => {
  const finite = Uint16Array.from({ length: 0x7c00 }, (_, bits) => bits);
  const values = new Float32Array(finite.length);
  FLOAT_TYPES.get("F16").widen(finite.buffer, values);
  const between = (share: number) => values.slice(1).map((upper, at) => values[at] + share * (upper - values[at]));
  const lower = finite.slice(0, -1);
  expect(await toHalves(values.map((value) => -value))).toEqual(finite.map((bits) => bits | 0x8000));
  expect(await toHalves(between(0.499))).toEqual(lower);
  expect(await toHalves(between(0.501))).toEqual(finite.slice(1));
  expect(await toHalves(between(0.5))).toEqual(lower.map((bits) => bits + (bits & 1)));
  await expect(toHalves(Float32Array.of(65_520))).rejects.toThrow(/65520.*fp32/);
});
