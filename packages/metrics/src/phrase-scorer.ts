// What coverage and fulfilment share.
import { setImmediate } from "node:timers/promises";
import { SteerbeamError } from "@steerbeam/core-native";
import { checkText, invalidItem } from "./item.js";
import { checkPasses } from "./limits.js";
import { isRecord } from "./options.js";
import type { SyncScorer } from "./scorer.js";
import { type Phrase, phraseKey } from "./text/phrases.js";
import { EMPTY_CANDIDATE } from "./warnings.js";

interface PhraseItem {
  readonly candidate: string;
  readonly phrases: readonly Phrase[];
}

interface Definition<Input, Scores>
  extends Pick<SyncScorer<Input, Scores>, "name" | "settings" | "scores" | "mainScores" | "details">,
    Partial<Pick<SyncScorer<Input, Scores>, "warnings">> {
  /** For a metric that searches the source too. */
  sourceOf?(item: Input): string;
  /** The number of phrases, and three more counts. */
  rowOf(item: Input): [total: number, number, number, number];
}

/** A search can take time in the length of the phrase too, so a longer one counts as several. */
const PHRASE_UNIT = 100;

const isText = (value: unknown) => typeof value === "string" && value.trim() !== "";
const isPhrase = (value: unknown) => isText(value) || (Array.isArray(value) && value.length > 0 && value.every(isText));

export function phraseScorer<Input extends PhraseItem, Scores>(
  definition: Definition<Input, Scores>,
): SyncScorer<Input, Scores> {
  const { name, sourceOf, rowOf, warnings = [] } = definition;
  return {
    ...definition,
    width: 4,
    // The search runs on the event loop, so batches are small and yield to other work.
    batchSize: 2 ** 14,
    check(item) {
      if (!isRecord(item)) throw invalidItem("An item", `{ candidate, ${sourceOf ? "source, " : ""}phrases }`, item);
      if (!Array.isArray(item.phrases)) throw invalidItem("phrases", "a list", item.phrases);
      for (const phrase of item.phrases) {
        if (!isPhrase(phrase)) throw invalidItem("A phrase", "some text, or a list of alternatives", phrase);
      }
      const size =
        checkText(item.candidate, "The candidate") + (sourceOf ? checkText(sourceOf(item), "The source") : 0);
      const passes = item.phrases.flat().reduce((sum, { length }) => sum + Math.ceil(length / PHRASE_UNIT), 0);
      checkPasses(size, passes, `phrases of up to ${PHRASE_UNIT} characters`);
      return size;
    },
    checkCorpus({ values }) {
      if (values[0]! > 0) return;
      throw new SteerbeamError(
        "NO_PHRASES",
        `No item has a phrase, so there is no ${name} to measure. Give phrases, or a glossary whose terms the sources hold.`,
      );
    },
    referenceCount: () => 0,
    targets: (item) => [sourceOf?.(item) ?? "", ...item.phrases.map((phrase) => phraseKey(phrase))],
    measure: async (items) => setImmediate(Float64Array.from(items.flatMap(rowOf))),
    measureSync: (item) => Float64Array.from(rowOf(item)),
    warnings: [
      EMPTY_CANDIDATE,
      {
        code: "NO_PHRASES",
        text: "no phrases. Such an item has no score, and adds nothing to a corpus's.",
        applies: ({ phrases }) => phrases.length === 0,
      },
      ...warnings,
    ],
  };
}
