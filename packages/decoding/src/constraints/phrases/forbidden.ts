import { PhraseMatcher } from "@steerbeam/core-native";
import { canonicalForms, type Matching, patternsOf } from "@steerbeam/metrics/text";
import { BROKEN, type ConstraintState, FREE } from "../../search/constraint.js";
import type { Vocabulary } from "../vocabulary.js";

/** The state before any token. Only the new text counts, whatever it continues. */
export function forbidPhrases(
  phrases: readonly string[],
  vocabulary: Vocabulary,
  { ignoreCase, inflected }: Matching,
): ConstraintState {
  const patterns = phrases.flatMap(canonicalForms).flatMap((form) => patternsOf(form, inflected));
  const matcher = new PhraseMatcher([{ patterns, need: 1 }], { ignoreCase });
  const states: ConstraintState[] = [];
  const describe = (state: number): ConstraintState => {
    const confirmed = matcher.confirmed(state)[0]!;
    const provisional = matcher.describe(state).underWay.get(0)?.provisional ?? false;
    if (confirmed > 0) return BROKEN;
    return {
      ...FREE,
      refuses: true,
      atRisk: provisional,
      after: (token) => at(matcher.advance(state, vocabulary.bytes, vocabulary.start(token), vocabulary.end(token))),
    };
  };
  const at = (state: number): ConstraintState => {
    states[state] ??= describe(state);
    return states[state];
  };
  return at(PhraseMatcher.atBoundary);
}
