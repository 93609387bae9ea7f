import { setImmediate } from "node:timers/promises";
import type { Tensor } from "../../models/tensor.js";

/** Weights to round between turns of the event loop: a few milliseconds' worth. */
const WEIGHTS_PER_TURN = 2 ** 20;

export interface Quantised {
  /** `[outputs, inputs]`, from -127 to 127. */
  readonly values: Int8Array;
  /** `[outputs]`. A weight is its value times the scale of its output. */
  readonly scales: Float32Array;
}

/** Runs `work` over ranges of a matrix's rows, and lets the caller's event loop turn between them. */
export async function inTurns(rows: number, columns: number, work: (from: number, to: number) => void): Promise<void> {
  const rowsPerTurn = Math.ceil(WEIGHTS_PER_TURN / columns);
  for (let from = 0; from < rows; from += rowsPerTurn) {
    work(from, Math.min(from + rowsPerTurn, rows));
    await setImmediate();
  }
}

export async function quantise(weight: Tensor): Promise<Quantised> {
  const [outputs, inputs] = weight.shape as [number, number];
  const floats = await weight.read();
  const values = new Int8Array(floats.length);
  const scales = new Float32Array(outputs);
  await inTurns(outputs, inputs, (from, to) => {
    for (let row = from; row < to; row++) {
      const [start, end] = [row * inputs, (row + 1) * inputs];
      scales[row] = quantiseRow(floats.subarray(start, end), values.subarray(start, end));
    }
  });
  return { values, scales };
}

function quantiseRow(floats: Float32Array, values: Int8Array): number {
  let largest = 0;
  for (let at = 0; at < floats.length; at++) {
    const size = Math.abs(floats[at]!);
    if (size > largest) largest = size;
  }
  const inverse = largest > 0 ? 127 / largest : 0;
  // Truncating a positive number rounds without the branch of Math.round.
  for (let at = 0; at < floats.length; at++) values[at] = ((floats[at]! * inverse + 128.5) | 0) - 128;
  return largest / 127;
}
