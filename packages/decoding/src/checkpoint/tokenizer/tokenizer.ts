import { SteerbeamError } from "@steerbeam/core-native";
import { damaged } from "../files.js";
import { messageOf } from "../system.js";
import type { ChatTurns, EncodeOptions, Encoding, LanguageTokens, TokenBytes, Tokenizer } from "../types.js";
import { tokenBytesOf } from "./bytes.js";
import { type ChatFormat, renderChat, thinkingTokensOf } from "./chat.js";
import { maxLengthOf, type TokenizerConfig } from "./config.js";
import { applyFrame, type Frame } from "./frame.js";
import type { AddedToken, Step } from "./spec.js";

/** What differs between kinds of tokenizer. */
export interface Codec {
  readonly unknownId: number | undefined;
  /** Where the decoder has a vocabulary of its own. */
  readonly unknownTargetId?: number;
  readonly frame: Frame;
  readonly languages?: LanguageTokens;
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

/** Vocabularies are too large for a schema, so their faults show as they are used. */
export const blameOn = (model: string) => (error: unknown) =>
  Promise.reject(error instanceof SteerbeamError ? error : damaged(`The tokenizer of ${model}`, messageOf(error)));

/** transformers replaces these one after another, and the order shows in " ' s". */
const LOOSE = [" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"];

export function tokenizerOf(codec: Codec, chat: ChatFormat, config: TokenizerConfig): Tokenizer {
  const blame = blameOn(chat.name);
  /** By id; `undefined` for tokens that write nothing. */
  const written: (string | undefined)[] = [...codec.pieces];
  for (const { id, content, special } of codec.added) written[id] = special ? undefined : content;
  let tokenBytes: TokenBytes | undefined;

  async function encode(text: string, options: EncodeOptions = {}): Promise<Encoding> {
    const first = await codec.segmentSource(text).catch(blame);
    const second = options.pair === undefined ? undefined : await codec.segmentSource(options.pair).catch(blame);
    return applyFrame(codec.frame, first, second, options);
  }

  async function encodeChat(turns: ChatTurns, { maxTokens }: Pick<EncodeOptions, "maxTokens"> = {}): Promise<Encoding> {
    const encodeWith = async (user: string) =>
      encode(await renderChat(chat, { ...turns, user }), { specialTokens: false });
    const whole = await encodeWith(turns.user);
    if (maxTokens === undefined || whole.ids.length <= maxTokens) return whole;

    // The template's end asks for the answer, so the cut falls on the user's turn: keep its longest start that fits.
    const characters = [...turns.user];
    let best = await encodeWith("");
    if (best.ids.length > maxTokens && (turns.earlier?.length || turns.later?.length)) {
      const message = `The conversation has ${whole.ids.length} tokens, and the limit is ${maxTokens}. Leave out some messages.`;
      throw new SteerbeamError("SOURCE_TOO_LONG", message);
    }
    if (best.ids.length > maxTokens) {
      throw new SteerbeamError(
        "INVALID_OPTION",
        `The chat template and system prompt take ${best.ids.length} tokens, over the limit of ${maxTokens} for the ` +
          "whole prompt. Raise the limit, lower `maxNewTokens`, or shorten any system prompt.",
      );
    }
    for (let fits = 0, overflows = characters.length; overflows - fits > 1; ) {
      const length = (fits + overflows) >>> 1;
      const encoding = await encodeWith(characters.slice(0, length).join(""));
      if (encoding.ids.length <= maxTokens) [fits, best] = [length, encoding];
      else overflows = length;
    }
    return { ...best, dropped: whole.ids.length - best.ids.length };
  }

  return {
    unknownId: codec.unknownId,
    unknownTargetId: codec.unknownTargetId ?? codec.unknownId,
    maxLength: maxLengthOf(config),
    hasChatTemplate: chat.template !== undefined,
    languages: codec.languages,
    thinkingTokens: thinkingTokensOf(chat),
    get tokenBytes() {
      tokenBytes ??= tokenBytesOf(written, codec.decoder);
      return tokenBytes;
    },
    encode,
    encodeChat,
    encodeTarget: async (text) => Int32Array.from(await codec.segmentTarget(text).catch(blame)),
    decode: async (ids) => codec.join(Array.from(ids, (id) => written[id]).filter((piece) => piece !== undefined)),
    tidy: (text) =>
      codec.tidies ? LOOSE.reduce((tidied, loose) => tidied.replaceAll(loose, loose.trim()), text) : text,
  };
}
