// A valid step of each kind that a tokenizer.json may hold, beside those in the fixtures.

const bare = (...types: string[]) => types.map((type) => ({ type }));
const replace = (pattern: { String: string } | { Regex: string }) => ({ type: "Replace", pattern, content: "▁" });
const metaspace = { type: "Metaspace", replacement: "▁", prepend_scheme: "first", split: true };
const byteLevel = { type: "ByteLevel", add_prefix_space: true, trim_offsets: true, use_regex: true };
const withSequence = (list: string, steps: object[]): object[] => [...steps, { type: "Sequence", [list]: steps }];

export const STEPS = {
  normalizer: withSequence("normalizers", [
    ...bare("NFC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"),
    { type: "Strip", strip_left: true, strip_right: true },
    { type: "Prepend", prepend: "▁" },
    replace({ String: " " }),
    replace({ Regex: " {2,}" }),
    replace({ Regex: "^" }),
  ]),
  pre_tokenizer: withSequence("pretokenizers", [
    ...bare("Whitespace", "WhitespaceSplit", "BertPreTokenizer", "UnicodeScripts"),
    { type: "Split", pattern: { Regex: "\\s+" }, behavior: "MergedWithNext", invert: false },
    { type: "Punctuation", behavior: "Contiguous" },
    { type: "Digits", individual_digits: true },
    { type: "CharDelimiterSplit", delimiter: "," },
    { type: "FixedLength", length: 2 },
    metaspace,
    byteLevel,
  ]),
  decoder: withSequence("decoders", [
    ...bare("ByteFallback", "Fuse"),
    { type: "Strip", content: " ", start: 1, stop: 0 },
    { type: "WordPiece", prefix: "##", cleanup: true },
    { type: "BPEDecoder", suffix: "</w>" },
    { type: "CTC", pad_token: "<pad>", word_delimiter_token: "|", cleanup: true },
    replace({ String: "▁" }),
    metaspace,
    byteLevel,
  ]),
};
