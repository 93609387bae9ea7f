// Makes the output layer fit for fp16, without changing what it computes.
//
// Its weights are embeddings, which share a large common part, and the last norm amplifies a few inputs many times over.
// Rounded as they are, they give more error than all other layers together: GPT-2 then changes one best token in ten.

import { inTurns, type Tensor, tabulate } from "../../../checkpoint/weights/tensor.js";
import type { Linear, Norm, Operation } from "../../../models/operations.js";

/** Relative to the mean gain or spread: an input that is never used, or whose weights are all equal, counts as this. */
const FLOOR = 1e-3;

interface Columns {
  readonly means: Float64Array;
  /** What each input is divided by, and its weights are multiplied by. */
  readonly scales: Float64Array;
}

/**
 * Three exact rewrites of `logits`, where it reads a norm that nothing else does:
 * - the weights' mean over the vocabulary leaves them, and comes back through a product of rank one in floats;
 * - the norm's bias goes into the layer's own;
 * - inputs and weights trade scale until both are about as even (SmoothQuant, Xiao et al., 2023), with the norm's gain
 *   as the measure of an input, so that no sample text is needed.
 */
export function balanceOutput(logits: Operation): Operation {
  if (logits.kind !== "linear" || logits.input.kind !== "norm" || logits.activation || logits.residual) return logits;
  const { weight, input: norm } = logits;
  const [vocabularySize, width] = weight.shape as [number, number];
  let measured: Promise<Columns> | undefined;
  const derived = (shape: number[], read: (columns: Columns) => Promise<Float32Array>): Tensor => ({
    shape,
    read() {
      measured ??= measure(weight, norm.gain);
      return measured.then(read);
    },
  });

  const input: Norm = {
    ...norm,
    gain: derived([width], async ({ scales }) => (await norm.gain.read()).map((gain, at) => gain / scales[at]!)),
    bias: norm.bias && { shape: [width], read: async () => new Float32Array(width) },
  };
  const inFloats = (from: Operation, by: Tensor): Linear => ({
    kind: "linear",
    group: "output",
    width: by.shape[0]!,
    input: from,
    weight: by,
    needs: "float",
  });
  const mean = derived([1, width], async ({ means, scales }) => Float32Array.from(means, (m, at) => m * scales[at]!));
  const ones = tabulate(vocabularySize, 1, () => 1);
  return {
    ...logits,
    input,
    weight: derived([vocabularySize, width], (columns) => rescale(weight, columns)),
    bias: norm.bias ? { shape: [vocabularySize], read: () => foldBias(logits, norm.bias!) } : logits.bias,
    residual: inFloats(inFloats(input, mean), ones),
  };
}

/** Reads a matrix and calls `visit` with each of its rows. */
async function eachRow(matrix: Tensor, visit: (row: Float32Array, index: number) => void): Promise<Float32Array> {
  const [rows, columns] = matrix.shape as [number, number];
  const values = await matrix.read();
  await inTurns(rows, columns, (from, to) => {
    for (let row = from; row < to; row++) visit(values.subarray(row * columns, (row + 1) * columns), row);
  });
  return values;
}

async function measure(weight: Tensor, gain: Tensor): Promise<Columns> {
  const [rows, columns] = weight.shape as [number, number];
  const sums = new Float64Array(columns);
  const squares = new Float64Array(columns);
  await eachRow(weight, (row) => {
    for (let at = 0; at < columns; at++) {
      sums[at]! += row[at]!;
      squares[at]! += row[at]! * row[at]!;
    }
  });
  const means = sums.map((sum) => sum / rows);
  const spreads = floored(squares.map((square, at) => Math.sqrt(Math.max(square / rows - means[at]! ** 2, 0))));
  const gains = floored(Float64Array.from(await gain.read(), Math.abs));
  return { means, scales: gains.map((size, at) => Math.sqrt(size / spreads[at]!)) };
}

function floored(sizes: Float64Array): Float64Array {
  const least = (FLOOR * sizes.reduce((sum, size) => sum + size)) / sizes.length || 1;
  return sizes.map((size) => Math.max(size, least));
}

function rescale(weight: Tensor, { means, scales }: Columns): Promise<Float32Array> {
  return eachRow(weight, (row) => {
    for (let at = 0; at < row.length; at++) row[at] = (row[at]! - means[at]!) * scales[at]!;
  });
}

async function foldBias({ weight, bias, width }: Linear, normBias: Tensor): Promise<Float32Array> {
  const folded = (await bias?.read()) ?? new Float32Array(width);
  const shift = await normBias.read();
  await eachRow(weight, (row, index) => {
    let sum = 0;
    for (let at = 0; at < row.length; at++) sum += row[at]! * shift[at]!;
    folded[index]! += sum;
  });
  return folded;
}
