// Decoding with speculation against without. One loaded model takes each input both ways, in turns.
import { loadGenerator, type ProfileEvent, phaseTimes } from "@steerbeam/decoding";
import type { Pair } from "../../tools/support/rows.ts";
import { sum } from "../../tools/support/statistics.ts";
import { percent, type TableRow, timeRatio } from "../../tools/support/table.ts";
import { inTurn, type Settings } from "./settings.ts";
import type { Workload } from "./workloads.ts";

interface Call {
  /** All but the reading of the sources. */
  readonly ms: number;
  readonly steps: number;
  readonly tokens: readonly string[];
}

export async function speculationRows(
  { model, batch, perCall = 1, options }: Workload,
  items: readonly Pair[],
  { threads }: Settings,
): Promise<TableRow[]> {
  let events: ProfileEvent[] = [];
  const onProfile = (event: ProfileEvent) => void events.push(event);
  await using generator = await loadGenerator(model, { threads, batch, promptCache: 0, onProfile });

  async function call(part: readonly Pair[], beams: number, speculate: boolean): Promise<Call> {
    events = [];
    const [start, sources] = [performance.now(), part.map(({ source }) => source)];
    const tokens: string[] = [];
    const lengthPenalty = beams > 1 ? options.lengthPenalty : undefined;
    for await (const result of generator.generateMany(sources, { ...options, beams, lengthPenalty, speculate })) {
      if (result.error) throw result.error;
      tokens.push(result.tokenIds.join());
    }
    const ms = performance.now() - start - phaseTimes(events).encode;
    return { ms, steps: events.filter(({ kind }) => kind === "step").length, tokens };
  }

  const rows: TableRow[] = [];
  for (const beams of new Set([1, options.beams ?? 1])) {
    await call(items.slice(-perCall), beams, true);
    const [on, off]: [Call[], Call[]] = [[], []];
    for (let at = 0; at < items.length; at += perCall) {
      for (const calls of inTurn([on, off], at / perCall))
        calls.push(await call(items.slice(at, at + perCall), beams, calls === on));
    }
    const of = <Key extends keyof Call>(calls: readonly Call[], key: Key) => calls.map((each) => each[key]);
    const plain = of(off, "tokens").flat();
    const same = of(on, "tokens")
      .flat()
      .filter((tokens, at) => tokens === plain[at]);
    rows.push({
      beams,
      "ms an input": (sum(of(on, "ms")) / items.length).toFixed(0),
      "speed against none (range)": timeRatio(of(off, "ms"), of(on, "ms")),
      "steps saved": percent(1 - sum(of(on, "steps")) / sum(of(off, "steps")), 0),
      "same tokens": `${same.length} of ${items.length}`,
    });
  }
  return rows;
}
