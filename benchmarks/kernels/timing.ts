import assert from "node:assert/strict";
import { Bench, type BenchOptions } from "tinybench";

/** The median time of each task. An `async` task is awaited. */
export async function medianMicroseconds(
  tasks: Record<string, () => unknown>,
  options: BenchOptions,
): Promise<number[]> {
  const bench = new Bench({ ...options, throws: true });
  for (const [name, task] of Object.entries(tasks)) bench.add(name, task);
  return (await bench.run()).map(({ result }) => {
    assert.ok(result.state === "completed");
    return 1000 * result.latency.p50;
  });
}
