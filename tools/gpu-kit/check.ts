// Runs the kit's stages, each past any failure, and writes the report after every one. run.sh starts it.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { examineMachine } from "@steerbeam/decoding/internal";
import { lookUp, oneOf, withDefault } from "../support/flags.ts";
import { describeMachine } from "../support/machine.ts";
import { inRoot } from "../support/paths.ts";
import { markdownTable, type TableRow } from "../support/table.ts";
import { foldersOf, usualRoots } from "./libraries.ts";
import { type Finding, STAGES } from "./stages.ts";

const { values: flags } = parseArgs({
  options: {
    device: withDefault("cuda"),
    report: withDefault("report.md"),
    stages: withDefault(Object.keys(STAGES).join()),
  },
});
const device = oneOf(flags.device, ["cuda", "cpu"]);
const stages = flags.stages.split(",").map((name) => [name, lookUp(name, STAGES)] as const);

function outputOf(program: string, ...words: string[]): string | undefined {
  const { status, stdout } = spawnSync(program, words, { encoding: "utf8", timeout: 120_000 });
  return status === 0 ? stdout.trim().replaceAll("\n", "; ") : undefined;
}

const { onnxRuntime, cuda } = await examineMachine();
const absent = cuda.libraries.filter(({ path }) => !path).map(({ name }) => name);
const found = device === "cuda" ? foldersOf(absent, usualRoots()) : [];
process.env.LD_LIBRARY_PATH = [process.env.LD_LIBRARY_PATH, ...found].filter(Boolean).join(":");
process.env.KIT_PEER =
  outputOf("python3", "-c", "import torch, transformers as t; print(t.__version__, 'on PyTorch', torch.__version__)") ??
  "";

const facts = {
  device,
  "GPU, driver, memory":
    outputOf("nvidia-smi", "--query-gpu=name,driver_version,memory.total", "--format=csv,noheader") ??
    "none that nvidia-smi shows",
  "provider's libraries": cuda.libraries.map(({ name }) => name).join(", "),
  "found in": found.join(", "),
  host: describeMachine(),
  Steerbeam: JSON.parse(readFileSync(inRoot("package.json"), "utf8")).version,
  "ONNX Runtime": onnxRuntime.version,
  transformers: process.env.KIT_PEER || "not installed",
};

const summary: TableRow[] = [];
const sections: string[] = [];
for (const [name, stage] of stages) {
  const start = performance.now();
  const findings: Finding[] = [];
  try {
    for (const finding of stage(device)) findings.push(finding);
  } catch (error) {
    findings.push({ passed: false, text: String(error) });
  }
  const result = findings.length > 0 && findings.every(({ passed }) => passed) ? "passed" : "FAILED";
  const seconds = ((performance.now() - start) / 1000).toFixed(0);
  console.log(`${name}: ${result} in ${seconds} s`);
  if (result !== "passed") process.exitCode = 1;
  summary.push({ stage: name, result, seconds });
  sections.push(`## ${name}`, ...findings.map(({ text }) => text));
  const machine = markdownTable(Object.entries(facts).map(([fact, value]) => ({ fact, value })));
  writeFileSync(
    flags.report,
    `${["# Steerbeam's GPU kit", machine, markdownTable(summary), ...sections].join("\n\n")}\n`,
  );
}
console.log(`The report is in ${flags.report}.`);
