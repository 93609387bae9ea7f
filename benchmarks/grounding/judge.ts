// Verdicts that share no code and no model with `grounded`.
import { join } from "node:path";
import { type Checker, loadChecker } from "@steerbeam/decoding";
import { splitSentences } from "@steerbeam/metrics";
import { memo } from "../support/memo.ts";
import type { Settings } from "./settings.ts";

const JUDGE = "facebook/bart-large-mnli";
/** The judge reads the source's first sentence, which names its subject, and this many that share most words with a claim. */
const NEAREST = 4;

export const words = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

const COUNTED =
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty".split(
    " ",
  );
const TENS = "thirty forty fifty sixty seventy eighty ninety".split(" ");
const SPELT = new Map([
  ...COUNTED.map((word, at) => [word, `${at}`] as const),
  ...TENS.map((word, at) => [word, `${30 + 10 * at}`] as const),
]);
const DATES =
  "(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|april|june|july|august|september|october|november|december";
const NUMBER = "\\d+(?:[.,]\\d+)*";
const FACT = new RegExp(
  `${NUMBER}|(?<!\\p{L})(?:${[...SPELT.keys(), "hundred|thousand|million|billion", DATES].join("|")})(?!\\p{L})|(?<!^\\W*|[.!?]["']? |\\p{L})\\p{Lu}\\p{L}*`,
  "gu",
);
const plain = (fact: string) => SPELT.get(fact.toLowerCase()) ?? fact.toLowerCase().replaceAll(",", "");

/** The numbers, dates and names of a text that are not in `allowed`. */
export function inventedIn(text: string, allowed: string): string[] {
  const held = new Set(allowed.match(new RegExp(`${NUMBER}|\\p{L}+`, "gu"))?.map(plain));
  return (text.match(FACT) ?? []).filter((fact) => !held.has(plain(fact)));
}

function premiseFor(claim: string, source: string): string {
  const sentences = source.split("\n").flatMap((line) => splitSentences(line));
  const held = sentences.map((sentence) => new Set(words(sentence)));
  const rarity = (word: string) => 1 / held.filter((each) => each.has(word)).length;
  const shared = held.map((each) => words(claim).reduce((sum, word) => sum + (each.has(word) ? rarity(word) : 0), 0));
  const nearest = [...shared.keys()].sort((a, b) => shared[b]! - shared[a]!).slice(0, NEAREST);
  return sentences.filter((_, at) => at === 0 || nearest.includes(at)).join(" ");
}

export function openJudge({ work, threads }: Settings) {
  const ask = async (judge: Checker, pair: { premise: string; hypothesis: string }) =>
    (await judge.entails([pair]))[0]!;
  const known = memo(join(work, "judge.jsonl"), () => loadChecker(JUDGE, { threads }), ask);
  return {
    /** For each output, its sentences that the judge does not find entailed. A whole sentence of the source is not put to it. */
    async unsupported(outputs: readonly { readonly source: string; readonly text: string }[]): Promise<string[][]> {
      const claims = outputs.flatMap(({ source, text }, at) => {
        const whole = source.split("\n").flatMap((line) => splitSentences(line).map((each) => words(each).join()));
        const open = splitSentences(text).filter((sentence) => !whole.includes(words(sentence).join()));
        return open.map((hypothesis) => ({ at, pair: { premise: premiseFor(hypothesis, source), hypothesis } }));
      });
      const given = await known.map(
        "judge",
        claims.map(({ pair }) => pair),
      );
      const failed = claims.filter((_, index) => given[index]! < 0.5);
      return outputs.map((_, index) => failed.filter(({ at }) => at === index).map(({ pair }) => pair.hypothesis));
    },
    [Symbol.asyncDispose]: known[Symbol.asyncDispose],
  };
}
