// One engine of the benchmark, in a process of its own so that its memory is its own. serve_peer.py speaks the same way:
// settings in the argument, then a line of sources in and a line of results out.
import { createInterface } from "node:readline";

const { model: name, precision, threads, batch, options } = JSON.parse(process.argv[2]);
const reply = (fields) => console.log(JSON.stringify({ ...fields, peakBytes: process.resourceUsage().maxRSS * 1024 }));

const { loadGenerator } = await import("@steerbeam/decoding");
const model = await loadGenerator(name, { precision, threads, batch });
// From the start of the process, imports included.
reply({ seconds: performance.now() / 1000, version: "" });

for await (const line of createInterface({ input: process.stdin })) {
  const start = performance.now();
  const texts = [];
  for await (const { error, text } of model.generateMany(JSON.parse(line), options)) {
    if (error) throw error;
    texts.push(text);
  }
  reply({ seconds: (performance.now() - start) / 1000, texts });
}
await model.dispose();
