import { totalmem } from "node:os";
import type { CachedModel, CacheReport, Forecast, MachineReport, Removal, Verdict } from "@steerbeam/decoding/internal";
import { type Command, Option } from "commander";
import { EXIT, refuseUsage } from "../exit.js";
import { printable } from "../messages.js";
import { tableLines } from "../table.js";

interface Flags {
  readonly json?: boolean;
  readonly model?: string;
  readonly revision?: string;
  readonly base?: string;
  readonly remove?: string;
  readonly verify?: string | true;
  readonly withDownload?: boolean;
  readonly installCuda?: boolean;
}

export function addDoctorCommand(program: Command): void {
  program
    .command("doctor")
    .description(
      "show what this machine offers and which models are cached, verify or remove one, or see whether one will run",
    )
    .option("--json", "print one JSON object")
    .addOption(
      new Option(
        "--model <name|dir>",
        "say from its config whether a model will run, and in how much memory",
      ).conflicts(["remove", "installCuda", "verify"]),
    )
    .option("--revision <name>", "with --model: a branch, tag or commit of a hub model")
    .option("--base <name|dir>", "with --model: a model in place of an adapter's base")
    .option("--remove <model>", "remove the graphs built for a model; they are built again when needed")
    .option("--with-download", "with --remove: its download too, which Python's transformers shares")
    .addOption(new Option("--install-cuda", "download ONNX Runtime's CUDA provider into the cache").conflicts("remove"))
    .addOption(
      new Option("--verify [model]", "check the cached files of a model, or of all, against their digests").conflicts([
        "remove",
        "installCuda",
      ]),
    )
    .action(doctor);
}

async function doctor({
  json,
  model,
  revision,
  base,
  remove,
  verify,
  withDownload = false,
  installCuda,
}: Flags): Promise<void> {
  if (withDownload && remove === undefined) {
    refuseUsage("--with-download needs --remove MODEL, to say which download.");
  }
  if ((revision ?? base) !== undefined && model === undefined)
    refuseUsage(`${revision === undefined ? "--base" : "--revision"} needs --model NAME, to say of which model.`);
  const { examineCaches, examineMachine, forecastModel, installCudaProvider, removeModel, verifyModels } = await import(
    "@steerbeam/decoding/internal"
  );
  if (model !== undefined) {
    const forecast = await forecastModel(model, { revision, base });
    console.log(json ? JSON.stringify(forecast) : describeForecast(forecast));
    if (!forecast.runs) process.exitCode = EXIT.failed;
    return;
  }
  if (remove !== undefined) {
    const removal = await removeModel(remove, { withDownload });
    console.log(json ? JSON.stringify(removal) : describeRemoval(removal));
    return;
  }
  if (verify !== undefined) return report(verifyModels(verify === true ? undefined : verify), json);
  if (installCuda) console.error(`The CUDA provider is in ${await installCudaProvider()}.`);
  const [machine, caches] = await Promise.all([examineMachine(), examineCaches()]);
  const text = [table([...machineRows(machine), ...cacheRows(caches)]), describeModels(caches.models)].join("\n\n");
  console.log(json ? JSON.stringify({ ...machine, ...caches }) : text);
  if (machine.onnxRuntime.problem) process.exitCode = EXIT.failed;
}

async function report(verifying: AsyncIterable<Verdict>, json: boolean | undefined): Promise<void> {
  const models: Verdict[] = [];
  for await (const verdict of verifying) {
    models.push(verdict);
    if (!json) console.log(describeVerdict(verdict));
    if (Object.values(verdict.damaged).flat().length > 0) process.exitCode = EXIT.failed;
  }
  if (json) console.log(JSON.stringify({ models }));
  else if (models.length === 0) console.log(describeModels([]));
}

function describeVerdict({ name, intact, damaged: { download, graphs } }: Verdict): string {
  const paths = [...download, ...graphs];
  if (paths.length === 0) return `${name}: ${intact > 0 ? `${intact} files intact` : "no file has a digest to check"}`;
  const flags = download.length > 0 ? "--remove and --with-download" : "--remove";
  const fix = `  Remove the model with ${flags}. Its next load replaces what was removed.`;
  return [`${name}: DAMAGED`, ...paths.map((path) => `  ${path}`), fix].join("\n");
}

