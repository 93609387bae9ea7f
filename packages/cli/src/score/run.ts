import { SteerbeamError } from "@steerbeam/metrics";
import { inputName } from "../io/lines.js";
import { type Output, openOutput } from "../io/output.js";
import { report } from "../messages.js";
import { inputPaths, type ScoreFlags } from "./flags.js";
import { type Counts, scoresAsJson } from "./format.js";
import { loadResources } from "./resources.js";
import { attempt, type Failure, type Fields, type Row, readRows } from "./rows.js";
import { type Checked, Scoreboard, type Summary } from "./scoreboard.js";
import { tagRow } from "./structure.js";

/** A block has several batches for the threads to share, and two blocks are all that is held. In characters. */
const BLOCK_SIZE = 2 ** 20;
/** What a row costs in memory beyond its texts, in the same unit. */
const ROW_OVERHEAD = 200;

/** The --per-item file has them all. */
const FAILURES_SHOWN = 10;

const lengthOf = (value: unknown) => (typeof value === "string" ? value.length : 0);

function sizeOf({ candidate, text, reference, references }: Fields): number {
  const texts = references ?? reference;
  let size = ROW_OVERHEAD + lengthOf(candidate ?? text) + lengthOf(texts);
  if (Array.isArray(texts)) for (const each of texts) size += lengthOf(each);
  return size;
}

class Run {
  readonly counts: Counts = { count: 0, failed: 0 };
  readonly #board: Scoreboard;
  readonly #perItem: Output | undefined;
  readonly #blockSize: number;
  #block: (Checked | Failure)[] = [];
  #size = 0;
  #scoring: Promise<void> = Promise.resolve();

  constructor(board: Scoreboard, perItem: Output | undefined, blockSize: number) {
    this.#board = board;
    this.#perItem = perItem;
    this.#blockSize = blockSize;
  }

  /** Whether the block is now full. */
  take(row: Row | Failure): boolean {
    const checked = "error" in row ? row : attempt(row, () => this.#board.check(row));
    if (!("error" in checked)) this.counts.count++;
    else if (++this.counts.failed <= FAILURES_SHOWN) report("error", checked.error.message);
    this.#block.push(checked);
    this.#size += "error" in row ? ROW_OVERHEAD : sizeOf(row.fields);
    return this.#size >= this.#blockSize;
  }

  /** Waits for the last block, and starts on this one, which is scored while the next is read. */
  async flush(): Promise<void> {
    await this.#scoring;
    this.#scoring = this.#score(this.#block);
    // Its failure is met at the next wait.
    this.#scoring.catch(() => {});
    this.#block = [];
    this.#size = 0;
  }

  /** Waits for the block that is being scored. */
  async close(): Promise<void> {
    await this.#scoring.finally(() => this.#perItem?.close());
  }

  async #score(block: readonly (Checked | Failure)[]): Promise<void> {
    const scores = await this.#board.add(block.filter((row) => "items" in row));
    if (!this.#perItem || block.length === 0) return;
    let next = 0;
    const lines = block.map((row) =>
      "error" in row
        ? JSON.stringify({ id: row.id, error: { code: row.error.code, message: row.error.message } })
        : scoresAsJson({ id: row.id }, scores[next++]!),
    );
    await this.#perItem.write(lines.join("\n"));
  }
}

/** Scores every row that can be scored, and writes the --per-item file on the way. */
export async function scoreRows(flags: ScoreFlags): Promise<{ counts: Counts; summary: Summary }> {
  const inputs = inputPaths(flags);
  const rows = readRows(flags);
  // Read first, so that a missing file is reported before a model loads or an output is made.
  const first = await rows.next();
  if (first.done) throw new SteerbeamError("EMPTY_INPUT", `${inputName(inputs[0]!)} has no rows to score.`);
  const resources = await loadResources(flags);
  try {
    const board = new Scoreboard(flags, resources);
    const { perItem: path, overwrite } = flags;
    const perItem = path === undefined ? undefined : await openOutput(path, { inputs, overwrite });
    // Inverse document frequencies need every reference before the first score.
    const run = new Run(board, perItem, flags.idf ? Infinity : BLOCK_SIZE);
    try {
      const { judge } = resources;
      run.take(judge ? await tagRow(first.value, judge) : first.value);
      for await (const row of rows) if (run.take(judge ? await tagRow(row, judge) : row)) await run.flush();
      await run.flush();
    } finally {
      await run.close();
    }
    const { counts } = run;
    if (counts.count === 0) throw new SteerbeamError("NO_ITEMS", `No row could be scored: ${counts.failed} failed.`);
    return { counts, summary: await board.summary() };
  } finally {
    await Promise.all([resources.embedder?.dispose(), resources.judge?.dispose()]);
  }
}
