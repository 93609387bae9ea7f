// What users type and what the command line reads: rows in each format, and the small languages within them.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import {
  asText,
  baselineAt,
  compare,
  Journal,
  listField,
  parseQueueUrl,
  RowEncoder,
  RowReader,
  readGlossary,
  readProfile,
  readRecord,
  readRows,
  recordPathOf,
  sectionsOf,
  splitPlan,
  stampOf,
} from "@steerbeam/cli/internal";
import { checkOptions, termsIn } from "@steerbeam/decoding/internal";
import { SteerbeamError, splitSentences } from "@steerbeam/metrics";
import { sentenceEnd } from "@steerbeam/metrics/text";
import { parquetWriteBuffer } from "hyparquet-writer";
import { fileOf, folderOf, storedFile } from "../files.ts";
import { type Fuzzer, unchecked } from "../fuzzer.ts";
import { mutateBytes, mutateJson, mutateJsonFile, mutateText } from "../mutate.ts";
import type { Random } from "../random.ts";

export const isRejection = (error: unknown) => error instanceof SteerbeamError;

type Rows = readonly Record<string, string>[];
type ReadFlags = Parameters<typeof readRows>[1];

const GUIDED = { model: "m", guide: "g" };
const PROFILE = readFileSync(storedFile("profile.json"));
const savedProfile = await readProfile(fileOf("profile.json", PROFILE));

/** Text that a cell holds as it is: no formula, NUL, carriage return or byte-order mark. */
const cell = (random: Random) =>
  `a${random
    .text()
    .toWellFormed()
    .replace(/[\0\r\ufeff]/g, "")}`;
const rowsOf = (random: Random): Rows =>
  random.some(1, 30, (index) => ({ id: `${index}`, source: cell(random), note: cell(random) }));
const quoted = (text: string) => `"${text.replaceAll('"', '""')}"`;
const table = (delimiter: string, end: string) => (rows: Rows) =>
  [Object.keys(rows[0]!), ...rows.map((row) => Object.values(row).map(quoted))]
    .map((cells) => cells.join(delimiter) + end)
    .join("");
const columnsOf = (rows: Rows) => Object.keys(rows[0]!).map((name) => [name, rows.map((row) => row[name])] as const);

function ourCsv(rows: Rows): string {
  const encoder = new RowEncoder("csv", { toFile: false, text: String });
  return rows.flatMap((row) => encoder.encode(row)).join("\n");
}

