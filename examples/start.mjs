// What `npm start` runs: one made-up article, summarised plainly and then under both controls.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const { source } = JSON.parse(readFileSync(new URL("articles.jsonl", import.meta.url), "utf8").split("\n")[0]);

const MODEL = [
  ["--model", "google-t5/t5-small"],
  ["--template", "summarize: {source}"],
];
const CONTROLS = [
  ["--require", "Ines Okafor"],
  ["--require", "budget"],
  ["--structure", "POSITIVE | NEGATIVE | POSITIVE"],
  ["--guide", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"],
];

function generate(flags) {
  const shown = flags.map(([flag, value]) => `${flag} ${value.includes(" ") ? `"${value}"` : value}`);
  console.log(`\n$ steerbeam generate "$ARTICLE" ${shown.join(" \\\n    ")}\n`);
  const { status } = spawnSync(process.execPath, [CLI, "generate", source, ...flags.flat()], { stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}

console.log(`\nARTICLE: ${source}`);
generate(MODEL);
generate([...MODEL, ...CONTROLS]);
