// Sentence boundaries from punctuation. A boundary is decided by the text up to the first word after it, so a decoder
// can test a text that it is still writing. An unclosed bracket or quote does not affect later boundaries.
// An end that has been reported stays one however the text goes on.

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

/** German writes an ordinal as "4.". After these articles and possessives, a number with a full stop is one. */
const DETERMINERS = words(
  "am im vom zum zur beim ins der die das den dem des jede jeder jedes jeden jedem diese dieser dieses diesen diesem " +
    "ein eine einer eines einen einem mein meine meiner meinen meinem sein seine seiner seines seinen seinem " +
    "ihr ihre ihrer ihres ihren ihrem unser unsere unserer unseren unserem",
);
/** The German counterparts of STARTERS. */
const GERMAN_STARTERS = words(
  "Der Die Das Den Dem Ein Eine Er Sie Es Wir Ich Man Dies Diese Dieser Dann Danach Dort Da Doch Aber Und Oder Bis Im Am Alle",
);
/** Words that show the number before them to be an ordinal, in any case: German, Danish months, and others. */
const AFTER_ORDINAL = words(
  "januar jänner februar märz marts april mai maj juni juli august september oktober november dezember december " +
    "desember jahrhundert jahrhunderts jahrestag geburtstag auflage klasse platz spieltag liga und bis oder",
);

/** What stands before the full stop of "2.", "b." or "**iv." at the start of a line. */
const LIST_MARKER = /(^|\n)[ \t*#]*(\d{1,2}|[a-z]|[ivx]{2,4})$/;

const SPACED_STOP = /(?<![.!?…।؟])([.!?…।؟]+)(["'”’»)\]]*)(?=\s+(\S\p{L}*))/u;
const UNSPACED_STOP = /(?<![。！？])[。！？]+[」』”’）]*(?=\s*[^\s。！？」』”’）\uFFFD])/u;
const STOP = new RegExp(`${SPACED_STOP.source}|${UNSPACED_STOP.source}`, "gu");
/** Longer than any abbreviation, and short enough that a text with many stops is read in linear time. */
const LOOK_BACK = 24;

/** The word after a stop. While it ends a growing text it is `open`, and may be only the start of a longer word. */
interface NextWord {
  readonly next: string;
  readonly open: boolean;
}

function mayBeOrdinal(before: string, { next, open }: NextWord): boolean {
  const determiner = /(\p{L}+)\s+\d+$/u.exec(before)?.[1]?.toLowerCase() ?? "";
  // "als 3. ins Ziel", but "mehr als 3. Peter kam".
  if (determiner === "als" && /^\p{Ll}/u.test(next)) return true;
  if (DETERMINERS.has(determiner) && !/\bI am \d+$/i.test(before)) {
    return open || !(STARTERS.has(next) || GERMAN_STARTERS.has(next));
  }
  const word = next.toLowerCase();
  // A capital shows that a conjunction begins a sentence.
  if (!open) return AFTER_ORDINAL.has(word) && !GERMAN_STARTERS.has(next);
  return [...AFTER_ORDINAL].some((each) => each.startsWith(word));
}

/** Whether a sentence ends here for certain. */
function isBoundary(before: string, marks: string, closers: string, { next, open }: NextWord): boolean {
  if (/^[.,;:!?)\]]/.test(next)) return false;
  const lowerCaseFollows = /^\p{Ll}/u.test(next);
  if (marks !== "." || closers !== "" || before.endsWith(" . ")) return !lowerCaseFollows;
  const word = /[\p{L}\p{N}.'’]*$/u.exec(before)![0].replace(/^['’]/, "");
  if (LEADING.has(word) || LIST_MARKER.test(before)) return false;
  if (CLOSING.has(word)) return /^\p{Lu}(?!\p{Lu})/u.test(next) && !(open && /^.$/u.test(next));
  if (INNER.has(word) || /^(\p{Lu}|(\p{L}\.)+\p{L})$/u.test(word)) return !open && STARTERS.has(next);
  if (/^\d{1,3}$/.test(word)) return !mayBeOrdinal(before, { next, open });
  // Some models write no capitals at all, so after an ordinary word a full stop is enough.
  return true;
}

/**
 * Where the first sentence at or after `start` ends, if the text goes on far enough to show that another follows. The text
 * may stop within a word, or within a character. To say that its last word is whole, add a space.
 */
export function sentenceEnd(growing: string, start = 0): number | undefined {
  let length = growing.length;
  // The first bytes of a character decode as U+FFFD.
  while (growing[length - 1] === "\uFFFD") length--;
  const text = growing.slice(0, length);
  // A list number or stray punctuation is not a sentence.
  const letter = text.slice(start).search(/\p{L}/u);
  if (letter < 0) return undefined;
  STOP.lastIndex = start + letter;
  for (let stop = STOP.exec(text); stop; stop = STOP.exec(text)) {
    const [whole, marks, closers = "", next = ""] = stop;
    const before = text.slice(Math.max(start, stop.index - LOOK_BACK), stop.index);
    const end = stop.index + whole.length;
    const open = text.indexOf(next, end) + next.length === text.length;
    if (marks === undefined || isBoundary(before, marks, closers, { next, open })) return end;
  }
  return undefined;
}

/** The sentences of a text, trimmed. */
export function splitSentences(text: string): string[] {
  const sentences: string[] = [];
  const finished = `${text} `;
  for (let start = 0; start < text.length; ) {
    const end = sentenceEnd(finished, start) ?? text.length;
    const sentence = text.slice(start, end).trim();
    if (sentence) sentences.push(sentence);
    start = end;
  }
  return sentences;
}
