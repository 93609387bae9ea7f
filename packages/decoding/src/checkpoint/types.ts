import type { Weights } from "./weights/weights.js";

/** The progress of a download or a build, for a progress bar. */
export interface LoadProgress {
  readonly stage: "download" | "build";
  /** The file being downloaded, or the model being built. */
  readonly name: string;
  /** Bytes of a download; tensors of a build. */
  readonly done: number;
  readonly total: number;
}

export interface CheckpointOptions {
  /** A branch, tag or commit of a hub model. */
  readonly revision?: string;
  /** For a LoRA adapter: the model to merge it into, by hub name or folder, in place of the one that it names. */
  readonly base?: string;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: LoadProgress) => void;
}

export type JsonObject = Readonly<Record<string, unknown>>;

/** A model's files, on this machine. Weights are fetched and read only when asked for. */
export interface Checkpoint {
  /** As the user gave it, for messages. */
  readonly name: string;
  /** Changes whenever the config or the weights do. Safe in a file name. */
  readonly fingerprint: string;
  readonly config: JsonObject;
  /** `generation_config.json`, where there is one. */
  readonly generationConfig: JsonObject | undefined;
  /** A small file such as `1_Pooling/config.json`, parsed; `undefined` where the checkpoint has none. */
  readJson(file: string): Promise<unknown>;
  openWeights(): Promise<Weights>;
  loadTokenizer(): Promise<Tokenizer>;
}

export interface Encoding {
  readonly ids: Int32Array;
  /** Which text of a pair each token belongs to, as the model expects it. */
  readonly typeIds: Int32Array;
  /** Tokens that `maxTokens` cut off. */
  readonly dropped: number;
}

export interface EncodeOptions {
  /** Whether to add the tokens that the model expects around a text. Default true. */
  readonly specialTokens?: boolean;
  /** Cuts the text on the right so that the result, special tokens included, is no longer. */
  readonly maxTokens?: number;
  /** The second text of a pair. */
  readonly pair?: string;
  /** The token of the text's language, for a tokenizer that has `languages`. Default: the config's, or else English. */
  readonly language?: number;
}

/** The tokens by which a multilingual model is told its languages. */
export interface LanguageTokens {
  /** By the model's own codes, such as `deu_Latn`. */
  readonly ids: ReadonlyMap<string, number>;
  /** The token of the source's language, where the tokenizer's config names one. */
  readonly source: number | undefined;
  /** Whether the target's token replaces the decoder's start token. Otherwise it is forced after that. */
  readonly startsDecoder: boolean;
}

/** What each token adds to the text in mid-sentence, as UTF-8: token `t` is `bytes[offsets[t]..offsets[t + 1])`. */
export interface TokenBytes {
  readonly bytes: Uint8Array;
  readonly offsets: Int32Array;
}

export interface ChatMessage {
  readonly role: "system" | "user" | "assistant";
  readonly content: string;
}

export interface ChatTurns {
  readonly system?: string;
  /** The last user message, which is the one that is cut to fit, and any messages around it. */
  readonly user: string;
  readonly earlier?: readonly ChatMessage[];
  readonly later?: readonly ChatMessage[];
  /** For the template, such as `enable_thinking`. */
  readonly variables?: JsonObject;
}

/** The tokens `<think>` and `</think>`. */
export interface ThinkingTokens {
  readonly open: number;
  readonly close: number;
}

export interface Tokenizer {
  /** What stands for text that the vocabulary lacks: in a source, and in an output. */
  readonly unknownId: number | undefined;
  readonly unknownTargetId: number | undefined;
  /** The longest input that the tokenizer's config allows (`model_max_length`), where it names a real limit. */
  readonly maxLength: number | undefined;
  readonly hasChatTemplate: boolean;
  readonly languages?: LanguageTokens;
  readonly thinkingTokens: ThinkingTokens | undefined;
  /** Special tokens add no bytes; a word-start marker is a space; a byte token is its byte. */
  readonly tokenBytes: TokenBytes;
  /** The spelling of a special token in `text` is ordinary text. */
  encode(text: string, options?: EncodeOptions): Promise<Encoding>;
  /**
   * The tokens with which the decoder would write `text` in mid-sentence. No special token and no space is added:
   * `" Paris"` starts a word and `"Paris"` continues one. What the vocabulary cannot spell becomes `unknownTargetId`.
   */
  encodeTarget(text: string): Promise<Int32Array>;
  /** The prompt that the chat template makes. The template's special tokens are special; the turns' stay text. */
  encodeChat(turns: ChatTurns, options?: Pick<EncodeOptions, "maxTokens">): Promise<Encoding>;
  /** As transformers' `decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)`. */
  decode(ids: readonly number[]): Promise<string>;
  /** Closes up " ." and the like in decoded text, where the checkpoint asks for it (`clean_up_tokenization_spaces`). */
  tidy(text: string): string;
}
