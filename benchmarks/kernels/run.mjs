// Runs each *.bench.mjs here with tinybench. A file exports suites, in which the first task is the one to beat.
//
//   npm run bench:kernels -- [PART OF A FILE NAME]
import { readdirSync } from "node:fs";
import { Bench } from "tinybench";
import { describeMachine } from "../support/machine.mjs";
import { markdownTable } from "../support/table.mjs";

const files = readdirSync(new URL(".", import.meta.url)).filter(
  (file) => file.endsWith(".bench.mjs") && file.includes(process.argv[2] ?? ""),
);
const rows = [];
for (const file of files) {
  for (const { name, tasks } of (await import(`./${file}`)).default) {
    const bench = new Bench({ time: 300, iterations: 5, warmupTime: 50, warmupIterations: 2, throws: true });
    for (const [task, run] of Object.entries(tasks)) bench.add(task, run);
    const medians = (await bench.run()).map(({ result }) => result.latency.p50);
    for (const [index, task] of Object.keys(tasks).entries()) {
      const speed = `${(medians[0] / medians[index]).toFixed(1)}×`;
      rows.push({
        kernel: index === 0 ? name : "",
        code: task,
        "median µs": (1000 * medians[index]).toFixed(1),
        speed,
      });
    }
  }
}
console.log(`${describeMachine()}\n\n${markdownTable(rows)}`);
