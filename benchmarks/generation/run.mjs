// Times Steerbeam beside its peers, taking turns input by input so that a drifting machine favours nobody.
//
//   npm run bench -- [--workload news,translation,continuation] [--engines NAME,...] [--count N] [--threads N] [--data DIR]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { describeMachine } from "../support/machine.mjs";
import { pythonWith } from "../support/python.mjs";
import { markdownTable } from "../support/table.mjs";
import { itemsOf, WORKLOADS } from "./workloads.mjs";

const ENGINES = {
  transformers: { engine: "transformers", precision: "fp32" },
  fp32: { engine: "Steerbeam", precision: "fp32" },
  int8: { engine: "Steerbeam", precision: "int8" },
  "ct2-fp32": { engine: "CTranslate2", precision: "fp32" },
  "ct2-int8": { engine: "CTranslate2", precision: "int8" },
  "ct2-int8-split": { engine: "CTranslate2", precision: "int8", sideBySide: true },
};

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const { values: flags } = parseArgs({
  options: {
    workload: { type: "string", default: "news" },
    engines: { type: "string", default: "transformers,fp32,int8" },
    count: { type: "string" },
    threads: { type: "string", default: String(Math.min(availableParallelism(), 8)) },
    data: { type: "string", default: here("../../../shared/data") },
  },
});

function choose(names, known) {
  return names.split(",").map((name) => {
    if (!Object.hasOwn(known, name)) throw new Error(`"${name}" is not one of ${Object.keys(known).join(", ")}.`);
    return { name, ...known[name] };
  });
}

const engines = choose(flags.engines, ENGINES);
const python =
  engines.some(({ engine }) => engine !== "Steerbeam") && pythonWith(new URL("requirements.txt", import.meta.url));

async function start(engine, { model, batch, options }) {
  const settings = JSON.stringify({ ...engine, model, batch, options, threads: Number(flags.threads) });
  const [program, script] =
    engine.engine === "Steerbeam" ? [process.execPath, "serve-steerbeam.mjs"] : [python, "serve_peer.py"];
  const env = {
    ...process.env,
    OMP_NUM_THREADS: flags.threads,
    TRANSFORMERS_VERBOSITY: "error",
    HF_HUB_DISABLE_PROGRESS_BARS: "1",
  };
  const child = spawn(program, [here(script), settings], { stdio: ["pipe", "pipe", "inherit"], env });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => {
    const { value, done } = await lines.next();
    if (done) throw new Error(`${engine.name} stopped early: see its output above.`);
    return JSON.parse(value);
  };
  const ask = (sources) => {
    child.stdin.write(`${JSON.stringify(sources)}\n`);
    return next();
  };
  const stop = () => once(child.stdin.end() && child, "exit");
  return { ...engine, loaded: await next(), ask, stop, replies: [] };
}

async function measure(workload, items) {
  const servers = [];
  for (const engine of engines.filter(({ sideBySide }) => !sideBySide || workload.batch > 1)) {
    // The first start may download, build or convert. The second is the one that counts.
    if (engine.engine !== "transformers") await (await start(engine, workload)).stop();
    servers.push(await start(engine, workload));
  }
  const sources = items.map(({ source }) => source);
  for (const server of servers) await server.ask([sources.at(-1).slice(0, 200)]);
  const perCall = workload.perCall ?? 1;
  for (let at = 0; at < sources.length; at += perCall) {
    console.error(`${workload.name}: input ${at + 1} of ${sources.length}`);
    for (const server of servers) server.replies.push(await server.ask(sources.slice(at, at + perCall)));
  }
  await Promise.all(servers.map((server) => server.stop()));
  return servers;
}

async function report(workload, items, servers) {
  const secondsOf = ({ replies }) => replies.reduce((sum, { seconds }) => sum + seconds, 0);
  const rows = servers.map(async (server) => {
    const texts = server.replies.flatMap((reply) => reply.texts);
    const ratios = server.replies.map(({ seconds }, call) => servers[0].replies[call].seconds / seconds);
    const range = `${Math.min(...ratios).toFixed(1)} to ${Math.max(...ratios).toFixed(1)}`;
    return {
      engine: [server.engine, server.loaded.version, server.precision, server.sideBySide && "(a batch a thread)"]
        .filter(Boolean)
        .join(" "),
      "ms an input": ((1000 * secondsOf(server)) / items.length).toFixed(0),
      "speed (range over calls)":
        server === servers[0] ? "1×" : `${(secondsOf(servers[0]) / secondsOf(server)).toFixed(2)}× (${range})`,
      "words an output": (texts.join(" ").match(/\S+/g).length / items.length).toFixed(1),
      quality: await workload.quality(texts.map((candidate, i) => ({ candidate, references: [items[i].reference] }))),
      "peak MB": (server.replies.at(-1).peakBytes / 1e6).toFixed(0),
      "load s": server.loaded.seconds.toFixed(1),
    };
  });
  const { name, model, batch, options } = workload;
  console.log(`\n${name}: ${model}, ${options.beams} beams, ${items.length} inputs, ${batch} at a time\n`);
  console.log(markdownTable(await Promise.all(rows)));
}

console.log(`${describeMachine()}; ${flags.threads} threads`);
for (const workload of choose(flags.workload, WORKLOADS)) {
  const items = itemsOf(workload, flags.data, Number(flags.count ?? workload.count));
  if (items) await report(workload, items, await measure(workload, items));
  else console.log(`\n${workload.name}: skipped, as ${workload.file} is not under ${flags.data}`);
}
