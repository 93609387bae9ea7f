// A sentence as a vector, for a trained guide or tagger: the mean of its tokens' states, and then their maximum.
import { z } from "zod";
import type { Encoder } from "../../runtime/encoder.js";
import type { StoredHead } from "../head-file.js";
import { standardise } from "../math.js";

/** What the files of a guide and a tagger both hold. */
export const LABEL_SETTINGS = z.object({
  layer: z.int().nonnegative(),
  revision: z.string().optional(),
  labels: z.array(z.string()).min(2),
});

/** This many tokens are enough to tell a sentence's role. */
const MOST_TOKENS = 128;
/** Only this many sentences' token states are held at once. */
const BATCH = 64;

function pool(states: Float32Array, width: number): Float32Array {
  const share = width / states.length;
  const pooled = new Float32Array(2 * width).fill(-Infinity, width);
  for (let at = 0; at < states.length; at += width) {
    for (let i = 0; i < width; i++) {
      pooled[i]! += share * states[at + i]!;
      pooled[width + i] = Math.max(pooled[width + i]!, states[at + i]!);
    }
  }
  return pooled;
}

export async function encodeSentences(
  { tokenizer, engine }: Encoder,
  sentences: readonly string[],
  onEncoded?: (count: number) => void,
) {
  const maxTokens = Math.min(engine.maxTokens, MOST_TOKENS);
  const tokenize = (sentence: string) => tokenizer.encode(sentence.trim().replace(/\s+/g, " ") || ".", { maxTokens });
  const vectors: Float32Array[] = [];
  for (let at = 0; at < sentences.length; at += BATCH) {
    const outputs = await engine.run(await Promise.all(sentences.slice(at, at + BATCH).map(tokenize)));
    vectors.push(...outputs.map((states) => pool(states, engine.width)));
    onEncoded?.(vectors.length);
  }
  return vectors;
}

/** Encodes sentences with the scaling that `head` was trained on. */
export function scaledEncoder(head: StoredHead<unknown>, encoder: Encoder) {
  const width = 2 * encoder.engine.width;
  const [means, scales] = [head.array("means", width), head.array("scales", width)];
  const encode = async (sentences: readonly string[]) =>
    (await encodeSentences(encoder, sentences)).map((vector) => standardise(vector, means, scales));
  return { width, encode };
}
