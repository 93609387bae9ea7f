// Every option of loading and generating, declared once. The library's checks, the flags, the queue's jobs and the
// reference page are all made from this table. It imports nothing, so that the command line starts quickly.

export interface OptionSpec {
  readonly help: string;
  readonly type: "whole" | "number" | "switch" | "choice" | "text" | "list" | "code";
  readonly range?: readonly [min: number, max: number];
  readonly choices?: readonly [string, ...string[]];
  /** What its flag takes, as help shows it. A switch takes nothing, and `code` has no flag. */
  readonly value?: string;
  /**
   * Where the library takes it: among the options of a loader, of `generate` or of its `structure`. The command line
   * reads those of `rows` itself, and gives the library what it makes of them.
   */
  readonly of: "load" | "generate" | "structure" | "rows";
  /** It names a file or a model. That is a worker's own to load, and a run knows it by its content. */
  readonly loads?: true;
  /** The flag that it does nothing without. */
  readonly needs?: "guide" | "extract";
  /** Help for the flag that turns a switch off. */
  readonly negation?: string;
}

/** Well above real use. Past these a request would exhaust time or memory before it gave anything. */
export const MOST = {
  beams: 256,
  tokens: 1e6,
  required: 256,
  forbidden: 10_000,
  phraseLength: 1000,
  sentences: 256,
  prefix: 100_000,
  texts: 10_000,
  stops: 64,
};

const of = "generate";
const whole = (min: number, max: number, help: string) =>
  ({ of, type: "whole", range: [min, max], value: "n", help }) as const;
const real = (min: number, max: number, help: string) =>
  ({ of, type: "number", range: [min, max], value: "x", help }) as const;
const toggle = (help: string) => ({ of, type: "switch", help }) as const;
const text = (value: string, help: string) => ({ of, type: "text", value, help }) as const;
const list = (value: string, help: string) => ({ of, type: "list", value, help }) as const;
const code = (help: string) => ({ of, type: "code", help }) as const;
const file = (value: string, help: string) => ({ ...text(value, help), of: "rows", loads: true }) as const;
const choice = <const Choices extends readonly [string, ...string[]]>(value: string, choices: Choices, help: string) =>
  ({ of, type: "choice", value, choices, help }) as const;

const loading = <const Spec extends object>(spec: Spec) =>
  ({ ...spec, of: "load" }) as Omit<Spec, "of"> & { of: "load" };
const rows = <const Spec extends object>(spec: Spec) => ({ ...spec, of: "rows" }) as Omit<Spec, "of"> & { of: "rows" };
const planning = <const Spec extends object>(spec: Spec) =>
  ({ needs: "guide", ...spec, of: "structure" }) as Omit<Spec, "of"> & { of: "structure"; needs: "guide" };

