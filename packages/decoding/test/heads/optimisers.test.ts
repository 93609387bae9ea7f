import { expect, test } from "vitest";
import { Adam, minimise } from "../../src/heads/optimisers.js";
import { shuffled, split } from "../../src/heads/split.js";

function rosenbrock([x, y]: Float64Array, gradient: Float64Array): number {
  gradient.set([-2 * (1 - x) - 400 * x * (y - x * x), 200 * (y - x * x)]);
  return (1 - x) ** 2 + 100 * (y - x * x) ** 2;
}

test("L-BFGS follows Rosenbrock's valley to its end", async () => {
  const point = Float64Array.of(-1.2, 1);
  await minimise(rosenbrock, point, { maxSteps: 1000 });
  expect([...point]).toEqual([expect.closeTo(1, 4), expect.closeTo(1, 4)]);
});

test("L-BFGS stays at a minimum, and heeds a signal", async () => {
  const point = Float64Array.of(1, 1);
  expect([await minimise(rosenbrock, point), ...point]).toEqual([0, 1, 1]);
  await expect(minimise(rosenbrock, point, { signal: AbortSignal.abort(new Error("Enough")) })).rejects.toThrow(
    "Enough",
  );
});

test("Adam takes the steps of torch.optim.AdamW", () => {
  const point = Float64Array.of(-1.2, 1);
  const adam = new Adam(point, { weightDecay: 0.1 });
  const gradient = new Float64Array(2);
  for (let step = 0; step < 20; step++) {
    rosenbrock(point, gradient);
    adam.step(gradient, 0.05);
  }
  expect([...point]).toEqual([expect.closeTo(-0.99067594226, 9), expect.closeTo(0.92239336317, 9)]);
});

test("a seed decides a shuffle, and every order is about as likely", () => {
  const counts = new Map<string, number>();
  for (let seed = 0; seed < 6000; seed++) {
    const order = shuffled([..."abc"], seed).join("");
    counts.set(order, (counts.get(order) ?? 0) + 1);
  }
  expect(counts.size).toBe(6);
  for (const count of counts.values()) expect(Math.abs(count - 1000)).toBeLessThan(120);
  expect(shuffled([..."abcdefgh"], 7)).toEqual(shuffled([..."abcdefgh"], 7));
});

test.each([
  [10, 0.2, 2],
  [2, 0.01, 1],
  [3, 1, 2],
])("a split of %i items at %d holds out %i, and loses none", (length, share, count) => {
  const items = Array.from({ length }, (_, index) => index);
  const { training, heldOut } = split(items, share, 0);
  expect(heldOut).toHaveLength(count);
  expect([...training, ...heldOut].sort()).toEqual(items);
});
