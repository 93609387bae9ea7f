// What an encoder's states do not show of a phrase: its case, its count, its place, and its relation to the context.
// A change here changes what stored weights mean, and needs a new version of the file format.
import { countsOf } from "../math.js";
import { type Candidates, LONGEST_PHRASE } from "./candidates.js";
import { findQuantities } from "./quantities.js";
import { breaksLine, type Span, splitWords, wordKey } from "./words.js";

/** A word has the first of these that fits it. */
const SHAPES = [
  /^\p{Ll}/u,
  /^\p{Lu}\P{Ll}+$/u,
  /^\p{Lu}/u,
  /^\d{4}$/,
  /\p{N}/u,
  /\p{L}$/u,
  /[-–]/,
  /,/,
  /[.!?]/,
  /./su,
];
const [CAPITALS, CAPITALISED] = [1, 2];
const OPENS_SENTENCE = SHAPES.length;
const NO_WORD = SHAPES.length + 1;
const SHAPE_COUNT = SHAPES.length + 2;
const DOUBLINGS = 10;

/** Each feature takes one of this many values. */
const VALUES = {
  length: LONGEST_PHRASE,
  before: SHAPE_COUNT,
  first: SHAPE_COUNT,
  last: SHAPE_COUNT,
  after: SHAPE_COUNT,
  capitals: 3,
  quantity: 3,
  mentions: DOUBLINGS,
  lastWordMentions: DOUBLINGS,
  position: DOUBLINGS,
  rivals: DOUBLINGS,
  inContext: 3,
  fromContext: 2 * DOUBLINGS + 1,
} as const;

type Features = Record<keyof typeof VALUES, number>;

const NAMES = Object.keys(VALUES) as (keyof Features)[];
const OFFSETS = NAMES.map((_, index) => NAMES.slice(0, index).reduce((sum, name) => sum + VALUES[name], 0));

export const FEATURES = NAMES.length;
export const FEATURE_VALUES = NAMES.reduce((sum, name) => sum + VALUES[name], 0);

/** 0, 1, 2 to 3, 4 to 7 and so on. */
const doublings = (count: number) => Math.min(32 - Math.clz32(count), DOUBLINGS - 1);

/** 0, 1 or 2: whether none, some or all of a span's words are marked. */
function extent(marks: readonly boolean[], { first, last }: Span): number {
  const within = marks.slice(first, last + 1);
  return Number(within.includes(true)) + Number(!within.includes(false));
}

function shapesOf({ text, words }: Candidates): number[] {
  return words.map((word, at) => {
    const shape = SHAPES.findIndex((pattern) => pattern.test(word.text));
    const previous = words[at - 1];
    const opens = !previous || /^[.!?]$/.test(previous.text) || breaksLine(text, previous, word);
    return shape === CAPITALISED && opens ? OPENS_SENTENCE : shape;
  });
}

/** The first span of the source that equals the context, such as a question's answer. */
function quotation(keys: readonly string[], context: readonly string[]): Span | undefined {
  const first = keys.findIndex((_, at) => context.every((key, offset) => keys[at + offset] === key));
  return context.length === 0 || first < 0 ? undefined : { first, last: first + context.length - 1 };
}

function placeAgainst(quoted: Span | undefined, { first, last }: Span): number {
  if (!quoted) return 0;
  if (first > quoted.last) return 1 + DOUBLINGS + doublings(first - quoted.last);
  return 1 + doublings(Math.max(0, quoted.first - last));
}

/** `[occurrences, FEATURES]`, each below `FEATURE_VALUES`. */
export function featuresOf(candidates: Candidates, context = ""): Uint8Array {
  const { text, words, occurrences } = candidates;
  const keys = words.map(wordKey);
  const shapes = shapesOf(candidates);
  const capitals = shapes.map((shape) => shape === CAPITALS || shape === CAPITALISED || shape === OPENS_SENTENCE);
  const quantities = new Map(findQuantities(text).map(({ start, end, kind }) => [`${start} ${end}`, kind]));
  const [mentions, wordMentions] = [countsOf(occurrences.map(({ phrase }) => phrase)), countsOf(keys)];
  const contextKeys = splitWords(context).map(wordKey);
  const contextWords = new Set(contextKeys);
  const shared = keys.map((key) => contextWords.has(key));
  const quoted = quotation(keys, contextKeys);
  const rivals = capitals.filter((capital, at) => capital && !capitals[at - 1] && !shared[at]).length;

  const table = new Uint8Array(occurrences.length * FEATURES);
  for (const [row, occurrence] of occurrences.entries()) {
    const { first, last, phrase } = occurrence;
    const quantity = quantities.get(`${words[first]!.start} ${words[last]!.end}`);
    const features: Features = {
      length: last - first,
      before: shapes[first - 1] ?? NO_WORD,
      first: shapes[first]!,
      last: shapes[last]!,
      after: shapes[last + 1] ?? NO_WORD,
      capitals: extent(capitals, occurrence),
      quantity: [undefined, "DATE", "NUMBER"].indexOf(quantity),
      mentions: doublings(mentions.get(phrase)!),
      lastWordMentions: doublings(wordMentions.get(keys[last]!)!),
      position: doublings(first),
      rivals: doublings(rivals),
      inContext: extent(shared, occurrence),
      fromContext: placeAgainst(quoted, occurrence),
    };
    for (const [column, name] of NAMES.entries()) table[row * FEATURES + column] = OFFSETS[column]! + features[name];
  }
  return table;
}