/** By the heading that help shows them under. */
export const OPTION_GROUPS = {
  Model: {
    model: file("name|dir", "a Hugging Face checkpoint, by hub name or folder"),
    revision: loading(text("name", "a branch, tag or commit of a hub model")),
    base: loading(file("name|dir", "for a LoRA adapter: the base model, in place of the one that it names")),
    precision: loading(
      choice("name", ["int8", "fp32", "fp16", "int4"], "default: int8 on the CPU, fp16 on CUDA; fp32 is exact"),
    ),
    device: loading(choice("name", ["cpu", "cuda"], "default: cpu")),
    threads: loading(whole(1, 1024, "default: the machine's, up to 8")),
    batch: loading(whole(1, 1024, "inputs decoded at once; default: up to 32")),
    maxMemory: loading({
      ...whole(1, 1e7, "the MB that searches may take, beside the model; default: 4096"),
      value: "mb",
    }),
    promptCache: loading({
      ...whole(0, 1e7, "the MB of prompts that a decoder-only model keeps, to share their beginnings; default: 256"),
      value: "mb",
    }),
    longContext: loading(toggle("use the long positions of a model with LongRoPE, such as Phi-4-mini")),
  },
  Input: {
    field: rows(text("name", "the field that holds the source; default: source, or text")),
    template: rows(text("text", 'make the source from fields of the row, as in "summarize: {source}"')),
    map: rows(
      list(
        "control=field",
        "read require, forbid, structure, glossary, messages, a shape or id from a field; repeatable",
      ),
    ),
    chat: toggle("wrap the source in the checkpoint's chat template"),
    system: text("text", "a system turn for the chat template"),
    chatVariables: text("json", 'variables for the chat template, such as {"enable_thinking": false}'),
    maxSourceTokens: whole(4, MOST.tokens, "default: the model's limit, or the length that T5 was trained on"),
    truncate: choice("how", ["cut", "error"], "what a longer source gets; default: cut"),
  },
  Phrases: {
    require: list("phrase", 'whole words that the output must hold; "a | b" for either; repeatable'),
    forbid: list("phrase", "whole words that it must not hold; repeatable"),
    ordered: toggle("the required phrases must come in their order"),
    ignoreCase: toggle("phrases match in any case"),
    match: choice(
      "how",
      ["words", "inflected"],
      "inflected allows endings and compounds; default: words, unless --to is set",
    ),
    glossary: file("file", "terms and their targets, as a table or TBX: a term in the source requires its target"),
    extract: file("entities|file", "require the source's names and numbers, or what a trained extractor finds"),
    copy: file("file", "favour the source's own words, with a gate from train copy-gate"),
    extractModel: { ...file("name|dir", "the checkpoint that the extractor runs on"), needs: "extract" },
    maxPhrases: {
      ...rows(whole(1, 10_000, "extract at most n phrases; default: as the extractor says")),
      needs: "extract",
    },
    minScore: { ...rows(real(0, 1e6, "extract only phrases with this score")), needs: "extract" },
    phrasesFrom: code("where the source also holds a prompt: the text itself, for the options that read it"),
    enforce: choice("how", ["strict", "filter"], "filter writes a phrase only where it is plausible; default: strict"),
    allocation: choice(
      "name",
      ["adaptive", "dba"],
      "how phrases share the beam; default: adaptive, or dba with filter",
    ),
    filterRank: whole(0, 1000, "plausible is among the n likeliest tokens; 0 for any; default: 5"),
    filterProbability: real(0, 1, "plausible is at least this likely; default: 0"),
  },
  Translating: {
    to: text("lang", "translate into this language, such as de; sets --by sentence, protection and --match inflected"),
    from: text("lang", "the source's language, where the model has several"),
    by: choice("unit", ["sentence", "text"], "what the model reads at a time; default: text, unless --to is set"),
    protect: {
      ...list("regex", "keep what this matches as it is, as well as placeholders, tags, URLs and emoji; repeatable"),
      negation: "let the model translate those too",
    },
  },
  Shapes: {
    schema: text(
      "file|json",
      'write JSON that this JSON Schema allows; a string with "x-from-source" is a span of the source',
    ),
    pattern: text("regex", "write a text that this matches as a whole"),
    choice: list("text", 'write one of these, and rank them all; "a | b" for several; repeatable'),
  },
  Length: {
    prefix: text("text", "the output's opening words"),
    maxChars: whole(1, 1e7, "the most characters; a longer text ends at the best place for a full stop"),
    sentences: whole(1, MOST.sentences, "write exactly n sentences"),
    stop: list("text", "end before this text, if the model writes it; repeatable"),
    maxTime: { ...real(0.001, 1e6, "after this long, write what is still owed and end"), value: "seconds" },
    wholeSentences: toggle("end with a whole sentence, whatever the limit"),
  },
  Grounding: {
    grounded: toggle("write no number, date or name that the source lacks, and check each sentence against it"),
    checker: file("name|dir", "an entailment checkpoint, overlap (no model) or none; default: a DeBERTa of 0.4 GB"),
    scorers: code("your own judges of sentences or outputs: `{ at, score, weight, floor }`"),
  },
  Plan: {
    structure: rows(text("labels", 'one label for each sentence, as in "POSITIVE | NEGATIVE"')),
    guide: file("name|dir|file", "what has those labels: meta-review, a trained guide, or a classifier"),
    guideLabels: {
      ...file("file", "for an NLI guide: a JSON object from labels to their descriptions"),
      needs: "guide",
    },
    unit: planning(choice("unit", ["sentence", "segment"], "what a label stands for; default: sentence")),
    maxSentences: planning(whole(1, MOST.sentences, "the most in all the segments; default: two each, and two more")),
    mix: planning(
      choice(
        "name",
        ["beam-nucleus", "nucleus", "beam-sampling", "all"],
        "how options are written; default: beam-nucleus",
      ),
    ),
    openers: planning(toggle("begin some options with the words that the guide learnt for their label")),
    openersFile: {
      ...file("file", "the same with your own: a JSON object from labels to lists of opening words"),
      needs: "guide",
    },
    options: planning({ ...whole(1, 64, "options written for each sentence of each draft; default: 8"), value: "k" }),
    keep: planning(whole(1, 64, "drafts kept after each sentence; default: 4")),
    guideWeight: planning(real(0, 1000, "the guide's weight against the model's; default: 1")),
    guideOn: planning(choice("which", ["all", "newest"], "the sentences whose labels count for a draft; default: all")),
    sentenceEnd: planning(code("a function from the text so far to where its first sentence ends, or `undefined`")),
    onSentence: planning(code("a function that gets each sentence of the output once no draft disputes it")),
  },
  "Decoding (when unset, as the checkpoint says)": {
    beams: whole(1, MOST.beams, "the beam's width; when unset, required phrases widen it"),
    best: whole(1, MOST.beams, "give the n best outputs"),
    minNewTokens: whole(0, MOST.tokens, "tokens to write before the text may end"),
    maxNewTokens: whole(1, MOST.tokens, "the length limit; when unset, it grows to fit phrases and plans"),
    lengthPenalty: real(-10, 10, "above 0, a beam favours longer outputs"),
    noRepeatNgram: whole(0, 1000, "never write a run of n tokens twice; 0 allows it"),
    repetitionPenalty: real(0.01, 100, "above 1, tokens seen before are less likely"),
    topK: whole(0, 2 ** 30, "draw from the n likeliest tokens; 0 for all"),
    topP: real(0, 1, "draw from the likeliest tokens that hold this share of the probability"),
    minP: real(0, 1, "draw from tokens that have at least this share of the likeliest one's probability"),
    typicalP: real(0.001, 1, "draw from the tokens of most typical surprise that hold this share of the probability"),
    temperature: real(0.001, 1000, "below 1, draws favour likely tokens more"),
    seed: whole(
      0,
      Number.MAX_SAFE_INTEGER,
      "fixes the draws of sampling or a plan; a search that draws nothing needs none",
    ),
    sample: { ...toggle("draw tokens at random"), negation: "search, even if the checkpoint samples" },
    tokenLogProbs: whole(0, 20, "give each token's log-probability, and those of the n likeliest in its place"),
    speculate: {
      ...toggle("score likely next tokens ahead of the search; the output is the same; default: on"),
      negation: "score only what the search asks for",
    },
    rules: code("functions from the tokens so far, and how many are new, to `{ banned, biases }` for the next token"),
    explain: code("`true` adds an `explanation` of the search to the result"),
    signal: code("an `AbortSignal`"),
  },
} as const satisfies Record<string, Record<string, OptionSpec>>;

type Groups = (typeof OPTION_GROUPS)[keyof typeof OPTION_GROUPS];
type Table = Intersect<Groups>;
type Intersect<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

export const OPTIONS: Readonly<Record<keyof Table, OptionSpec>> = Object.assign({}, ...Object.values(OPTION_GROUPS));

type ValueOf<Spec extends OptionSpec> = Spec["choices"] extends readonly string[]
  ? Spec["choices"][number]
  : {
      whole: number;
      number: number;
      switch: boolean;
      text: string;
      list: readonly string[];
      choice: never;
      code: never;
    }[Spec["type"]];

/** The values of the flags, or of those that the library takes in one place. */
export type Flags<Of extends OptionSpec["of"] = OptionSpec["of"]> = {
  readonly [Name in keyof Table as Table[Name] extends { type: "code" }
    ? never
    : Table[Name] extends { of: Of }
      ? Name
      : never]?: Table[Name] extends OptionSpec ? ValueOf<Table[Name]> : never;
};

/** The options that pass a test, in the table's order. */
export const optionsWhere = (test: (spec: OptionSpec) => unknown) =>
  (Object.entries(OPTIONS) as [keyof Table, OptionSpec][]).filter(([, spec]) => test(spec));
