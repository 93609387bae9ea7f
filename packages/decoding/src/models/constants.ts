// Layers whose input is a constant. They are computed once, in doubles, when the graph is built.

import { inTurns, type Tensor } from "../checkpoint/weights/tensor.js";

/** A module's weight and bias. */
export type Module = readonly [weight: Tensor, bias: Tensor];

/** The layer norm of each row. */
export function normalised(matrix: Tensor, [gain, bias]: Module, epsilon: number): Tensor {
  const width = matrix.shape[1]!;
  return {
    shape: matrix.shape,
    async read() {
      const [values, gains, biases] = [await matrix.read(), await gain.read(), await bias.read()];
      for (let at = 0; at < values.length; at += width) {
        const row = values.subarray(at, at + width);
        const mean = row.reduce((sum, value) => sum + value, 0) / width;
        const deviation = Math.sqrt(row.reduce((sum, value) => sum + (value - mean) ** 2, 0) / width + epsilon);
        for (let i = 0; i < width; i++) row[i] = ((row[i]! - mean) / deviation) * gains[i]! + biases[i]!;
      }
      return values;
    },
  };
}

/** `matrix × weightᵀ + bias`, for a matrix with an even number of rows. */
export function projected(matrix: Tensor, [weight, bias]: Module): Tensor {
  const [rows, outputs, inputs] = [matrix.shape[0]!, weight.shape[0]!, weight.shape[1]!];
  return {
    shape: [rows, outputs],
    async read() {
      const [values, weights] = [Float64Array.from(await matrix.read()), Float64Array.from(await weight.read())];
      const biases = await bias.read();
      const result = new Float32Array(rows * outputs);
      await inTurns(rows / 2, 2 * weights.length, (from, to) => {
        for (let row = 2 * from; row < 2 * to; row += 2) {
          const pair = values.subarray(row * inputs, (row + 2) * inputs);
          projectPair(pair, weights, biases, result.subarray(row * outputs, (row + 2) * outputs));
        }
      });
      return result;
    },
  };
}

/** Two rows by two outputs at a time, so that each value read serves two sums, and no sum waits for another. */
function projectPair(pair: Float64Array, weights: Float64Array, biases: Float32Array, result: Float32Array): void {
  const [inputs, outputs] = [pair.length >> 1, biases.length];
  for (let left = 0; left < outputs; left += 2) {
    const right = Math.min(left + 1, outputs - 1);
    const leftAt = left * inputs;
    const rightAt = right * inputs;
    let upperLeft = 0;
    let upperRight = 0;
    let lowerLeft = 0;
    let lowerRight = 0;
    for (let i = 0; i < inputs; i++) {
      const upper = pair[i]!;
      const lower = pair[inputs + i]!;
      const leftWeight = weights[leftAt + i]!;
      const rightWeight = weights[rightAt + i]!;
      upperLeft += upper * leftWeight;
      upperRight += upper * rightWeight;
      lowerLeft += lower * leftWeight;
      lowerRight += lower * rightWeight;
    }
    result[left] = upperLeft + biases[left]!;
    result[right] = upperRight + biases[right]!;
    result[outputs + left] = lowerLeft + biases[left]!;
    result[outputs + right] = lowerRight + biases[right]!;
  }
}
