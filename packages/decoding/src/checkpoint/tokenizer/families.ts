// transformers 5 takes only the vocabulary from a known tokenizer's files, and the steps from its class. So does this.
import type { JsonObject } from "../types.js";
import type { NamedTokens, TokenizerConfig } from "./config.js";
import { bertFrame, type Frame, frameOf, joinedFrame, plainFrame, robertaFrame } from "./frame.js";
import { type LanguageScheme, MBART, MBART_50, MBART_50_CODES, MBART_CODES, NLLB } from "./multilingual.js";
import type { SentencePieceModel } from "./sentencepiece.js";
import {
  flatten,
  type Model,
  metaspace,
  ONE_SPACE,
  type Pipeline,
  piecesOf,
  type Step,
  type TokenizerFile,
  WORD_START,
} from "./spec.js";

type Scored = SentencePieceModel["vocab"];

export interface Family {
  /** The files that can stand in for `tokenizer.json`. */
  readonly fallback?: "vocab.txt" | "vocab.json" | "spiece.model" | "sentencepiece.bpe.model";
  /** Where the fallback is a SentencePiece model: its pieces and the class's own, in order of id. */
  arrange?(
    model: SentencePieceModel,
    config: TokenizerConfig,
    named: NamedTokens,
  ): { vocab: Scored; added_tokens?: SentencePieceModel["markers"] };
  readonly tokens: NamedTokens;
  /** The special tokens that have no role. */
  extras?(config: TokenizerConfig): readonly string[];
  /** Where it has these, they decide the frame. */
  readonly languages?: LanguageScheme;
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

const characterMapOf = (file: TokenizerFile) => flatten(file.normalizer).find(({ type }) => type === "Precompiled");

const scored = (pieces: readonly (string | null | undefined)[], score = 0): Scored =>
  pieces.filter((piece) => typeof piece === "string").map((piece) => [piece, score]);

/** A run of spaces counts as one, and each space begins a word. */
function spaced(first: Step | undefined, model: Model): Pipeline {
  return {
    normalizer: { type: "Sequence", normalizers: first ? [first, ONE_SPACE] : [ONE_SPACE] },
    pre_tokenizer: metaspace("always"),
    model,
    decoder: metaspace("always"),
  };
}

function unigram(file: TokenizerFile, unk_id: number, prepend: "always" | "never"): Pipeline {
  return {
    normalizer: characterMapOf(file) ?? null,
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

const BYTES_AND_SPACES = [
  { type: "Replace", pattern: { String: WORD_START }, content: " " },
  { type: "ByteFallback" },
  { type: "Fuse" },
];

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
        decoders: [...BYTES_AND_SPACES, ...(prefixed ? [{ type: "Strip", content: " ", start: 1, stop: 0 }] : [])],
      },
    };
  },
};

const gemma: Family = {
  ...asWritten,
  tokens: { bos_token: "<bos>", eos_token: "<eos>", unk_token: "<unk>", pad_token: "<pad>", mask_token: "<mask>" },
  pipeline: (file, _, { unk_token }) => ({
    normalizer: { type: "Replace", pattern: { String: " " }, content: WORD_START },
    pre_tokenizer: null,
    model: { ...bpe(file), unk_token, fuse_unk: true, byte_fallback: true },
    decoder: { type: "Sequence", decoders: BYTES_AND_SPACES },
  }),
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
  arrange({ vocab, markers }, config) {
    // The sentinels follow the pieces, counting down.
    const count = config.extra_ids ?? 100;
    const sentinels = Array.from({ length: count }, (_, n) => ({
      id: vocab.length + n,
      content: `<extra_id_${count - 1 - n}>`,
      special: true,
    }));
    return { vocab, added_tokens: [...markers, ...sentinels] };
  },
  tokens: { eos_token: "</s>", unk_token: "<unk>", pad_token: "<pad>" },
  pipeline: (file) => unigram(file, 2, "always"),
  frame: (idOf) => plainFrame([], [idOf("eos_token")], 0),
};

const pegasusFillers = (config: TokenizerConfig) =>
  Array.from({ length: (config.offset ?? 103) - 2 }, (_, n) => `<unk_${n + 2}>`);

