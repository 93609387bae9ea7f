// A model's compiled grammars, each with the masks and the forced runs that its searches have needed.
import { createTokenTrie, type TokenMask, type TokenMatcher, type TokenTrie } from "@steerbeam/core-native";
import type { Tokenizer } from "../../checkpoint/types.js";
import { toByteString, type Vocabulary } from "../vocabulary.js";
import { type Compiled, compileGrammar, type Entries, type GrammarSource } from "./compile.js";

export interface GrammarModel {
  readonly tokenizer: Pick<Tokenizer, "encodeTarget" | "tokenBytes">;
  readonly vocabulary: Vocabulary;
  readonly shape: { readonly vocabularySize: number };
  readonly defaults: { readonly eos_token_id: readonly number[] };
}

/** What all of a model's grammars may hold before those used longest ago are dropped. */
const CACHE = { bytes: 64e6, grammars: 256 };
const STATE_BYTES = 1200;
/** One grammar's masks are dropped at this size, as a long search could otherwise fill the memory with them. */
const MASK_BYTES = 32e6;

export class Grammar {
  readonly matcher: TokenMatcher;
  readonly entries: Entries;
  readonly words: readonly string[];
  readonly #size: number;
  readonly #masks = new Map<number, TokenMask>();
  readonly #runs = new Map<number, readonly number[] | Promise<unknown>>();

  constructor(
    compiled: Compiled,
    readonly model: GrammarModel,
  ) {
    ({ matcher: this.matcher, entries: this.entries, words: this.words, size: this.#size } = compiled);
  }

  get bytes(): number {
    return 8 * this.#size + STATE_BYTES * this.matcher.size() + this.#maskBytes;
  }

  mask(state: number): TokenMask {
    const alike = this.matcher.alike(state);
    if (!this.#masks.has(alike)) {
      if (this.#maskBytes > MASK_BYTES) this.#masks.clear();
      this.#masks.set(alike, this.matcher.mask(alike));
    }
    return this.#masks.get(alike)!;
  }

  /** The tokens that must follow, as the tokenizer spells them. A promise says when to ask again. */
  run(state: number): readonly number[] | Promise<unknown> {
    if (!this.#runs.has(state)) {
      const [bytes, settled] = this.matcher.run(state);
      const spelling = settled > 0 && this.#spell(bytes, settled).then((tokens) => this.#runs.set(state, tokens));
      this.#runs.set(state, spelling || []);
    }
    return this.#runs.get(state)!;
  }

  /** The last tokens are the model's to choose if a longer one could take their place, as `",` can that of `"`. */
  async #spell(bytes: Uint8Array, settled: number): Promise<number[]> {
    const { tokenizer, vocabulary } = this.model;
    const wanted = Buffer.from(bytes).toString("latin1", 0, settled);
    const tokens: number[] = [];
    let at = 0;
    for (const token of await tokenizer.encodeTarget(Buffer.from(bytes).toString())) {
      const own = vocabulary.byteString(token);
      if (own === "" || !wanted.startsWith(own, at)) break;
      tokens.push(token);
      at += own.length;
    }
    return tokens;
  }

  get #maskBytes(): number {
    return (this.#masks.size * this.model.shape.vocabularySize) / 8;
  }
}

const caches = new WeakMap<Vocabulary, { trie: TokenTrie; grammars: Map<string, Grammar> }>();

function cacheOf({ tokenizer, vocabulary, shape, defaults }: GrammarModel) {
  if (!caches.has(vocabulary)) {
    const { bytes, offsets } = tokenizer.tokenBytes;
    const trie = createTokenTrie(bytes, offsets, shape.vocabularySize, Int32Array.from(defaults.eos_token_id));
    caches.set(vocabulary, { trie, grammars: new Map() });
  }
  return caches.get(vocabulary)!;
}

export function grammarFor(given: GrammarSource, model: GrammarModel): Grammar {
  const { trie, grammars } = cacheOf(model);
  const key = JSON.stringify(given);
  const known = grammars.get(key);
  grammars.delete(key);
  let held = known?.bytes ?? 0;
  for (const [place, [other, { bytes }]] of [...grammars].reverse().entries()) {
    held += bytes + other.length;
    if (held > CACHE.bytes || place + 1 >= CACHE.grammars) grammars.delete(other);
  }
  const canWrite = (character: string) => {
    const bytes = toByteString(character);
    return model.vocabulary.has(bytes) || [...bytes].every((byte) => model.vocabulary.has(byte));
  };
  const grammar =
    known && known.bytes <= CACHE.bytes ? known : new Grammar(compileGrammar(given, trie, canWrite), model);
  grammars.set(key, grammar);
  return grammar;
}
