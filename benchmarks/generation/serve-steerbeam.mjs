// Steerbeam as one engine of the benchmark. serve_peer.py speaks the same way:
// settings in the argument, then a line of sources in and a line of results out.
import { createInterface } from "node:readline";

const { model: name, precision, device, threads, batch, options } = JSON.parse(process.argv[2]);
const reply = (fields) => console.log(JSON.stringify({ ...fields, peakBytes: process.resourceUsage().maxRSS * 1024 }));

const { loadGenerator } = await import("@steerbeam/decoding");
const model = await loadGenerator(name, { precision, device, threads, batch });
// From the start of the process, imports included.
reply({ seconds: performance.now() / 1000, version: "" });

for await (const line of createInterface({ input: process.stdin })) {
  const start = performance.now();
  const texts = [];
  let tokens = 0;
  for await (const result of model.generateMany(JSON.parse(line), options)) {
    if (result.error) throw result.error;
    texts.push(result.text);
    tokens += result.tokens;
  }
  reply({ seconds: (performance.now() - start) / 1000, texts, tokens });
}
await model.dispose();