const pegasus: Family = {
  fallback: "spiece.model",
  arrange({ vocab }, config, { pad_token, eos_token }) {
    // transformers has the two masks' defaults this way round here, and the other way round in the class.
    const { mask_token = "<mask_1>", mask_token_sent = "<mask_2>" } = config;
    const first = [pad_token, eos_token, ...new Set([mask_token, mask_token_sent])];
    return { vocab: [...scored(first), ...scored(pegasusFillers(config), -100), ...vocab.slice(2)] };
  },
  tokens: { ...t5.tokens, mask_token: "<mask_2>" },
  extras: (config) => [
    ...(config.mask_token_sent === null ? [] : [config.mask_token_sent ?? "<mask_1>"]),
    ...pegasusFillers(config),
  ],
  pipeline(file, _, { unk_token }) {
    const { vocab } = file.model;
    const lineBreaks = { type: "Replace", pattern: { String: "\n" }, content: " " };
    const unk_id = piecesOf(vocab).indexOf(unk_token!);
    return spaced(characterMapOf(file) ?? lineBreaks, { type: "Unigram", vocab, unk_id });
  },
  frame: (idOf) => joinedFrame([], [idOf("eos_token")]),
};

const mbartWith = (codes: readonly string[]) =>
  ({
    fallback: "sentencepiece.bpe.model",
    // fairseq's four tokens take the place of SentencePiece's three.
    arrange: ({ vocab }, _, { bos_token, pad_token, eos_token, unk_token, mask_token }) => ({
      vocab: [
        ...scored([bos_token, pad_token, eos_token, unk_token]),
        ...vocab.slice(3),
        ...scored([...codes, mask_token]),
      ],
    }),
    tokens: roberta.tokens,
    extras: () => codes,
    frame: pegasus.frame,
  }) satisfies Partial<Family>;

const mbart: Family = {
  ...mbartWith(MBART_CODES),
  languages: MBART,
  pipeline: (file) => ({ ...unigram(file, 3, "always"), normalizer: null }),
};

const mbart50: Family = {
  ...mbartWith(MBART_50_CODES),
  languages: MBART_50,
  pipeline: (file) => spaced(characterMapOf(file), { type: "Unigram", vocab: file.model.vocab, unk_id: 3 }),
};

const nllb: Family = {
  tokens: roberta.tokens,
  languages: NLLB,
  pipeline(file, _, { unk_token }) {
    const characterMap = characterMapOf(file);
    const pipeline = spaced(characterMap, { ...bpe(file), unk_token, fuse_unk: true });
    return characterMap ? pipeline : { ...pipeline, normalizer: null };
  },
  frame: pegasus.frame,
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
    gemma,
    roberta,
    bart: roberta,
    xlmroberta: xlmRoberta,
    t5,
    pegasus,
    mbart,
    mbart50,
    nllb,
    bert,
    distilbert: bert,
    debertav2: debertaV2,
  }),
);

/** The model types whose class is fixed, whatever their checkpoints name. An empty one takes its file as it is written. */
const FIXED_CLASSES = new Map<unknown, string>(
  Object.entries({ qwen2: "qwen2", mistral: "", phi3: "", modernbert: "" }),
);
/** The class of a checkpoint that names none, where it is not called after the model type. */
const USUAL_CLASSES = new Map<unknown, string>(
  Object.entries({ llama: "", qwen3: "qwen2", gemma3: "gemma", gemma3_text: "gemma", mt5: "t5", m2m_100: "m2m100" }),
);

/** The class that AutoTokenizer picks, in lower case and without "Tokenizer". */
export function classOf(config: TokenizerConfig, model: JsonObject): string {
  const type = model.model_type;
  const names = [FIXED_CLASSES.get(type), config.tokenizer_class, model.tokenizer_class, USUAL_CLASSES.get(type), type];
  const name = names.find((each) => typeof each === "string") ?? "";
  return name.toLowerCase().replace(/-|tokenizer(fast)?$/g, "");
}

export function familyOf(className: string): Family {
  return FAMILIES.get(className) ?? asWritten;
}
