// The text of some tokens, less whatever later tokens could still change.
import { allOf } from "../constraints/phrases/compile.js";
import { clearOfStops } from "../constraints/stop.js";
import { type Decoder, decodeWhole } from "./output.js";
import type { Request } from "./request.js";

/** Half a character, and white space, which is dropped with one. */
const UNFINISHED = /[\s\uFFFD]/;
/** What the clean-up of spaces may yet close up, as in " n't" and " 've". */
const LOOSE = /[ n'vr]/;

function commonStart(a: string, b: string): string {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return a.slice(0, /[\ud800-\udbff]/.test(a[length - 1] ?? "") ? length - 1 : length);
}

/** Where the run of such characters that ends a text begins. */
function runStart(text: string, character: RegExp): number {
  let at = text.length;
  while (at > 0 && character.test(text[at - 1]!)) at--;
  return at;
}

const finished = (text: string): string => text.slice(0, runStart(text, UNFINISHED));

export async function settledText(tokens: readonly number[], request: Request, decoder: Decoder): Promise<string> {
  const { shaping, phrases, options } = request;
  const { tokenizer, vocabulary } = decoder;
  if (shaping) return finished(shaping.textOf(tokens));
  let text = await decodeWhole(tokens, decoder);
  // Some tokenizers spoil a whole run of byte tokens if a later one is no part of a character.
  const [stray] = vocabulary.prefixesOf("\xff");
  if (stray && vocabulary.byteString(tokens.at(-1) ?? 0).length <= 1) {
    text = commonStart(text, await tokenizer.decode([...tokens, stray.token]));
  }
  text = finished(clearOfStops(finished(text), options.stop));
  if (tokenizer.tidy(" .") === " .") return text;
  const space = text.indexOf(" ", runStart(text, LOOSE));
  const firm = space < 0 ? text : text.slice(0, space);
  // With phrases, only the whole text shows whether it is cleaned up.
  const isSure = allOf(phrases).length + phrases.forbid.length === 0;
  return finished(clearOfStops(isSure ? tokenizer.tidy(firm) : commonStart(firm, tokenizer.tidy(firm)), options.stop));
}
