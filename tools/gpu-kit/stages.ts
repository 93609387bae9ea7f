// What the kit checks. Each stage runs in processes of its own, so that a crash costs that stage alone.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import type { Device, GenerateResult } from "@steerbeam/decoding";
import { CLI, inRoot, tinyModel } from "../support/paths.ts";
import { SHAPES, type Shape, writeCheckpoint } from "./checkpoints.ts";

export interface Finding {
  readonly passed: boolean;
  /** Markdown. */
  readonly text: string;
}

const TESTS = ["test/runtime/cuda/", "test/runtime/parity.test", "test/runtime/engine.test", "copy-gate/mixture.test"];
const LONGEST_MS = 300_000;

const block = (text: string) => `\`\`\`\`\n${text.trim().slice(-6000)}\n\`\`\`\``;

function node(...words: string[]) {
  const { status, signal, stdout, stderr } = spawnSync(process.execPath, words, {
    cwd: inRoot(),
    encoding: "utf8",
    timeout: LONGEST_MS,
    maxBuffer: 2 ** 26,
  });
  const failure =
    status === 0 ? undefined : block(`${stdout}${stderr}\nIt ended with ${signal ?? `status ${status}`}.`);
  return { stdout, stderr, failure };
}

function* doctor(device: Device): Iterable<Finding> {
  const { stdout, failure } = node(CLI, "doctor");
  yield { passed: !failure && (device === "cpu" || /^CUDA +usable/m.test(stdout)), text: failure ?? block(stdout) };
}

interface TestFile {
  readonly name: string;
  readonly message: string;
  readonly assertionResults: readonly {
    readonly fullName: string;
    readonly status: string;
    readonly failureMessages: readonly string[];
  }[];
}

function* tests(device: Device): Iterable<Finding> {
  const results = join(tmpdir(), "tests.json");
  process.env.STEERBEAM_TEST_CUDA = device === "cuda" ? "1" : "0";
  const { failure } = node(
    inRoot("node_modules/vitest/vitest.mjs"),
    "run",
    "--reporter=json",
    `--outputFile=${results}`,
    ...TESTS,
  );
  if (failure) yield { passed: false, text: failure };
  for (const { name, message, assertionResults: all } of JSON.parse(readFileSync(results, "utf8"))
    .testResults as TestFile[]) {
    const passed = all.filter(({ status }) => status === "passed").length;
    const lines = all.map(
      ({ fullName, status, failureMessages: [why] }) =>
        `- ${status}: ${fullName}${why ? `: ${why.split("\n")[0]!.slice(0, 300)}` : ""}`,
    );
    yield {
      passed: all.length > 0 && passed === all.length,
      text: `### ${relative(inRoot(), name)}: ${passed} of ${all.length}\n\n${message}${lines.join("\n")}`,
    };
  }
}

function* generate(device: Device): Iterable<Finding> {
  const guide = tinyModel("bert");
  const labels = Object.values(JSON.parse(readFileSync(join(guide, "config.json"), "utf8")).id2label).slice(0, 2);
  for (const precision of ["fp16", "fp32"]) {
    const { stdout, failure } = node(
      ...[CLI, "generate", "The ferry left the harbour at dawn.", "--model", tinyModel("bart"), "--json"],
      ...["--device", device, "--precision", precision, "--require", "town", "--require", "Anna", "--forbid", "the"],
      ...["--structure", labels.join(" | "), "--guide", guide, "--max-new-tokens", "60"],
    );
    const result = failure ? undefined : (JSON.parse(stdout) as GenerateResult);
    const passed = result?.constraints.filter(({ met }) => met).length === 2 && result.sentences.length > 0;
    yield {
      passed,
      text: `In ${precision}, with two phrases and a plan, on random weights:\n\n${failure ?? block(stdout)}`,
    };
  }
}

const folders = new Map<Shape, string>();

/** Each shape's checkpoint, and the lengths that it is timed at. */
function* workloads(device: Device) {
  const [source, output] = device === "cuda" ? ["512", "64"] : ["32", "8"];
  for (const shape of SHAPES[device === "cuda" ? "full" : "tiny"]) {
    if (!folders.has(shape)) folders.set(shape, writeCheckpoint(tmpdir(), shape));
    yield {
      folder: folders.get(shape)!,
      source,
      output,
      heading: `### ${shape.name}: fp16, 4 beams, ${source} tokens in and ${output} out`,
    };
  }
}

function* benchmark(device: Device): Iterable<Finding> {
  for (const { folder, source, output, heading } of workloads(device)) {
    const { stdout, stderr, failure } = node(
      "--import",
      "tsx",
      inRoot("tools/gpu-kit/benchmark.ts"),
      folder,
      device,
      source,
      output,
    );
    yield { passed: !failure, text: `${heading}\n\n${failure ?? stdout + (stderr.trim() && `\n${block(stderr)}`)}` };
  }
}

function* profile(device: Device): Iterable<Finding> {
  for (const { folder, source, output, heading } of workloads(device)) {
    const { stdout, failure } = node(
      ...[CLI, "profile", "--model", folder, "--device", device, "--precision", "fp16", "--beams", "4", "--batch", "1"],
      ...["--source-tokens", source, "--new-tokens", output],
    );
    yield { passed: !failure, text: `${heading}\n\n${failure ?? block(stdout)}` };
  }
}

export const STAGES = { doctor, tests, generate, benchmark, profile };
