import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

// In a process of its own, so that no other test's memory is counted.
const SCRIPT = `
  const [library, precision] = process.argv.slice(1);
  import(library).then(async ({ loadGenerator }) => {
    const rounds = [];
    for (let round = 0; round < 10; round++) {
      const model = await loadGenerator("google-t5/t5-small", { precision, threads: 1 });
      await model.generate("translate English to German: Good morning.");
      await model.dispose();
      for (let pass = 0; pass < 2; pass++) await new Promise((resolve) => setImmediate(resolve, gc()));
      rounds.push(process.memoryUsage.rss() / 1e6);
    }
    console.log(JSON.stringify(rounds));
  });`;

test.each([
  ["int8", 60],
  ["fp32", 240],
])(
  "in %s, resident memory levels off over ten loads and disposals",
  { timeout: 900_000 },
  async (precision, weightsMb) => {
    const library = new URL("../../dist/index.js", import.meta.url).href;
    const { stdout } = await promisify(execFile)(process.execPath, ["--expose-gc", "-e", SCRIPT, library, precision]);
    const rounds = JSON.parse(stdout);
    // A leak of the model would add five copies of its weights between these rounds.
    expect(Math.min(...rounds.slice(8)) - Math.max(...rounds.slice(3, 5)), stdout).toBeLessThan(weightsMb);
  },
);
