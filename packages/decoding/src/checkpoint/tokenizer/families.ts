// transformers 5 takes only the vocabulary from a known tokenizer's files, and the steps from its class. So does this.
import type { JsonObject } from "../types.js";
import type { NamedTokens, TokenizerConfig } from "./config.js";
import { bertFrame, type Frame, frameOf, plainFrame, robertaFrame } from "./frame.js";
import { flatten, metaspace, type Pipeline, type TokenizerFile, WORD_START } from "./spec.js";

export interface Family {
  /** The files that can stand in for `tokenizer.json`. */
  readonly fallback?: "vocab.txt" | "vocab.json" | "spiece.model";
  readonly tokens: NamedTokens;
  pipeline(file: TokenizerFile, config: TokenizerConfig, named: NamedTokens): Pipeline;
  frame(idOf: (role: keyof NamedTokens) => number, file: TokenizerFile): Frame;
}

const byteLevel = (add_prefix_space: boolean, use_regex = true) => ({
  type: "ByteLevel",
  add_prefix_space,
  trim_offsets: true,
  use_regex,
});

const bpe = ({ model }: TokenizerFile) => ({ type: "BPE", vocab: model.vocab, merges: model.merges ?? [] });

function unigram(file: TokenizerFile, unk_id: number, prepend: "always" | "never"): Pipeline {
  return {
    normalizer: flatten(file.normalizer).find(({ type }) => type === "Precompiled") ?? null,
    pre_tokenizer: { type: "Sequence", pretokenizers: [{ type: "WhitespaceSplit" }, metaspace(prepend)] },
    model: { type: "Unigram", vocab: file.model.vocab, unk_id, byte_fallback: false },
    decoder: metaspace(prepend),
  };
}

const asWritten: Family = {
  tokens: {},
  pipeline: (file) => file,
  frame: (_, file) => frameOf(file.post_processor),
};

const END_OF_TEXT = "<|endoftext|>";

const gpt2: Family = {
  ...asWritten,
  fallback: "vocab.json",
  tokens: { bos_token: END_OF_TEXT, eos_token: END_OF_TEXT, unk_token: END_OF_TEXT },
  pipeline: (file, config) => ({
    normalizer: null,
    pre_tokenizer: byteLevel(config.add_prefix_space ?? false),
    model: bpe(file),
    decoder: byteLevel(true),
  }),
};

const QWEN_WORDS = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

const qwen2: Family = {
  ...gpt2,
  tokens: { eos_token: END_OF_TEXT, unk_token: END_OF_TEXT, pad_token: END_OF_TEXT },
  pipeline: (file, config) => ({
    normalizer: { type: "NFC" },
    pre_tokenizer: {
      type: "Sequence",
      pretokenizers: [
        { type: "Split", pattern: { Regex: QWEN_WORDS }, behavior: "Isolated", invert: false },
        byteLevel(config.add_prefix_space ?? false, false),
      ],
    },
    model: bpe(file),
    decoder: byteLevel(true),
  }),
};

const llama: Family = {
  ...asWritten,
  tokens: { bos_token: "<s>", eos_token: "</s>", unk_token: "<unk>" },
  pipeline(file, config) {
    // Some byte-level tokenizers name this class by mistake; transformers keeps a list of them and uses their files.
    if (file.decoder?.type === "ByteLevel") return file;
    const prefixed = config.add_prefix_space ?? true;
    return {
      normalizer: null,
      pre_tokenizer: metaspace(prefixed ? (config.legacy ? "always" : "first") : "never", false),
      model: { ...bpe(file), fuse_unk: true, byte_fallback: true },
      decoder: {
        type: "Sequence",
        decoders: [
          { type: "Replace", pattern: { String: WORD_START }, content: " " },
          { type: "ByteFallback" },
          { type: "Fuse" },
          ...(prefixed ? [{ type: "Strip", content: " ", start: 1, stop: 0 }] : []),
        ],
      },
    };
  },
};

