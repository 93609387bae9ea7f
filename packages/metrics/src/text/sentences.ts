// Sentence boundaries from punctuation. A boundary is decided by the text up to the first word after it, so a decoder
// can test a text that it is still writing. An unclosed bracket or quote does not affect later boundaries.

const words = (list: string) => new Set(list.split(" "));

/** Abbreviations that never end a sentence. */
const LEADING = words(
  "Mr Mrs Ms Mx Dr Prof Sen Rep Gov Gen Lt Col Maj Sgt Cpl Capt Adm Det Supt Rev Hon Fr Mt Messrs " +
    "vs v cf viz e.g i.e E.g I.e w.r.t a.k.a approx ca resp",
);
/** Abbreviations that close a list or a name, so that a capitalised word after one begins a sentence. */
const CLOSING = words("etc Inc Ltd Co Corp");
/** Abbreviations that end a sentence only now and then. Initials and dotted forms (U.S., p.m.) are treated alike. */
const INNER = words(
  "al St Jr Sr Bros Dept Univ Ave Blvd Rd Ft No Nos Fig Figs Eq Eqs Sec Tab Ch Vol Ref " +
    "fig eq pp p vol Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Calif Fla Ph.D",
);
/** Words that, capitalised, are almost never part of a name: after an abbreviation they begin a new sentence. */
const STARTERS = words(
  "The An This That These Those There It Its He She We They You His Her Our Their But And However In On At As If " +
    "When While After Before For Then So What Who Why How",
);

const SPACED_STOP = /(?<![.!?…।؟])([.!?…।؟]+)(["'”’»)\]]*)(?=\s+(\S\p{L}*))/u;
const UNSPACED_STOP = /(?<![。！？])[。！？]+[」』”’）]*(?=\s*[^\s。！？」』”’）\uFFFD])/u;
const STOP = new RegExp(`${SPACED_STOP.source}|${UNSPACED_STOP.source}`, "gu");
/** Longer than any abbreviation, and short enough that a text with many stops is read in linear time. */
const LOOK_BACK = 24;

function isBoundary(before: string, marks: string, closers: string, next: string): boolean {
  if (/^[.,;:!?)\]]/.test(next)) return false;
  const lowerCaseFollows = /^\p{Ll}/u.test(next);
  if (marks !== "." || closers !== "" || before.endsWith(" . ")) return !lowerCaseFollows;
  const word = /[\p{L}\p{N}.'’]*$/u.exec(before)![0].replace(/^['’]/, "");
  if (LEADING.has(word)) return false;
  if (CLOSING.has(word)) return /^\p{Lu}(?!\p{Lu})/u.test(next);
  if (INNER.has(word) || /^(\p{Lu}|(\p{L}\.)+\p{L})$/u.test(word)) return STARTERS.has(next);
  // Some models write no capitals at all, so after an ordinary word a full stop is enough.
  return true;
}

/** Where the first sentence at or after `start` ends, if the text goes on far enough to show that another follows. */
export function sentenceEnd(text: string, start = 0): number | undefined {
  // A list number or stray punctuation is not a sentence.
  const letter = text.slice(start).search(/\p{L}/u);
  if (letter < 0) return undefined;
  STOP.lastIndex = start + letter;
  for (let stop = STOP.exec(text); stop; stop = STOP.exec(text)) {
    const [whole, marks, closers = "", next = ""] = stop;
    const before = text.slice(Math.max(start, stop.index - LOOK_BACK), stop.index);
    if (marks === undefined || isBoundary(before, marks, closers, next)) return stop.index + whole.length;
  }
  return undefined;
}

/** The sentences of a text, trimmed. */
export function splitSentences(text: string): string[] {
  const sentences: string[] = [];
  for (let start = 0; start < text.length; ) {
    const end = sentenceEnd(text, start) ?? text.length;
    const sentence = text.slice(start, end).trim();
    if (sentence) sentences.push(sentence);
    start = end;
  }
  return sentences;
}
