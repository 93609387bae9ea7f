// Facts are runs of digits, and JSON can make other numbers of those, with a sign or an exponent.
import { BROKEN, type ConstraintState, FREE } from "../../search/constraint.js";
import type { Vocabulary } from "../vocabulary.js";
import { SEPARATOR } from "./json-values.js";

const EXPONENT = /^-?[\d.]+[eE][\d+-]/;
const NUMERIC = /^-?[\d.]*[eE]?$/;

/** It reads the values of JSON. A number has no exponent, and is negative only if the texts have one that begins so. */
export function plainNumbers(texts: readonly string[], vocabulary: Vocabulary): ConstraintState {
  const negative = new Set(
    texts.flatMap((text) => Array.from(text.matchAll(/(?<!\w)(?:[-−–]|minus )(\d)/gi), ([, first]) => first)),
  );
  // The start of the value so far, while that may be a number.
  const at = (head: string): ConstraintState => ({
    ...FREE,
    refuses: true,
    after(token) {
      const value = (head + vocabulary.byteString(token)).split(SEPARATOR).at(-1)!;
      if (EXPONENT.test(value) || (/^-\d/.test(value) && !negative.has(value[1]))) return BROKEN;
      return at(NUMERIC.test(value) ? value : `x${value.slice(-1)}`);
    },
  });
  return at("");
}
