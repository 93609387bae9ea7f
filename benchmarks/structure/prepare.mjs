// What the runs need: the documents, the fine-tuned checkpoint, the judge and the guide for decisions. Each is made only
// if the work folder lacks it.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { pythonWith } from "../support/python.mjs";
import { readRows } from "../support/rows.mjs";
import { verdictOf } from "./decisions.mjs";

const inRoot = (path) => new URL(`../../${path}`, import.meta.url);
const HELD_OUT = 50;
const FINETUNE =
  "--epochs 1.5 --batch 4 --learning-rate 7e-4 --max-source-tokens 256 --max-target-tokens 256 --threads 1".split(" ");

export const planOf = (document, unit) => document[`${unit}_labels`];

/** MReD's own prompt. One checkpoint serves both units, so a plan of segments says that it is one. */
export const promptOf = (document, unit) =>
  `${unit === "segment" ? "segments: " : ""}${planOf(document, unit).join(" | ")}  ==> ${document.source}`;

/** `count` is of the test documents. */
export function readDocuments(data, count) {
  const papers = readRows(join(data, "val.jsonl"));
  const test = readRows(join(data, "test.jsonl"), count);
  return { training: papers.slice(0, -HELD_OUT), validation: papers.slice(-HELD_OUT), test };
}

function writeRows(path, rows) {
  writeFileSync(path, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  return path;
}

export function checkpoint({ work, documents }) {
  const folder = join(work, "mred");
  // The recipe writes this file last.
  if (existsSync(join(folder, "finetune.json"))) return folder;
  const pair = (document, unit) => ({ source: promptOf(document, unit), reference: document.reference });
  const training = documents.training.flatMap((document) => [pair(document, "sentence"), pair(document, "segment")]);
  const validation = documents.validation.map((document) => pair(document, "sentence"));
  const files = [
    ["--input", writeRows(join(work, "mred-train.jsonl"), training)],
    ["--validation", writeRows(join(work, "mred-val.jsonl"), validation)],
    ["--output", folder],
  ];
  const python = pythonWith(inRoot("tools/finetune/requirements.txt"));
  const script = fileURLToPath(inRoot("tools/finetune/finetune.py"));
  execFileSync(python, [script, ...files.flat(), ...FINETUNE], { stdio: ["ignore", 2, 2] });
  return folder;
}

function trained(kind, name, { work, threads }, inputs) {
  const [file, report] = [join(work, `${name}.${kind}`), join(work, `${name}.${kind}.json`)];
  if (!existsSync(report)) {
    const command = ["train", kind, ...inputs(), "--output", file, "--overwrite", "--threads", `${threads}`, "--json"];
    const cli = fileURLToPath(inRoot("dist/cli.js"));
    writeFileSync(report, execFileSync(process.execPath, [cli, ...command], { stdio: ["ignore", "pipe", 2] }));
  }
  return { file, report: JSON.parse(readFileSync(report, "utf8")) };
}

export const sentencesFile = ({ data }, split) => join(data, `sentences-${split}.jsonl`);

export function tagger(setup) {
  const [train, val, test] = ["train", "val", "test"].map((split) => sentencesFile(setup, split));
  return trained("tagger", "mred", setup, () => ["--input", train, val, "--test", test]);
}

/** Like the shipped guide, but a decision that plainly accepts or rejects has that as its label. */
export function decisionGuide(setup) {
  const relabelled = ({ sentences, labels }) => ({
    sentences,
    labels: labels.map((label, index) => (label === "decision" && verdictOf(sentences[index])) || label),
  });
  const rows = () => readRows(sentencesFile(setup, "train")).map(relabelled);
  return trained("guide", "decisions", setup, () => [
    "--input",
    writeRows(join(setup.work, "decisions.jsonl"), rows()),
  ]);
}
