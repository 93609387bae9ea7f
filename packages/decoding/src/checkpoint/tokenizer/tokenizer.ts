import { SteerbeamError } from "@steerbeam/core-native";
import type { ChatTurns, EncodeOptions, Encoding, TokenBytes, Tokenizer } from "../types.js";
import { tokenBytesOf } from "./bytes.js";
import { type ChatFormat, renderChat } from "./chat.js";
import { applyFrame, type Frame } from "./frame.js";
import type { AddedToken, Step } from "./spec.js";

/** What differs between kinds of tokenizer. */
export interface Codec {
  readonly unknownId: number | undefined;
  readonly frame: Frame;
  readonly added: readonly AddedToken[];
  /** The decoder's vocabulary by id, without added tokens. */
  readonly pieces: readonly string[];
  /** How pieces stand for bytes. */
  readonly decoder: Step | null;
  /** Whether decoded text loses its spaces before punctuation. */
  readonly tidies: boolean;
  segmentSource(text: string): Promise<number[]>;
  segmentTarget(text: string): Promise<number[]>;
  join(pieces: string[]): string;
}

/** transformers replaces these one after another, and the order shows in " ' s". */
const LOOSE = [" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"];

export class CodecTokenizer implements Tokenizer {
  readonly unknownId: number | undefined;
  readonly maxLength: number | undefined;
  readonly #codec: Codec;
  readonly #chat: ChatFormat;
  /** By id; `undefined` for tokens that write nothing. */
  readonly #written: (string | undefined)[];
  #tokenBytes: TokenBytes | undefined;

  constructor(codec: Codec, chat: ChatFormat, maxLength: number | undefined) {
    this.unknownId = codec.unknownId;
    this.maxLength = maxLength;
    this.#codec = codec;
    this.#chat = chat;
    this.#written = [...codec.pieces];
    for (const { id, content, special } of codec.added) this.#written[id] = special ? undefined : content;
  }

  get tokenBytes(): TokenBytes {
    this.#tokenBytes ??= tokenBytesOf(this.#written, this.#codec.decoder);
    return this.#tokenBytes;
  }

  async encode(text: string, options: EncodeOptions = {}): Promise<Encoding> {
    const first = await this.#codec.segmentSource(text);
    const second = options.pair === undefined ? undefined : await this.#codec.segmentSource(options.pair);
    return applyFrame(this.#codec.frame, first, second, options);
  }

  async encodeTarget(text: string): Promise<Int32Array> {
    return Int32Array.from(await this.#codec.segmentTarget(text));
  }

  async encodeChat(turns: ChatTurns, { maxTokens }: Pick<EncodeOptions, "maxTokens"> = {}): Promise<Encoding> {
    const encodeWith = async (user: string) =>
      this.encode(await renderChat(this.#chat, { ...turns, user }), { specialTokens: false });
    const whole = await encodeWith(turns.user);
    if (maxTokens === undefined || whole.ids.length <= maxTokens) return whole;

    // The template's end asks for the answer, so the cut falls on the user's turn: keep its longest start that fits.
    const characters = [...turns.user];
    let best = await encodeWith("");
    if (best.ids.length > maxTokens) throw templateTooLong(best.ids.length, maxTokens);
    for (let fits = 0, overflows = characters.length; overflows - fits > 1; ) {
      const length = (fits + overflows) >>> 1;
      const encoding = await encodeWith(characters.slice(0, length).join(""));
      if (encoding.ids.length <= maxTokens) [fits, best] = [length, encoding];
      else overflows = length;
    }
    return { ...best, dropped: whole.ids.length - best.ids.length };
  }

  async decode(ids: readonly number[]): Promise<string> {
    return this.#codec.join(Array.from(ids, (id) => this.#written[id]).filter((piece) => piece !== undefined));
  }

  tidy(text: string): string {
    return this.#codec.tidies ? LOOSE.reduce((tidied, loose) => tidied.replaceAll(loose, loose.trim()), text) : text;
  }
}

function templateTooLong(needed: number, maxTokens: number): SteerbeamError {
  return new SteerbeamError(
    "INVALID_OPTION",
    `The chat template and system prompt take ${needed} tokens, over the limit of ${maxTokens} for the whole prompt. ` +
      "Raise the limit or shorten the system prompt.",
  );
}
