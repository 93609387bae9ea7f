// Each engine compiles each schema, and reads its instances token by token, with a mask before each.
import { SteerbeamError } from "@steerbeam/decoding";
import { type GrammarModel, grammarFor, Vocabulary } from "@steerbeam/decoding/grammar";
import { resolveCheckpoint } from "@steerbeam/decoding/internal";
import { spaced } from "../../tools/support/grammars.ts";
import { mean, median } from "../../tools/support/statistics.ts";
import { percent, type TableRow } from "../../tools/support/table.ts";
import { askPeer, type Setup } from "./setup.ts";

/** Nothing for a schema that is refused. */
type Timed = { compileMs: number; instances: { accepted: boolean; microseconds: number[] }[] } | null;

function timed(schema: string, instances: readonly number[][], model: GrammarModel): Timed {
  let started = performance.now();
  try {
    const grammar = grammarFor({ subject: "schema", text: schema, source: "" }, model);
    const { matcher, entries } = grammar;
    const first = matcher.start(entries.bare);
    const compileMs = performance.now() - started;
    const read = (tokens: readonly number[]) => {
      const microseconds: number[] = [];
      let state = first;
      const allowed = tokens.every((token) => {
        started = performance.now();
        const isAllowed = (grammar.mask(state)[token >> 5]! >> (token & 31)) & 1;
        if (isAllowed) state = matcher.advance(state, token);
        // A search asks this at every step too.
        matcher.owed(state);
        microseconds.push(1e3 * (performance.now() - started));
        return isAllowed;
      });
      return { accepted: allowed && matcher.owed(state) === 0, microseconds };
    };
    return { compileMs, instances: instances.map(read) };
  } catch (error) {
    if (error instanceof SteerbeamError) return null;
    throw error;
  }
}

async function vocabularyOf(name: string): Promise<GrammarModel> {
  const checkpoint = await resolveCheckpoint(name);
  const tokenizer = await checkpoint.loadTokenizer();
  const { vocab_size, eos_token_id } = checkpoint.config as { vocab_size: number; eos_token_id: number | number[] };
  const vocabulary = new Vocabulary(tokenizer.tokenBytes);
  return {
    tokenizer,
    vocabulary,
    shape: { vocabularySize: vocab_size },
    defaults: { eos_token_id: [eos_token_id].flat() },
  };
}

export async function maskRows(setup: Setup): Promise<TableRow[]> {
  const model = await vocabularyOf(setup.model);
  const tokensOf = async ({ data }: { data?: unknown }) => [...(await model.tokenizer.encodeTarget(spaced(data)))];
  const jobs = await Promise.all(
    setup.rows.map(async ({ schema, tests }) => ({
      schema: JSON.stringify(schema),
      instances: await Promise.all(tests.map(tokensOf)),
    })),
  );
  // Both engines index the vocabulary once, before any timing.
  timed("true", [], model);
  const engines = {
    Steerbeam: jobs.map(({ schema, instances }) => timed(schema, instances, model)),
    llguidance: askPeer<Timed>("masks", jobs, setup),
  };
  const isShared = (row: number, at: number) =>
    Object.values(engines).every((all) => all[row]?.instances[at]?.accepted);
  return Object.entries(engines).map(([engine, results]) => {
    const errs = (valid: boolean) =>
      results.filter((result, row) =>
        result?.instances.some(({ accepted }, at) => setup.rows[row]!.tests[at]!.valid === valid && accepted !== valid),
      );
    const compiled = results.filter((result) => result !== null);
    const times = results
      .flatMap(
        (result, row) => result?.instances.flatMap((each, at) => (isShared(row, at) ? each.microseconds : [])) ?? [],
      )
      .sort((a, b) => a - b);
    return {
      engine,
      pass: percent((compiled.length - new Set([...errs(true), ...errs(false)]).size) / results.length),
      "schemas refused": results.length - compiled.length,
      "refuse a valid instance": errs(true).length,
      "accept an invalid one": errs(false).length,
      "compile, median ms": median(compiled.map(({ compileMs }) => compileMs)).toFixed(2),
      masks: times.length,
      "mean µs": mean(times).toFixed(1),
      "99th percentile µs": times[Math.floor(0.99 * times.length)]!.toFixed(0),
    };
  });
}