const roberta: Family = {
  ...gpt2,
  tokens: { ...llama.tokens, sep_token: "</s>", pad_token: "<pad>", cls_token: "<s>", mask_token: "<mask>" },
  frame: (idOf) => robertaFrame(idOf("cls_token"), idOf("sep_token")),
};

const xlmRoberta: Family = {
  tokens: roberta.tokens,
  pipeline: (file, config) => unigram(file, 3, config.add_prefix_space === false ? "never" : "always"),
  frame: (idOf) => robertaFrame(idOf("bos_token"), idOf("eos_token")),
};

const t5: Family = {
  fallback: "spiece.model",
  tokens: { eos_token: "</s>", unk_token: "<unk>", pad_token: "<pad>" },
  pipeline: (file) => unigram(file, 2, "always"),
  frame: (idOf) => plainFrame([], [idOf("eos_token")], 0),
};

const bert: Family = {
  fallback: "vocab.txt",
  tokens: { unk_token: "[UNK]", sep_token: "[SEP]", pad_token: "[PAD]", cls_token: "[CLS]", mask_token: "[MASK]" },
  pipeline: (file, config, named) => ({
    normalizer: {
      type: "BertNormalizer",
      clean_text: true,
      handle_chinese_chars: config.tokenize_chinese_chars ?? true,
      strip_accents: config.strip_accents ?? null,
      lowercase: config.do_lower_case ?? true,
    },
    pre_tokenizer: { type: "BertPreTokenizer" },
    model: {
      type: "WordPiece",
      vocab: file.model.vocab,
      unk_token: named.unk_token,
      continuing_subword_prefix: "##",
      max_input_chars_per_word: 100,
    },
    decoder: { type: "WordPiece", prefix: "##", cleanup: true },
  }),
  frame: (idOf) => bertFrame(idOf("cls_token"), idOf("sep_token")),
};

const debertaV2: Family = {
  tokens: { ...bert.tokens, bos_token: "[CLS]", eos_token: "[SEP]" },
  pipeline({ model: { vocab } }, config, named) {
    const words = metaspace(config.add_prefix_space === false ? "first" : "always");
    const unknown = Array.isArray(vocab)
      ? vocab.findIndex(([piece, score]) => piece === named.unk_token && !score)
      : -1;
    return {
      normalizer: {
        type: "Sequence",
        normalizers: [
          ...(config.do_lower_case ? [{ type: "Lowercase" }] : []),
          { type: "Replace", pattern: { Regex: String.raw`\s{2,}|[\n\r\t]` }, content: " " },
          { type: "NFC" },
          { type: "Strip", strip_left: false, strip_right: true },
        ],
      },
      pre_tokenizer: {
        type: "Sequence",
        pretokenizers: [...(config.split_by_punct ? [{ type: "Punctuation", behavior: "Isolated" }] : []), words],
      },
      model: { type: "Unigram", vocab, unk_id: unknown >= 0 ? unknown : (config.unk_id ?? 1), byte_fallback: false },
      decoder: words,
    };
  },
  frame: bert.frame,
};

/** By class name, without "Tokenizer". */
const FAMILIES = new Map(
  Object.entries({
    gpt2,
    qwen2,
    llama,
    roberta,
    bart: roberta,
    xlmroberta: xlmRoberta,
    t5,
    bert,
    distilbert: bert,
    debertav2: debertaV2,
  }),
);

/** The class that AutoTokenizer picks, in lower case and without "Tokenizer". */
export function classOf(config: TokenizerConfig, model: JsonObject): string {
  // Qwen2 checkpoints often name the wrong class, and Llama's architecture has none of its own.
  if (model.model_type === "qwen2") return "qwen2";
  const name =
    config.tokenizer_class ?? model.tokenizer_class ?? (model.model_type === "llama" ? "" : model.model_type);
  return String(name)
    .toLowerCase()
    .replace(/-|tokenizer(fast)?$/g, "");
}

export function familyOf(className: string): Family {
  return FAMILIES.get(className) ?? asWritten;
}
