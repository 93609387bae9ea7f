// What `npm start` runs: one made-up article, summarised plainly and then under the controls.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const article = readFileSync(new URL("article.txt", import.meta.url), "utf8");

const MODEL = [
  ["--model", "google/flan-t5-base"],
  ["--template", "Write highlights for this article: {source}"],
];
const CONTROLS = [
  ["--grounded"],
  ["--require", "Ines Okafor"],
  ["--require", "budget"],
  ["--structure", "POSITIVE | NEGATIVE | POSITIVE"],
  ["--guide", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"],
];

function generate(flags) {
  const shown = flags.map((words) => words.map((word) => (word.includes(" ") ? `"${word}"` : word)).join(" "));
  console.log(`\n$ steerbeam generate ${shown.join(" \\\n    ")} < examples/article.txt\n`);
  const { status } = spawnSync(process.execPath, [CLI, "generate", ...flags.flat()], {
    input: article,
    stdio: ["pipe", 1, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
}

console.log(`\n$ cat examples/article.txt\n\n${article.trim()}`);
generate(MODEL);
generate([...MODEL, ...CONTROLS]);
