// Rules that change the next token's scores, as sparse edits. They follow transformers' logits processors.
import type { Edits } from "@steerbeam/core-native";

/** What a rule does to the scores of the next token. */
export interface RuleEdits {
  readonly banned?: readonly number[];
  /** Added to the tokens' scores. */
  readonly biases?: readonly (readonly [token: number, bias: number])[];
}

/** `tokens` is all that the decoder has seen: the start token or the prompt, then the `generated` new ones. */
export type LogitsRule = (tokens: readonly number[], generated: number) => RuleEdits;

export interface RuleSettings {
  readonly eos: readonly number[];
  readonly minNewTokens: number;
  readonly repetitionPenalty: number;
  readonly noRepeatNgram: number;
  /** Token sequences that may not be completed. One token alone is never written. */
  readonly bannedSequences: readonly (readonly number[])[];
  /** Tokens that may not be the first free choice, which comes after `place` forced ones. */
  readonly bannedAtStart: { readonly tokens: readonly number[]; readonly place: number };
  readonly custom: readonly LogitsRule[];
}

function matchesAt(tokens: readonly number[], at: number, other: readonly number[], from: number, length: number) {
  for (let i = 0; i < length; i++) if (tokens[at + i] !== other[from + i]) return false;
  return true;
}

const noRepeatedNgram =
  (size: number): LogitsRule =>
  (tokens) => {
    const banned: number[] = [];
    const tail = tokens.length - size + 1;
    for (let at = 0; at < tail; at++) {
      if (matchesAt(tokens, at, tokens, tail, size - 1)) banned.push(tokens[at + size - 1]!);
    }
    return { banned };
  };

const noSequences =
  (sequences: RuleSettings["bannedSequences"]): LogitsRule =>
  (tokens) => ({
    banned: sequences
      .filter(({ length }) => length <= tokens.length)
      .filter((sequence) => matchesAt(tokens, tokens.length - sequence.length + 1, sequence, 0, sequence.length - 1))
      .map((sequence) => sequence.at(-1)!),
  });

const notBefore =
  (count: number, banned: readonly number[]): LogitsRule =>
  (_, generated) =>
    generated < count ? { banned } : {};

/** All the rules in force, as one function. */
export function combineRules(settings: RuleSettings): (tokens: readonly number[], generated: number) => Edits {
  const rules = [
    ...(settings.noRepeatNgram > 0 ? [noRepeatedNgram(settings.noRepeatNgram)] : []),
    noSequences(settings.bannedSequences),
    notBefore(settings.minNewTokens, settings.eos),
    notBefore(settings.bannedAtStart.place + 1, settings.bannedAtStart.tokens),
    ...settings.custom,
  ];
  const factor = settings.repetitionPenalty;
  return (tokens, generated) => {
    const edits = rules.map((rule) => rule(tokens, generated));
    return {
      penalty: factor === 1 ? undefined : { factor, tokens },
      banned: edits.flatMap(({ banned }) => banned ?? []),
      biases: edits.flatMap(({ biases }) => biases ?? []),
    };
  };
}
