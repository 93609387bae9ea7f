// Runs an encoder over a text of any length, and gives one vector for each word.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Encoder } from "../../runtime/encoder.js";
import type { Word } from "./words.js";

/** Attention takes time in the square of a window's length, and a word's neighbours say most of what matters. */
const WINDOW_TOKENS = 256;
const CACHED_SPELLINGS = 50_000;

/** Cuts words into runs of at most `room` tokens, after a sentence where one ends in the run's second half. */
function windowsOf(words: readonly Word[], spellings: readonly Int32Array[], room: number): [number, number][] {
  const windows: [number, number][] = [];
  for (let from = 0; from < words.length; ) {
    let to = from;
    let sentenceEnd = 0;
    for (let tokens = 0; to < words.length && tokens + spellings[to]!.length <= room; to++) {
      tokens += spellings[to]!.length;
      if (2 * tokens > room && /^[.!?。]$/.test(words[to]!.text)) sentenceEnd = to + 1;
    }
    if (to < words.length && sentenceEnd > 0) to = sentenceEnd;
    windows.push([from, to]);
    from = to;
  }
  return windows;
}

/** The function that it returns gives `[words, width]`: the output for each word's first token, or zeros if it has none. */
export async function wordEncoder({ checkpoint, tokenizer, engine }: Encoder) {
  const [opening, closing, ...others] = (await tokenizer.encode("")).ids;
  if (closing === undefined || others.length > 0) {
    throw new SteerbeamError(
      "UNSUPPORTED_CONFIG",
      `${checkpoint.name} does not put one token before a text and one after. Use an encoder such as BERT or RoBERTa.`,
    );
  }
  const { width } = engine;
  const room = Math.min(WINDOW_TOKENS, engine.maxTokens) - 2;
  const cache = new Map<string, Int32Array>();

  /** Word by word, so that tokens map back onto the text with no offsets, whatever the tokenizer normalises. */
  async function spell(word: Word, previous: Word | undefined): Promise<Int32Array> {
    const written = previous?.end === word.start ? word.text : ` ${word.text}`;
    const ids = cache.get(written) ?? (await tokenizer.encodeTarget(written)).slice(0, room);
    if (cache.size >= CACHED_SPELLINGS) cache.clear();
    cache.set(written, ids);
    return ids;
  }

  return async (words: readonly Word[], signal?: AbortSignal): Promise<Float32Array> => {
    const spellings = await Promise.all(words.map((word, at) => spell(word, words[at - 1])));
    const vectors = new Float32Array(words.length * width);
    for (const [from, to] of windowsOf(words, spellings, room)) {
      signal?.throwIfAborted();
      const ids = Int32Array.of(opening!, ...spellings.slice(from, to).flatMap((each) => [...each]), closing);
      const [values] = await engine.run([{ ids, typeIds: new Int32Array(ids.length) }]);
      for (let word = from, token = 1; word < to; token += spellings[word++]!.length) {
        if (spellings[word]!.length > 0)
          vectors.set(values!.subarray(token * width, (token + 1) * width), word * width);
      }
    }
    return vectors;
  };
}
