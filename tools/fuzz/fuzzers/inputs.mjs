// What users type and what the command line reads: rows in each format, and the small languages within them.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { SteerbeamError, splitSentences } from "@steerbeam/metrics";
import { parquetWriteBuffer } from "hyparquet-writer";
import { readGlossary } from "../../../packages/cli/dist/generate/glossary.js";
import { splitPlan } from "../../../packages/cli/dist/generate/plan-source.js";
import { RowReader } from "../../../packages/cli/dist/generate/rows.js";
import { listField } from "../../../packages/cli/dist/io/fields.js";
import { Journal, readRecord, recordPathOf, stampOf } from "../../../packages/cli/dist/io/journal.js";
import { readRows } from "../../../packages/cli/dist/io/read.js";
import { RowEncoder } from "../../../packages/cli/dist/io/write.js";
import { baselineAt, compare } from "../../../packages/cli/dist/profile/compare.js";
import { readProfile } from "../../../packages/cli/dist/profile/saved.js";
import { asText, sectionsOf } from "../../../packages/cli/dist/profile/sections.js";
import { parseQueueUrl } from "../../../packages/cli/dist/queue/connection.js";
import { glossaryTargets } from "../../../packages/decoding/dist/constraints/glossary.js";
import { checkOptions } from "../../../packages/decoding/dist/generation/options.js";
import { sentenceEnd } from "../../../packages/metrics/dist/sentences.js";
import { fileOf, folderOf } from "../files.mjs";
import { mutateBytes, mutateJson, mutateJsonFile, mutateText } from "../mutate.mjs";

export const isRefusal = (error) => error instanceof SteerbeamError;

const PROFILE = readFileSync(new URL("../../contract/fixtures/version-1/profile.json", import.meta.url));
const savedProfile = await readProfile(fileOf("profile.json", PROFILE));

/** Text that a cell holds as it is: no formula, NUL, carriage return or byte-order mark. */
const cell = (chance) =>
  `a${chance
    .text()
    .toWellFormed()
    .replace(/[\0\r\ufeff]/g, "")}`;
const rowsOf = (chance) =>
  chance.some(1, 30, (index) => ({ id: `${index}`, source: cell(chance), note: cell(chance) }));
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
const table = (delimiter, end) => (rows) =>
  [Object.keys(rows[0]), ...rows.map((row) => Object.values(row).map(quoted))]
    .map((cells) => cells.join(delimiter) + end)
    .join("");
const columnsOf = (rows) => Object.keys(rows[0]).map((name) => [name, rows.map((row) => row[name])]);

function ourCsv(rows) {
  const encoder = new RowEncoder("csv", { toFile: false });
  return rows.flatMap((row) => encoder.encode(row)).join("\n");
}

