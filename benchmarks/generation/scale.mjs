// Whether ten times the inputs take ten times as long, in the same memory. Each size gets a fresh process.
import { ENGINES, startEngine } from "./engines.mjs";

export async function scaleRows(workload, items, settings) {
  const rows = [];
  for (const times of [1, 10]) {
    const server = await startEngine(ENGINES[settings.device === "cpu" ? "int8" : "fp16"], workload, settings);
    const sources = Array.from({ length: times }, () => items.map(({ source }) => source)).flat();
    await server.ask(sources.slice(0, 1));
    const { seconds, peakBytes } = await server.ask(sources);
    await server.stop();
    rows.push({ inputs: sources.length, seconds: seconds.toFixed(1), "peak MB": (peakBytes / 1e6).toFixed(0) });
  }
  return rows;
}
