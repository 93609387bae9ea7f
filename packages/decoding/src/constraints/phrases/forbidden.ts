import { PhraseMatcher } from "@steerbeam/core-native";
import { canonicalForms } from "@steerbeam/metrics/text";
import type { Prohibitions } from "../../search/constraints.js";
import type { Vocabulary } from "../vocabulary.js";

/** The state before any token. Only the new text counts, whatever it continues. */
export function forbidPhrases(phrases: readonly string[], vocabulary: Vocabulary, ignoreCase: boolean): Prohibitions {
  const matcher = new PhraseMatcher([{ patterns: phrases.flatMap(canonicalForms), need: 1 }], { ignoreCase });
  const states: Prohibitions[] = [];
  const describe = (state: number): Prohibitions => {
    const { confirmed, provisional } = matcher.describe(state)[0]!;
    return {
      broken: confirmed > 0,
      atRisk: provisional,
      after: (token) => at(matcher.advance(state, vocabulary.bytes, vocabulary.start(token), vocabulary.end(token))),
    };
  };
  const at = (state: number): Prohibitions => {
    states[state] ??= describe(state);
    return states[state];
  };
  return at(PhraseMatcher.atBoundary);
}
