// What is protected unasked. Each repeat is bounded, so that a search takes linear time.

/**
 * A `value` stands for words, and a sentence is built around it. A `mark` stands between words. No sentence goes on past
 * a `break`.
 */
export type Kind = "value" | "mark" | "break";

const BLOCKS =
  "p|div|br|hr|li|[uod]l|d[td]|h[1-6]|t[rdh]|table|thead|tbody|title|option|label|button|section|header|footer|blockquote|body|html";
const ATTRIBUTES = String.raw`(?:\s(?:"[^"]{0,2000}"|'[^']{0,2000}'|[^<>"']){0,500})?\/?>`;
const CONVERSION = String.raw`[-+0#]{0,3}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:hh?|ll?|[Lzjt])?[diouxXeEfFgGcsSpqv@]`;
const EMOJI = String.raw`\p{RI}{2}|[#*\d]\uFE0F?\u20E3|(?![©®™](?!\uFE0F))\p{Extended_Pictographic}[\uFE0F\p{EMod}\u{E0020}-\u{E007F}]*\u200D?`;
/** Text in Chinese or Japanese follows an address with no space. */
const IN_ADDRESS = String.raw`[^\s<>"()\u3000-\u9FFF\uFF00-\uFFEF]`;
const PATH = String.raw`(?:${IN_ADDRESS}|\(${IN_ADDRESS}{0,200}\))*(?<![.,;:!?'”’\]])`;
const LOCAL = String.raw`[\p{sc=Latin}\d_.+-]`;
const HOST = String.raw`[\p{sc=Latin}\d-]{1,63}`;

/** An apostrophe within a word, as a resource file escapes it. The model reads a plain one. */
export const ESCAPED_APOSTROPHE = /(?<=\p{L})(?:\\'|&(?:apos|rsquo|#0?39|#x27|#8217);)/gu;

/** Letters that are protected with the whole of their word: an entity for one, and what looks like a stand-in. */
export const IN_WORDS = /&[A-Za-z]{1,2}(?:acute|grave|circ|uml|tilde|cedil|ring|slash|lig|caron);|X\d+/g;

/** Of two that match the same text, the first counts. Arguments that have no name or number are filled in their order. */
export const PATTERNS: readonly (readonly [RegExp, Kind, ordered?: boolean])[] = [
  [new RegExp(String.raw`<(code|kbd|pre|script|style)${ATTRIBUTES}.{0,5000}?<\/\1>`, "gis"), "value", true],
  [new RegExp(String.raw`<\/?(?:${BLOCKS})${ATTRIBUTES}|<!--.{0,5000}?-->`, "gis"), "break", true],
  [/<!\[CDATA\[|\]\]>|<[?!](?!\[)[^<>]{1,500}>|\\[nrt]/g, "break", true],
  [new RegExp(String.raw`<\/?(?:[A-Za-z][\w:.-]{0,50}|\d{1,2})${ATTRIBUTES}`, "g"), "mark", true],
  [/\{%.{1,200}?%\}|\{\/\w{1,50}\}|\{(\w{1,50})\}(?=.{0,500}?\{\/\1\})|\\"/g, "mark", true],
  [/&(?:[A-Za-z][A-Za-z\d]{1,31}|#\d{1,7}|#[xX][\dA-Fa-f]{1,6});|\\u[\dA-Fa-f]{4}|\\['\\]|%%|\[\d+\]/g, "mark"],
  [new RegExp(EMOJI, "gu"), "mark"],
  [/\{\{\{?[^{}\n]{0,200}\}?\}\}|[$%#]?\{[^{}\n]{1,200}\}|`[^`\n]{1,500}`|<%.{1,200}?%>/g, "value"],
  [/(?<!%\d{1,2})\$[A-Za-z_]\w{0,50}|%[A-Z_]{2,50}%|%#@\w{1,50}@/g, "value"],
  [new RegExp(String.raw`(?<![\d%])%${CONVERSION}|\{\}`, "g"), "value", true],
  [new RegExp(String.raw`%(?:\d{1,2}\$|[(<[]\w{1,50}[)>\]])${CONVERSION}|(?<!\d)%\d{1,2}(?![\w$])`, "g"), "value"],
  [new RegExp(String.raw`\b(?:[a-z][a-z\d+]{1,20}:\/\/|www\.|mailto:|[A-Z]:\\)${PATH}`, "gi"), "value"],
  [
    new RegExp(String.raw`(?<![\w.-])(?:[\w-]{1,63}\.){1,4}(?:com|org|net|io|dev|app|gov|edu)\b(?:\/${PATH})?`, "g"),
    "value",
  ],
  [new RegExp(String.raw`(?<!${LOCAL})${LOCAL}{1,64}@${HOST}(?:\.${HOST})+`, "gu"), "value"],
];