const USES = {
  generator: "generate text",
  sequence: "classify texts",
  tokens: "label tokens",
  hidden: "embed texts",
};

function describeForecast(forecast: Forecast): string {
  if (!forecast.runs) return printable(`${forecast.name} will not run. ${forecast.refusal.message}`);
  const { name, task, precisions } = forecast;
  const columns = ["Precision", "Memory", "Graphs"];
  if (precisions.int8.keyValueBytes) columns.push("K/V a token");
  if (precisions.int8.keyValueBytes?.sourceToken) columns.push("K/V a source token");
  const rows = Object.entries(precisions).map(([precision, { memoryBytes, weightBytes, keyValueBytes }]) => [
    precision === "fp16" ? "fp16 (GPU)" : precision,
    ...[memoryBytes, weightBytes, keyValueBytes?.token, keyValueBytes?.sourceToken].flatMap((bytes) =>
      bytes ? size(bytes) : [],
    ),
  ]);
  const note = `These are estimates. This machine has ${size(totalmem())} of memory.`;
  return [`${name} will run, and can ${USES[task]}.`, table([columns, ...rows]), note].join("\n\n");
}

function machineRows({ system, cpu, threads, onnxRuntime, cuda }: MachineReport): string[][] {
  // The runtime stops at the first thing that it lacks, so its own account is shown only when ours finds nothing.
  const obstacles = cuda.missing.length > 0 ? cuda.missing.map((part) => `missing: ${part}`) : [cuda.reason ?? ""];
  return [
    ["System", `${system.platform}, Node ${system.node}, ${size(system.memoryBytes)} of memory`],
    ["CPU", cpu.model],
    ["Kernels", `${cpu.kernels} (this CPU runs ${cpu.instructionSets.join(", ")})`],
    ["Threads", `${threads.default} by default, of ${threads.available}`],
    ["ONNX Runtime", onnxRuntime.version],
    ...[onnxRuntime.folder, onnxRuntime.problem && `not usable: ${onnxRuntime.problem}`].flatMap((line) =>
      line ? [["", line]] : [],
    ),
    ["CUDA", cuda.usable ? "usable" : "not usable"],
    ...(cuda.usable ? [] : obstacles.map((obstacle) => ["", obstacle])),
    ...cuda.libraries
      .filter(({ path, required }) => path || !required)
      .map(({ name, path }) => ["", path ? `${name}: ${path}` : `missing, but not needed by Steerbeam: ${name}`]),
  ];
}

function cacheRows({ hub, folders }: CacheReport): string[][] {
  return [
    ["Hub", hub.offline ? "offline" : `${hub.endpoint}, ${hub.hasToken ? "with a" : "no"} token`],
    ["Downloads", folders.downloads],
    ["Graphs", folders.graphs],
    ["Digests", folders.digests],
  ];
}

function describeModels(models: readonly CachedModel[]): string {
  if (models.length === 0) return "No model is cached.";
  const rows = models.map(({ name, download, graphs }) => [
    name,
    download ? size(download.bytes) : "-",
    graphs.map(({ precision = "unfinished", bytes }) => `${precision} ${size(bytes)}`).join(", ") || "-",
  ]);
  const hint = "To free space: steerbeam doctor --remove MODEL [--with-download]";
  return `${table([["Model", "Download", "Graphs"], ...rows])}\n\n${hint}`;
}

function describeRemoval({ name, freedBytes, keptBytes }: Removal): string {
  const kept = ` Its download (${size(keptBytes)}) is kept, since Python shares it; --with-download removes that too.`;
  return `Freed ${size(freedBytes)} of ${name}.${keptBytes > 0 ? kept : ""}`;
}

const table = (rows: readonly string[][]) => tableLines(rows).join("\n");

function size(bytes: number): string {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes >= 1e6 ? `${Math.round(bytes / 1e6)} MB` : `${Math.ceil(bytes / 1e3)} kB`;
}
