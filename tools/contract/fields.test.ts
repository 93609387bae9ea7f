// The fields of every command's JSON against their report. `npm run contract:update` accepts a change.
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { fixtureModel, jsonLines, Workshop } from "../../packages/cli/test/datasets/support.mjs";

const shop = new Workshop();
afterAll(() => shop.dispose());

const stored = (name) => join(import.meta.dirname, "fixtures/version-1", name);
const words = (line) => line.split(" ");
const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "list" : typeof value);

/** The types that some values take between them, in TypeScript's notation. An object that holds others has a line a field. */
function describe(values, indent = "") {
  const types = [...new Set(values.map(typeOf))].sort().map((type) => {
    const ofType = values.filter((value) => typeOf(value) === type);
    if (type === "list") return `Array<${describe(ofType.flat(), indent)}>`;
    if (type !== "object") return type;
    const fields = [...new Set(ofType.flatMap(Object.keys))].sort().map((name) => {
      const found = ofType.filter((value) => name in value).map((value) => value[name]);
      return `${name}: ${describe(found, `${indent}  `)}`;
    });
    if (!fields.some((field) => field.includes("{")) && indent) return `{ ${fields.join("; ")} }`;
    return `{\n${fields.map((field) => `${indent}  ${field}\n`).join("")}${indent}}`;
  });
  return types.join(" | ") || "unknown";
}

const THINGS = words("cat dog sun sea town road");
const LABELS = ["praise", "question"];
const passageOf = (thing) => [`We love the ${thing} dearly.`, `Why is the ${thing} here?`];
const FILES = {
  "glossary.jsonl": [{ source: "ferry", target: "boat" }],
  "sources.jsonl": [
    { id: "a", source: "The ferry left.", require: ["town", ["sea", "sun"]] },
    { source: "The ferry came.", structure: LABELS },
    { source: " " },
  ],
  "years.jsonl": [{ source: "it ran in 1801." }, { source: 7 }, {}],
  "timed.jsonl": [{ source: "The ferry left.", reference: "The boat left." }],
  "scored.jsonl": [
    ...THINGS.map((thing) => {
      const [source, text] = passageOf(thing);
      return { source, text, reference: source, structure: LABELS, require: [thing], phrases: [thing, "love"] };
    }),
    { text: "No reference." },
  ],
  "labelled.jsonl": THINGS.map((thing) => ({ sentences: passageOf(thing), labels: LABELS })),
  "tested.jsonl": [{ sentences: passageOf("sky"), labels: LABELS }],
  "pairs.jsonl": Array.from({ length: 60 }, (_, index) => ({
    source: `it ran from ${1700 + index} up to 2050.`,
    reference: `${1700 + index}`,
    phrases: [`${1700 + index}`],
  })),
};

const model = (name) => ["--model", fixtureModel(name), "--threads", "1"];
const METRICS =
  "rouge,bleu,chrf,chrf++,ter,meteor,coco,f1,edit,word-edit,structure,segments,coverage,fulfilment,bertscore";
const PROFILE = [...words("profile --input timed.jsonl --new-tokens 3 --warmup 0 --repeats 2"), ...model("t5")];
const training = (kind, flags) => words(`train ${kind} --output new.${kind} ${flags}`);

/** In order, each with enough flags and kinds of row to show every field. `file` is where its JSON goes. */
const RUNS = {
  generate: {
    args: [
      ...words("generate --input sources.jsonl --glossary glossary.jsonl --best 2 --max-new-tokens 40 --options 3"),
      ...["--precision", "fp32", "--guide", stored("sentences.guide"), ...model("t5")],
    ],
  },
  score: {
    args: [
      ...words(`score --input scored.jsonl --metrics ${METRICS} --rouge-order 3 --per-item items.jsonl`),
      ...words("--bootstrap --baseline scored.jsonl --samples 20"),
      ...model("bert-base"),
      ...["--tagger", stored("sentences.tagger")],
    ],
  },
  "score --per-item": { file: "items.jsonl" },
  "profile --output": { args: [...PROFILE, ...words("--sweep beams=1,2 --output saved.json")], file: "saved.json" },
  "profile --compare": {
    args: [...PROFILE, ...words("--sweep beams=1 --compare saved.json --no-operators")],
    only: "comparison",
  },
  extract: { args: [...words("extract --input years.jsonl"), ...model("bert-ner")] },
  "train guide": { args: [...training("guide", "--input labelled.jsonl --test tested.jsonl"), ...model("bert-base")] },
  "train tagger": {
    args: [...training("tagger", "--input labelled.jsonl --test tested.jsonl"), ...model("bert-base")],
  },
  "train extractor": {
    args: [
      ...training(
        "extractor",
        "--input pairs.jsonl --test pairs.jsonl --phrases-field phrases --cut-off count --epochs 1",
      ),
      ...model("bert-base"),
    ],
  },
  "train copy-gate": { args: [...training("copy-gate", "--input pairs.jsonl --max-tokens 50"), ...model("t5")] },
  doctor: { args: ["doctor"] },
  "doctor --remove": { args: ["doctor", "--remove", fixtureModel("t5")] },
};

test("the fields of the commands' JSON are those of their report", { timeout: 600_000 }, async () => {
  for (const [name, rows] of Object.entries(FILES)) shop.write(name, jsonLines(rows));
  const env = { HF_HUB_CACHE: shop.path("hub"), STEERBEAM_ONNXRUNTIME: "" };
  const sections = [];
  for (const [name, { args, file, only }] of Object.entries(RUNS)) {
    const run = args && (await shop.run([...args, "--json"], { env }));
    const json = file ? shop.read(file) : run.stdout;
    expect(json, `${name}: ${run?.stderr}`).not.toBe("");
    const rows = json
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    sections.push(`${name} ${describe(only ? rows.map((row) => ({ [only]: row[only] })) : rows)}\n`);
  }
  await expect(sections.join("\n")).toMatchFileSnapshot("reports/fields.txt");
});