const TEXT_FORMATS: [extension: string, write: (rows: Rows) => string][] = [
  ["jsonl", (rows) => rows.map((row) => JSON.stringify(row)).join("\n")],
  ["json", (rows) => JSON.stringify(rows)],
  ["json", (data) => JSON.stringify({ data }, null, 2)],
  ["json", (rows) => JSON.stringify(Object.fromEntries(columnsOf(rows)))],
  ["csv", table(",", "\r\n")],
  ["csv", table(";", "\n")],
  ["tsv", table("\t", "\n")],
  ["csv", ourCsv],
];
const ENCODINGS: ((text: string) => Buffer)[] = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\ufeff${text}`),
  (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  (text) => gzipSync(text),
];
const READ_FLAGS: ReadFlags[] = [
  { quotes: false },
  { headerLine: 2 },
  { columns: ["a", "source"] },
  { delimiter: " " },
  { encoding: "shift_jis" },
  { inputFormat: "lines" },
];

/** Each row, or its error's message. */
async function readAll(path: string, flags: ReadFlags = {}): Promise<unknown[]> {
  const rows: unknown[] = [];
  let line = 1;
  for await (const entry of readRows(path, flags, { warn() {} })) {
    assert.ok("error" in entry ? isRejection(entry.error) : typeof entry.row === "object");
    assert.ok(entry.line >= line);
    line = entry.line;
    rows.push(
      "error" in entry ? entry.error.message : { id: entry.row.id, source: entry.row.source, note: entry.row.note },
    );
  }
  return rows;
}

/** A rejection of valid input is a fault. */
const mustAccept = (error: Error) => assert.fail(`Valid input was rejected: ${error.stack}`);

async function expectRows(path: string, rows: Rows): Promise<void> {
  assert.deepEqual(await readAll(path).catch(mustAccept), rows);
}

export const targets: Fuzzer["targets"] = {
  "rows-round-trip"(random) {
    const [rows, [extension, write]] = [rowsOf(random), random.pick(TEXT_FORMATS)];
    return expectRows(fileOf(`rows.${extension}`, random.pick(ENCODINGS)(write(rows))), rows);
  },

  rows(random) {
    const [extension, write] = random.pick(TEXT_FORMATS);
    const bytes = random.pick(ENCODINGS)(mutateText(random, write(rowsOf(random))));
    const name = `rows.${random.oneIn(3) ? random.pick(["txt", "json", "jsonl", "csv"]) : extension}`;
    const path = fileOf(name, random.oneIn(3) ? mutateBytes(random, bytes) : bytes);
    return random.oneIn(20) ? readAll(join(path, "..")) : readAll(path, random.oneIn(3) ? random.pick(READ_FLAGS) : {});
  },

  "json-shapes"(random) {
    const rows = rowsOf(random).slice(0, 3);
    const byColumn = Object.fromEntries(columnsOf(rows).map(([name, values]) => [name, { ...values }]));
    return readAll(fileOf("rows.json", JSON.stringify(mutateJson(random, random.pick([rows, { rows }, byColumn])))));
  },

  async parquet(random) {
    const rows = rowsOf(random);
    const columnData = columnsOf(rows).map(([name, data]) => ({ name, data, type: "STRING" as const }));
    const bytes = Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 8 }));
    const stored = random.oneIn(2) ? bytes : gzipSync(bytes);
    await expectRows(fileOf("rows.parquet", stored), rows);
    if (random.oneIn(2)) await readAll(fileOf("rows.parquet", mutateBytes(random, stored)));
  },

  /** A run resumes only if its output is unchanged. */
  async journal(random) {
    const path = join(folderOf({}), "out.jsonl");
    const lines = random.some(1, 5, () => cell(random));
    const progress = { rows: lines.length, failed: 0, input: "digest" };
    const open = () => new Journal(path, stampOf(path), { fingerprint: { model: "m" }, seed: 1 }, () => progress);
    const first = open();
    first.append(lines);
    first.close(random.oneIn(2));
    assert.deepEqual((await readRecord(path).catch(mustAccept))?.progress, progress);
    const [changed, mutate] = random.oneIn(4) ? [path, mutateBytes] : [recordPathOf(path), mutateJsonFile];
    writeFileSync(changed, mutate(random, readFileSync(changed)));
    const second = open();
    await second.restore((await readRecord(path))!);
    second.append(["more"]);
    second.close(true);
    assert.equal(readFileSync(path, "utf8"), `${lines.join("\n")}\nmore\n`);
  },

  async profile(random) {
    const baseline = await readProfile(fileOf("profile.json", mutateJsonFile(random, PROFILE)));
    baselineAt(baseline, savedProfile.point);
    // In quotes, it is a text from the file and not a figure.
    assert.doesNotMatch(asText(sectionsOf(savedProfile, compare(baseline, savedProfile, 5))), /(?<!")NaN(?!")/);
  },

  /** From a template, a map and a row to the library's options. */
  template(random) {
    const flags = { template: "{{a}} {structure}: {source} {Extra}", map: ["require=terms"], ...GUIDED };
    const row = { source: "a | b  ==> text", extra: [1, "x"], terms: '["a", ["b", "c"]]', forbid: "d | e" };
    if (random.oneIn(2)) flags.template = mutateText(random, flags.template);
    if (random.oneIn(5)) flags.map = [mutateText(random, flags.map[0]!)];
    const { source, controls } = new RowReader(flags).request({ ...unchecked<object>(mutateJson(random, row)) });
    assert.equal(typeof source, "string");
    const { structure, ...phrases } = controls;
    checkOptions({ ...phrases, structure: structure && { plan: structure, guide: () => [] } });
  },

  plan(random) {
    const plan = random.some(1, 8, () => random.pick(["abstract", "rating summary", "ac_disagreement", "強み"]));
    const [prefix, body] = [plan.join(random.pick([" | ", "|"])), random.text()];
    assert.deepEqual(splitPlan(`${prefix}  ==> ${body}`, GUIDED), { body, plan });
    assert.deepEqual([listField(prefix, "plan"), listField(JSON.stringify(plan), "plan")], [plan, plan]);
    const source = mutateText(random, `${prefix}  ==> ${body}`);
    assert.ok(source.endsWith(splitPlan(source, GUIDED).body));
    assert.ok(Array.isArray(listField(mutateText(random, random.pick([prefix, JSON.stringify(plan)])), "plan")));
  },

  async glossary(random) {
    const terms = { ferry: ["Fähre", "Boot"], "U.S.": "USA", Zoë: "Zoe", [cell(random)]: "b" };
    const csv = table(",", "\n")(Object.entries(terms).map(([source, target]) => ({ source, target: `${target}` })));
    const path = random.oneIn(2)
      ? fileOf("terms.json", mutateJsonFile(random, Buffer.from(JSON.stringify(terms))))
      : fileOf("terms.csv", mutateText(random, csv));
    const glossary = (await readGlossary(path, () => {}))();
    const known = Object.values(glossary).flat();
    for (const target of termsIn(glossary, random.text(30), {
      ignoreCase: random.oneIn(2),
      inflected: random.oneIn(2),
    }).flatMap((term) => term.target)) {
      assert.ok(known.includes(target));
    }
    assert.ok(termsIn(glossary, random.pick(Object.keys(glossary)), {}).length > 0);
  },

  /** No text is lost, and no boundary falls within a character. */
  sentences(random) {
    const text = random.text(60).toWellFormed();
    const sentences = splitSentences(text);
    assert.equal(sentences.join("").replace(/\s/g, ""), text.replace(/\s/g, ""));
    assert.ok(sentences.every((sentence) => sentence !== "" && sentence.isWellFormed()));
    const start = text.slice(0, random.below(text.length));
    assert.ok((sentenceEnd(start) ?? -1) < start.length);
  },

  /** The address is only parsed. Its password is in no message. */
  "queue-url"(random) {
    const url = mutateText(random, "rediss://me:secret@localhost:6379/2");
    try {
      parseQueueUrl(url);
    } catch (error) {
      assert.ok(!String(error).includes("secret"));
      throw error;
    }
  },
};
