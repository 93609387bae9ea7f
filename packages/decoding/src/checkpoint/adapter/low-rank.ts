import { setImmediate } from "node:timers/promises";

/** Row-major. */
export interface Matrix {
  readonly values: Float32Array;
  readonly rows: number;
  readonly columns: number;
}

/** A few milliseconds' worth. */
const PRODUCTS_PER_TURN = 1 << 22;

export function transpose({ values, rows, columns }: Matrix): Matrix {
  const turned = values.map((_, i) => values[(i % rows) * columns + Math.floor(i / rows)]!);
  return { values: turned, rows: columns, columns: rows };
}

/** `target += scale * left * right`, for `[rows, rank]` and `[rank, columns]`, letting the event loop turn. */
export async function addProduct(target: Float32Array, left: Matrix, right: Matrix, scale: number): Promise<void> {
  const rowsPerTurn = Math.ceil(PRODUCTS_PER_TURN / right.values.length);
  const sums = new Float64Array(right.columns);
  for (let row = 0; row < left.rows; row++) {
    const targetRow = target.subarray(row * right.columns, (row + 1) * right.columns);
    sums.set(targetRow);
    for (let k = 0; k < left.columns; k++) {
      addScaled(sums, right.values, k * right.columns, scale * left.values[row * left.columns + k]!);
    }
    targetRow.set(sums);
    if ((row + 1) % rowsPerTurn === 0) await setImmediate();
  }
}

function addScaled(sums: Float64Array, values: Float32Array, from: number, factor: number): void {
  for (let i = 0; i < sums.length; i++) sums[i]! += factor * values[from + i]!;
}