const TEXT_FORMATS = [
  ["jsonl", (rows) => rows.map((row) => JSON.stringify(row)).join("\n")],
  ["json", (rows) => JSON.stringify(rows)],
  ["json", (data) => JSON.stringify({ data }, null, 2)],
  ["json", (rows) => JSON.stringify(Object.fromEntries(columnsOf(rows)))],
  ["csv", table(",", "\r\n")],
  ["csv", table(";", "\n")],
  ["tsv", table("\t", "\n")],
  ["csv", ourCsv],
];
const ENCODINGS = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\ufeff${text}`),
  (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  (text) => gzipSync(text),
];
const READ_FLAGS = [
  { quotes: false },
  { headerLine: 2 },
  { columns: ["a", "source"] },
  { delimiter: " " },
  { encoding: "shift_jis" },
  { inputFormat: "lines" },
];

async function readAll(path, flags = {}) {
  const entries = [];
  for await (const entry of readRows(path, flags, { warn() {} })) {
    assert.ok("row" in entry ? typeof entry.row === "object" : isRefusal(entry.error));
    assert.ok(entry.line >= (entries.at(-1)?.line ?? 1));
    entries.push(entry);
  }
  return entries;
}

async function expectRows(path, rows) {
  const entries = await readAll(path).catch(assert.ifError);
  const read = entries.map(({ row, error }) => error?.message ?? { id: row.id, source: row.source, note: row.note });
  assert.deepEqual(read, rows);
}

export const targets = {
  "rows-round-trip"(chance) {
    const [rows, [extension, write]] = [rowsOf(chance), chance.pick(TEXT_FORMATS)];
    return expectRows(fileOf(`rows.${extension}`, chance.pick(ENCODINGS)(write(rows))), rows);
  },

  rows(chance) {
    const [extension, write] = chance.pick(TEXT_FORMATS);
    const bytes = chance.pick(ENCODINGS)(mutateText(chance, write(rowsOf(chance))));
    const name = `rows.${chance.oneIn(3) ? chance.pick(["txt", "json", "jsonl", "csv"]) : extension}`;
    const path = fileOf(name, chance.oneIn(3) ? mutateBytes(chance, bytes) : bytes);
    return chance.oneIn(20) ? readAll(join(path, "..")) : readAll(path, chance.oneIn(3) ? chance.pick(READ_FLAGS) : {});
  },

  "json-shapes"(chance) {
    const rows = rowsOf(chance).slice(0, 3);
    const byColumn = Object.fromEntries(columnsOf(rows).map(([name, values]) => [name, { ...values }]));
    return readAll(fileOf("rows.json", JSON.stringify(mutateJson(chance, chance.pick([rows, { rows }, byColumn])))));
  },

  async parquet(chance) {
    const rows = rowsOf(chance);
    const columnData = columnsOf(rows).map(([name, data]) => ({ name, data, type: "STRING" }));
    const bytes = Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 8 }));
    const stored = chance.oneIn(2) ? bytes : gzipSync(bytes);
    await expectRows(fileOf("rows.parquet", stored), rows);
    if (chance.oneIn(2)) await readAll(fileOf("rows.parquet", mutateBytes(chance, stored)));
  },

  /** A run goes on only from output that is as it was written. */
  async journal(chance) {
    const path = join(folderOf({}), "out.jsonl");
    const lines = chance.some(1, 5, () => cell(chance));
    const progress = { rows: lines.length, failed: 0, input: "digest" };
    const open = () => new Journal(path, stampOf(path), { fingerprint: { model: "m" }, seed: 1 }, () => progress);
    const first = open();
    first.append(lines);
    first.close(chance.oneIn(2));
    assert.deepEqual((await readRecord(path).catch(assert.ifError)).progress, progress);
    const [changed, mutate] = chance.oneIn(4) ? [path, mutateBytes] : [recordPathOf(path), mutateJsonFile];
    writeFileSync(changed, mutate(chance, readFileSync(changed)));
    const second = open();
    await second.restore(await readRecord(path));
    second.append(["more"]);
    second.close(true);
    assert.equal(readFileSync(path, "utf8"), `${lines.join("\n")}\nmore\n`);
  },

  async profile(chance) {
    const baseline = await readProfile(fileOf("profile.json", mutateJsonFile(chance, PROFILE)));
    baselineAt(baseline, savedProfile.point);
    // In quotes, it is a text from the file and not a figure.
    assert.doesNotMatch(asText(sectionsOf(savedProfile, compare(baseline, savedProfile, 5))), /(?<!")NaN(?!")/);
  },

  /** From a template, a map and a row to the library's options. */
  template(chance) {
    const flags = { template: "{{a}} {structure}: {source} {Extra}", map: ["require=terms"], guide: "g" };
    const row = { source: "a | b  ==> text", extra: [1, "x"], terms: '["a", ["b", "c"]]', forbid: "d | e" };
    if (chance.oneIn(2)) flags.template = mutateText(chance, flags.template);
    if (chance.oneIn(5)) flags.map = [mutateText(chance, flags.map[0])];
    const { source, controls } = new RowReader(flags).request({ ...Object(mutateJson(chance, row)) });
    assert.equal(typeof source, "string");
    const { structure, ...phrases } = controls;
    checkOptions({ ...phrases, structure: structure && { plan: structure, guide() {} } });
  },

  plan(chance) {
    const plan = chance.some(1, 8, () => chance.pick(["abstract", "rating summary", "ac_disagreement", "強み"]));
    const [prefix, body] = [plan.join(chance.pick([" | ", "|"])), chance.text()];
    assert.deepEqual(splitPlan(`${prefix}  ==> ${body}`, { guide: "g" }), { body, plan });
    assert.deepEqual([listField(prefix, "plan"), listField(JSON.stringify(plan), "plan")], [plan, plan]);
    const source = mutateText(chance, `${prefix}  ==> ${body}`);
    assert.ok(source.endsWith(splitPlan(source, { guide: "g" }).body));
    assert.ok(Array.isArray(listField(mutateText(chance, chance.pick([prefix, JSON.stringify(plan)])), "plan")));
  },

  async glossary(chance) {
    const terms = { ferry: ["Fähre", "Boot"], "U.S.": "USA", Zoë: "Zoe", [cell(chance)]: "b" };
    const csv = table(",", "\n")(Object.entries(terms).map(([source, target]) => ({ source, target: `${target}` })));
    const path = chance.oneIn(2)
      ? fileOf("terms.json", mutateJsonFile(chance, Buffer.from(JSON.stringify(terms))))
      : fileOf("terms.csv", mutateText(chance, csv));
    const glossary = await readGlossary(path, () => {});
    const known = Object.values(glossary).flat();
    for (const target of glossaryTargets(glossary, chance.text(30), chance.oneIn(2)).flat()) {
      assert.ok(known.includes(target));
    }
    assert.ok(glossaryTargets(glossary, chance.pick(Object.keys(glossary)), false).length > 0);
  },

  /** No text is lost, and no boundary falls within a character. */
  sentences(chance) {
    const text = chance.text(60).toWellFormed();
    const sentences = splitSentences(text);
    assert.equal(sentences.join("").replace(/\s/g, ""), text.replace(/\s/g, ""));
    assert.ok(sentences.every((sentence) => sentence !== "" && sentence.isWellFormed()));
    const start = text.slice(0, chance.below(text.length));
    assert.ok((sentenceEnd(start) ?? -1) < start.length);
  },

  /** The address is only parsed. Its password is in no message. */
  "queue-url"(chance) {
    const url = mutateText(chance, "rediss://me:secret@localhost:6379/2");
    try {
      parseQueueUrl(url);
    } catch (error) {
      assert.ok(!error.message.includes("secret"));
      throw error;
    }
  },
};
