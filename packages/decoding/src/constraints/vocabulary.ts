import type { TokenBytes } from "../checkpoint/types.js";

const NON_ASCII = /[\x80-\xff]/;

/** Tokens as text. Bytes are held as "byte strings", one character for each byte, which are cheap to join and look up. */
export class Vocabulary {
  readonly bytes: Uint8Array;
  readonly #offsets: Int32Array;
  readonly #all: string;
  #tokens: Map<string, number> | undefined;
  #longest = 0;

  constructor({ bytes, offsets }: TokenBytes) {
    this.bytes = bytes;
    this.#offsets = offsets;
    this.#all = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
  }

  /** Where a token lies in `bytes`. A model may have more rows of logits than tokens, and those spell nothing. */
  start(token: number): number {
    return this.#offsets[token] ?? this.bytes.length;
  }

  end(token: number): number {
    return this.start(token + 1);
  }

  byteString(token: number): string {
    return this.#all.slice(this.start(token), this.end(token));
  }

  spell(tokens: readonly number[]): string {
    let joined = "";
    for (const token of tokens) joined += this.byteString(token);
    return fromByteString(joined);
  }

  /** The token that spells a full stop, if there is one. */
  get fullStop(): number | undefined {
    return [...this.prefixesOf(".")][0]?.token;
  }

  /** Whether one token spells exactly this. */
  has(byteString: string): boolean {
    this.#tokens ??= this.#index();
    return this.#tokens.has(byteString);
  }

  /** The tokens that a byte string begins with, longest first. */
  *prefixesOf(byteString: string): Generator<{ token: number; length: number }> {
    this.#tokens ??= this.#index();
    for (let length = Math.min(byteString.length, this.#longest); length > 0; length--) {
      const token = this.#tokens.get(byteString.slice(0, length));
      if (token !== undefined) yield { token, length };
    }
  }

  #index(): Map<string, number> {
    // Of two tokens with the same bytes the later wins: byte-fallback tokens come first, and models seldom write them.
    const tokens = new Map<string, number>();
    for (let token = 0; token < this.#offsets.length - 1; token++) {
      tokens.set(this.byteString(token), token);
      this.#longest = Math.max(this.#longest, this.end(token) - this.start(token));
    }
    return tokens;
  }
}

export const toByteString = (text: string): string => Buffer.from(text).toString("latin1");

export const fromByteString = (bytes: string): string =>
  NON_ASCII.test(bytes) ? Buffer.from(bytes, "latin1").toString() : bytes;
