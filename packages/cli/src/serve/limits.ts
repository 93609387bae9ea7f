/** What one request may ask. */
export const LIMITS = {
  bodyBytes: 2 ** 20,
  outputs: 16,
  tokens: 4096,
  sentences: 48,
  depth: 256,
  charactersInPieces: 5000,
};

/** By the name of the option. */
export const MOST_OF: Readonly<Record<string, number>> = {
  maxNewTokens: LIMITS.tokens,
  minNewTokens: LIMITS.tokens / 2,
  maxChars: 3 * LIMITS.tokens,
  sentences: LIMITS.sentences,
  maxSentences: LIMITS.sentences,
  best: LIMITS.outputs,
  beams: 32,
  options: 16,
  keep: 8,
};
