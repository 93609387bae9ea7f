import { SteerbeamError, splitSentences } from "@steerbeam/metrics";
import type { Row as Fields } from "../io/entry.js";
import { inputName } from "../io/lines.js";
import { openOutput } from "../io/output.js";
import type { Resources } from "./catalog.js";
import { Failures } from "./failures.js";
import { inputPaths, type ScoreFlags } from "./flags.js";
import { scoresAsJson } from "./format.js";
import { withResources } from "./resources.js";
import { attempt, type Failure, type Row, readRows } from "./rows.js";
import { type Checked, scoreboard } from "./scoreboard.js";

/** In characters. A block has several batches for the threads to share, and at most two blocks are in memory. */
const BLOCK_SIZE = 2 ** 20;
/** What a row costs in memory beyond its texts, in the same unit. */
const ROW_OVERHEAD = 200;

function lengthOf(value: unknown): number {
  if (typeof value === "string") return value.length;
  return Array.isArray(value) ? value.reduce((sum: number, each) => sum + lengthOf(each), 0) : 0;
}

const sizeOf = ({ candidate, text, reference, references, source }: Fields = {}) =>
  ROW_OVERHEAD + lengthOf(source) + lengthOf(candidate ?? text) + lengthOf(references ?? reference);

/** The tagger splits and labels each text itself, and ignores the labels that the search gave. */
async function tagged(row: Row, tagger: NonNullable<Resources["judge"]>): Promise<Row> {
  const systems = [];
  for (const fields of row.systems) {
    const text = fields.candidate ?? fields.text;
    const labels = typeof text === "string" ? await tagger.tag(splitSentences(text)) : undefined;
    systems.push({ ...fields, sentences: labels?.map((predicted) => ({ predicted })) });
  }
  return { ...row, systems };
}

/** Scores every row that can be scored, and writes the --per-item file on the way. */
export async function scoreRows(flags: ScoreFlags) {
  const inputs = inputPaths(flags);
  const rows = readRows(flags);
  // Reading a row first reports a missing file before a model loads or an output is made.
  let next = await rows.next();
  if (next.done) throw new SteerbeamError("EMPTY_INPUT", `${inputName(inputs[0]!)} has no rows to score.`);
  return withResources(flags, async (resources) => {
    const board = scoreboard(flags, resources);
    const { perItem: path, overwrite } = flags;
    const perItem = path === undefined ? undefined : await openOutput(path, { inputs, overwrite });
    const failures = new Failures();
    let total = 0;

    async function readBlock(): Promise<(Checked | Failure)[]> {
      const block = [];
      // Inverse document frequencies need every reference before the first score.
      for (let size = 0; !next.done && (flags.idf || size < BLOCK_SIZE); next = await rows.next()) {
        const row = resources.judge && "systems" in next.value ? await tagged(next.value, resources.judge) : next.value;
        const checked = attempt(row, board.check);
        if ("error" in checked) failures.add(checked);
        block.push(checked);
        size += sizeOf("systems" in row ? row.systems[0] : {});
      }
      total += block.length;
      return block;
    }

    async function scoreBlock(block: readonly (Checked | Failure)[]): Promise<void> {
      const scores = (await board.add(block.filter((row) => "items" in row))).values();
      if (!perItem) return;
      const lines = block.map(({ id, ...row }) =>
        "error" in row
          ? JSON.stringify({ id, error: { code: row.error.code, message: row.error.message } })
          : scoresAsJson({ id }, scores.next().value!),
      );
      await perItem.write(lines.join("\n"));
    }

    let scoring = Promise.resolve();
    try {
      while (!next.done) {
        // The previous block is scored while this one is read.
        const [block] = await Promise.all([readBlock(), scoring]);
        scoring = scoreBlock(block);
      }
    } finally {
      failures.report();
      await scoring.finally(() => perItem?.close());
    }
    const failed = failures.count;
    if (failed === total) throw new SteerbeamError("NO_ITEMS", `No row could be scored: ${failed} failed.`);
    return { ...(await board.summary()), failed };
  });
}
