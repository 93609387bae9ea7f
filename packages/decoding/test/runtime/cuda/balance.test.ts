import { expect, it } from "vitest";
import { tabulate } from "../../../src/checkpoint/weights/tensor.js";
import { embed, outputLayer } from "../../../src/models/layers.js";
import { balanceOutput } from "../../../src/runtime/backends/cuda/balance.js";
import { largestGap } from "../support.js";

const [TOKENS, WIDTH] = [50, 32];
const noise = (seed: number) => Math.sin(seed * seed);
const vector = (length: number, value) => ({ ...tabulate(1, length, (_, at) => value(at)), shape: [length] });

// As in GPT-2: input 0 is amplified, and its weights are nearly the same for every token. Input 1 is never used.
const norm = {
  kind: "norm",
  width: WIDTH,
  input: embed({ table: tabulate(1, WIDTH, () => 0), index: "tokens" }),
  gain: vector(WIDTH, (at) => [200, 0][at] ?? 1),
  bias: vector(WIDTH, noise),
};
const weight = tabulate(TOKENS, WIDTH, (row, at) =>
  at === 0 ? -0.3 + 0.001 * noise(row) : 0.5 * noise(row * WIDTH + at),
);
const logits = outputLayer(norm, weight, vector(TOKENS, noise));
const normalised = Array.from({ length: WIDTH }, (_, at) => noise(at + 1));

/** To the 11 significant bits of fp16. */
function toHalf(value: number): number {
  const unit = 2 ** (Math.floor(Math.log2(Math.abs(value) || 1)) - 10);
  return Math.round(value / unit) * unit;
}

async function evaluate(operation, rounding: boolean): Promise<number[]> {
  const bias = await operation.bias?.read();
  if (operation.kind === "norm")
    return [...(await operation.gain.read())].map((gain, at) => gain * normalised[at] + bias[at]);
  const input = await evaluate(operation.input, rounding);
  const residual = operation.residual && (await evaluate(operation.residual, rounding));
  const exact = !rounding || operation.needs === "float";
  const weights = await operation.weight.read();
  const round = (value: number) => (exact ? value : toHalf(value));
  return Array.from({ length: operation.width }, (_, row) => {
    const product = input.reduce((sum, x, at) => sum + round(x) * round(weights[row * input.length + at]), 0);
    return round(product) + (bias?.[row] ?? 0) + (residual?.[row] ?? 0);
  });
}

it("keeps the logits, and loses far less to rounding", async () => {
  const exact = await evaluate(logits, false);
  const balanced = balanceOutput(logits);
  expect(largestGap(await evaluate(balanced, false), exact)).toBeLessThan(1e-4);
  const errorBefore = largestGap(await evaluate(logits, true), exact);
  expect(largestGap(await evaluate(balanced, true), exact)).toBeLessThan(errorBefore / 5);
});
