// Runs an encoder over a text of any length, and gives one vector for each word.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Checkpoint, CheckpointOptions, Tokenizer } from "../../checkpoint/types.js";
import type { EncoderHead } from "../../models/model.js";
import type { EncoderEngine, EngineOptions } from "../../runtime/engine.js";
import { loadEncoderEngine } from "../../runtime/load.js";
import type { Word } from "./words.js";

/** Attention takes time in the square of a window's length, and a word's neighbours say most of what matters. */
const WINDOW_TOKENS = 256;
const REMEMBERED_SPELLINGS = 50_000;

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

export class WordEncoder {
  readonly #spellings = new Map<string, Int32Array>();
  /** Tokens of a window, less the special ones. */
  readonly #room: number;

  private constructor(
    private readonly engine: EncoderEngine,
    private readonly tokenizer: Tokenizer,
    /** The tokens that open and close a text. */
    private readonly frame: Int32Array,
  ) {
    this.#room = Math.min(WINDOW_TOKENS, engine.maxTokens) - frame.length;
  }

  static async load(checkpoint: Checkpoint, head: EncoderHead, options: EngineOptions & CheckpointOptions) {
    const engine = await loadEncoderEngine(checkpoint, head, options);
    try {
      const tokenizer = await checkpoint.loadTokenizer();
      const { ids } = await tokenizer.encode("");
      if (ids.length !== 2) {
        throw new SteerbeamError(
          "UNSUPPORTED_CONFIG",
          `${checkpoint.name} does not put one token before a text and one after. Use an encoder such as BERT or RoBERTa.`,
        );
      }
      return new WordEncoder(engine, tokenizer, ids);
    } catch (error) {
      await engine.dispose();
      throw error;
    }
  }

  get width(): number {
    return this.engine.width;
  }

  /** `[words, width]`: what the encoder gives for each word's first token. A word with no token gets zeros. */
  async encode(words: readonly Word[], signal?: AbortSignal): Promise<Float32Array> {
    const spellings = await Promise.all(words.map((word, at) => this.#spell(word, words[at - 1])));
    const { width } = this;
    const vectors = new Float32Array(words.length * width);
    for (const [from, to] of windowsOf(words, spellings, this.#room)) {
      signal?.throwIfAborted();
      const ids = Int32Array.from([
        this.frame[0]!,
        ...spellings.slice(from, to).flatMap((each) => [...each]),
        this.frame[1]!,
      ]);
      const [values] = await this.engine.run([{ ids, typeIds: new Int32Array(ids.length) }]);
      for (let word = from, token = 1; word < to; token += spellings[word++]!.length) {
        if (spellings[word]!.length > 0)
          vectors.set(values!.subarray(token * width, (token + 1) * width), word * width);
      }
    }
    return vectors;
  }

  dispose(): Promise<void> {
    return this.engine.dispose();
  }

  /** Word by word, so that tokens map back onto the text with no offsets, whatever the tokenizer normalises. */
  async #spell(word: Word, previous: Word | undefined): Promise<Int32Array> {
    const written = previous?.end === word.start ? word.text : ` ${word.text}`;
    const known = this.#spellings.get(written);
    if (known) return known;
    const ids = (await this.tokenizer.encodeTarget(written)).slice(0, this.#room);
    if (this.#spellings.size >= REMEMBERED_SPELLINGS) this.#spellings.clear();
    this.#spellings.set(written, ids);
    return ids;
  }
}
