// The kinds of request in a soak. Each rejects if its outcome is not one that it should have.
import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import {
  type GenerateOptions,
  type GuideFunction,
  loadGenerator,
  type SteerbeamError,
  type StructureOptions,
  type TextGenerator,
} from "@steerbeam/decoding";
import { bertScore, bleu, chrf, editDistance, meteor, rouge, type TextItem } from "@steerbeam/metrics";
import { unchecked } from "../fuzz/fuzzer.ts";
import type { Random } from "../fuzz/random.ts";
import { tinyModel } from "../support/paths.ts";
import { GENERATORS, type Models, PRECISIONS } from "./models.ts";

const WORDS = "ferry harbour town deck island food crew market bread cheese rain hotel".split(" ");
/** Those that every tiny vocabulary can write. */
const LETTERS = [...new Set(WORDS.join(""))];

/** What the caller's own code throws, which must come back as it is. */
const CALLERS_ERROR = new Error("The caller threw this.");

const METRICS = [rouge, bleu, chrf, meteor, editDistance];

/** The weight is how many of the kind a round sends. */
type Requests = Record<string, [weight: number, send: () => Promise<unknown>]>;

export function requestsOn({ generators, guides, extractor, embedder, copy }: Models, random: Random): Requests {
  const below = (count: number) => random.below(count);
  const pick = <Item>(list: readonly Item[]) => random.pick(list);
  const some = <Item>(most: number, make: () => Item) => Array.from({ length: 1 + below(most) }, make);
  // Many words never recur, so that a cache with no size limit would grow.
  const word = () => (below(4) ? pick(WORDS) : `o${some(4, () => pick(LETTERS)).join("")}`);
  const text = () => `${some(12, word).join(" ")}.`;
  const item = (): TextItem => ({ candidate: text(), references: some(3, text) });
  // Outlives every call, as a server's own signal does.
  const { signal } = new AbortController();
  const short = () => ({ signal, maxNewTokens: 4 + below(12) });
  const generate = (options: GenerateOptions, { model }: { model: TextGenerator } = pick(generators)) =>
    model.generate(text(), { ...short(), ...options });
  const planned = (guide: StructureOptions["guide"], labels: readonly string[], more?: Partial<StructureOptions>) => ({
    maxNewTokens: 24,
    structure: { plan: some(2, () => pick(labels)), guide, options: 3, keep: 2, ...more },
  });
  const ownGuide: GuideFunction = (sentences) =>
    sentences.map(({ length }) => ({ odd: length % 2, even: 1 - (length % 2) }));
  const ownPlan = (more?: Partial<StructureOptions>) => planned(ownGuide, ["odd", "even"], more);

  /** An abort may come too late, and then the work ends as usual. */
  async function abortSoon(work: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    const controller = new AbortController();
    const outcome = work(controller.signal).catch((error: unknown) => assert.equal(error, CALLERS_ERROR));
    for (let turns = below(6); turns > 0; turns--) await setImmediate();
    controller.abort(CALLERS_ERROR);
    await outcome;
  }

  return {
    plain: [30, () => generate({ beams: 1 + below(4), explain: below(5) === 0 })],
    sampling: [20, () => generate({ sample: true, topP: 0.9, beams: 1 + below(2), seed: below(1e9) })],
    phrases: [
      20,
      async () => {
        const require = some(2, word);
        const { constraints } = await generate({ require, forbid: ["no such word"], beams: 4, maxNewTokens: 24 });
        assert.ok(constraints.every(({ met }) => met));
      },
    ],
    filter: [10, () => generate({ require: some(2, word), enforce: "filter", beams: 3, maxNewTokens: 24 })],
    glossary: [5, () => generate({ glossary: { [word()]: word() }, ignoreCase: true, beams: 3, maxNewTokens: 24 })],
    extract: [3, () => generate({ extract: extractor, enforce: "filter", beams: 3, maxNewTokens: 24 })],
    plan: [
      8,
      () => {
        const guide = pick(guides);
        return generate(below(3) ? planned(guide, guide.labels) : ownPlan({ unit: "segment" }));
      },
    ],
    copy: [10, () => generate({ copy, beams: 1 + below(3) }, pick(generators.filter(({ name }) => name === "t5")))],
    "stream left early": [
      5,
      async () => {
        const outcomes = pick(generators).model.generateMany(["", ...some(6, text)], short());
        for await (const _ of outcomes) if (below(3) === 0) break;
      },
    ],
    metric: [15, async () => pick(METRICS)(item())],
    corpus: [10, () => pick(METRICS).corpus(some(20, item), { threads: 2, signal })],
    bertscore: [3, () => bertScore(item(), { embedder })],
    abort: [25, () => abortSoon((signal) => generate({ ...pick([{ beams: 3 }, ownPlan()]), signal }))],
    "aborted corpus": [3, () => abortSoon((signal) => rouge.corpus(some(50, item), { signal }))],
    "bad option": [
      10,
      () => {
        const [options, code] = pick<[unknown, string]>([
          [{ beams: -1 }, "INVALID_OPTION"],
          [{ [`_${word()}`]: 1 }, "INVALID_OPTION"],
          [{ minNewTokens: 99 }, "CONFLICTING_OPTIONS"],
          [{ require: WORDS, maxNewTokens: 2 }, "CANNOT_FIT"],
          [planned(guides[0]!, [word()]), "UNKNOWN_LABEL"],
          [{ rules: [() => 7] }, "INVALID_RULE"],
        ]);
        return assert.rejects(generate(unchecked(options)), { code });
      },
    ],
    "throwing hook": [
      15,
      async () => {
        let thrown: Error | undefined;
        const fail = () => {
          thrown = CALLERS_ERROR;
          throw CALLERS_ERROR;
        };
        const options = pick<GenerateOptions>([
          { minNewTokens: 4, rules: [(_, generated) => (generated > 2 ? fail() : {})] },
          { extract: fail },
          planned(fail, ["any"]),
          ownPlan({ onSentence: fail }),
          ownPlan({ sentenceEnd: fail }),
        ]);
        const [outcome] = await Promise.allSettled([generate(options)]);
        assert.equal(outcome.status === "rejected" ? outcome.reason : undefined, thrown);
      },
    ],
    "load and dispose": [
      1,
      async () => {
        const precision = below(6) ? "int8" : pick(PRECISIONS);
        const model = await loadGenerator(tinyModel(pick(GENERATORS)), { precision, threads: 1 + below(2) });
        await generate({}, { model });
        const cutShort = generate({}, { model }).catch((error: SteerbeamError) => assert.equal(error.code, "DISPOSED"));
        await setImmediate();
        await Promise.all([model.dispose(), cutShort]);
      },
    ],
    "aborted load": [
      1,
      () =>
        abortSoon(async (signal) => {
          await (await loadGenerator(tinyModel(pick(GENERATORS)), { threads: 1, signal })).dispose();
        }),
    ],
  };
}
