import { setImmediate } from "node:timers/promises";

/** Constant values, not read until a lowering asks: a whole model is described and checked before any weight is. */
export interface Tensor {
  readonly shape: readonly number[];
  /** Row-major, in an array that the caller may change. */
  read(): Promise<Float32Array>;
}

export const elementsOf = (shape: readonly number[]): number => shape.reduce((size, extent) => size * extent, 1);

export const sizeOf = (tensor: Tensor): number => elementsOf(tensor.shape);

/** A matrix whose values follow from a formula. */
export function tabulate(rows: number, columns: number, value: (row: number, column: number) => number): Tensor {
  return {
    shape: [rows, columns],
    read: async () => new Float32Array(rows * columns).map((_, at) => value(Math.floor(at / columns), at % columns)),
  };
}

/** Joins tensors along their first axis. */
export function stack(parts: readonly Tensor[]): Tensor {
  if (parts.length === 1) return parts[0]!;
  const stacked: Tensor = {
    shape: [parts.reduce((rows, part) => rows + part.shape[0]!, 0), ...parts[0]!.shape.slice(1)],
    async read() {
      const values = new Float32Array(sizeOf(stacked));
      let at = 0;
      for (const part of parts) {
        values.set(await part.read(), at);
        at += sizeOf(part);
      }
      return values;
    },
  };
  return stacked;
}

export function dropRows(matrix: Tensor, count: number): Tensor {
  const [rows, columns] = matrix.shape as [number, number];
  return { shape: [rows - count, columns], read: async () => (await matrix.read()).subarray(count * columns) };
}

export function scaled(tensor: Tensor, factor: number): Tensor {
  return { shape: tensor.shape, read: async () => (await tensor.read()).map((value) => value * factor) };
}

export function transposed(matrix: Tensor): Tensor {
  const [rows, columns] = matrix.shape as [number, number];
  return {
    shape: [columns, rows],
    async read() {
      const values = await matrix.read();
      const result = new Float32Array(values.length);
      for (let row = 0; row < rows; row++) {
        for (let column = 0; column < columns; column++) result[column * rows + row] = values[row * columns + column]!;
      }
      return result;
    },
  };
}

/** `matrix + scale × left × right`, where `left` is `[rows, rank]` and `right` is `[rank, columns]`. */
export function plusProduct(matrix: Tensor, left: Tensor, right: Tensor, scale: number): Tensor {
  const [rank, columns] = right.shape as [number, number];
  return {
    shape: matrix.shape,
    async read() {
      const [values, a, b] = await Promise.all([matrix.read(), left.read(), right.read()]);
      const sums = new Float64Array(columns);
      await inTurns(left.shape[0]!, rank * columns, (from, to) => {
        for (let row = from; row < to; row++) {
          sums.set(values.subarray(row * columns, (row + 1) * columns));
          for (let k = 0; k < rank; k++) {
            const factor = scale * a[row * rank + k]!;
            for (let i = 0; i < columns; i++) sums[i]! += factor * b[k * columns + i]!;
          }
          values.set(sums, row * columns);
        }
      });
      return values;
    },
  };
}

/** Weights to work through between turns of the event loop: a few milliseconds' worth. */
const WEIGHTS_PER_TURN = 2 ** 20;

/** Runs `work` over ranges of a matrix's rows, and lets the caller's event loop turn between them. */
export async function inTurns(rows: number, columns: number, work: (from: number, to: number) => void): Promise<void> {
  const rowsPerTurn = Math.ceil(WEIGHTS_PER_TURN / columns);
  for (let from = 0; from < rows; from += rowsPerTurn) {
    work(from, Math.min(from + rowsPerTurn, rows));
    await setImmediate();
  }
}
