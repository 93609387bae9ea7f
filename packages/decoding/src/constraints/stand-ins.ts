// Stand-ins for protected spans: each at most once, apart from the words beside it, and some in their order. That each is
// written at all is left to the required phrases.
import { isWordCharacter } from "@steerbeam/core-native";
import { BROKEN, type ConstraintState, FREE } from "../search/constraint.js";
import { fromByteString, type Vocabulary } from "./vocabulary.js";

export interface StandIn {
  /** Such as `X1` or `[2]`. Those of one text have equally many digits. */
  readonly text: string;
  /** Whether it must follow the ordered ones before it. */
  readonly ordered: boolean;
  /** Whether a word must come between it and the ordered one before, as within a pair of tags. */
  readonly afterWord: boolean;
  readonly mayHyphenate: boolean;
}

export const standInsIn = (text: string, digits: number) =>
  text.matchAll(new RegExp(`X\\d{${digits}}|\\[\\d{${digits}}\\]`, "g"));

export const digitsOf = (standIns: readonly StandIn[]): number => standIns[0]?.text.replace(/\D/g, "").length ?? 1;

function obeys(text: string, standIns: readonly StandIn[]): boolean {
  const left = new Set(standIns);
  let [words, from] = ["", 0];
  const mayCome = (standIn: StandIn) =>
    left.has(standIn) &&
    (!standIn.ordered ||
      ([...left].find(({ ordered }) => ordered) === standIn && (!standIn.afterWord || /\p{L}/u.test(words))));
  for (const { 0: written, index } of standInsIn(text, digitsOf(standIns))) {
    const standIn = standIns.find((each) => each.text === written);
    words += text.slice(from, index);
    from = index + written.length;
    if (!standIn || !mayCome(standIn) || isWordCharacter(text[index - 1]) || isWordCharacter(text[from])) return false;
    if (text[from] === "-" && !standIn.mayHyphenate) return false;
    if (standIn.ordered) words = "";
    left.delete(standIn);
  }
  // To begin one that may not come yet would count as progress, and lead nowhere.
  words += text.slice(from);
  const [begun] = /(?<![\p{L}\p{N}])[X[]\d*$/u.exec(text.slice(from)) ?? [];
  const meant = [...left].filter((each) => begun && each.text.startsWith(begun));
  return meant.length === 0 || meant.some(mayCome);
}

/** The state before any token. */
export function onceEach(standIns: readonly StandIn[], vocabulary: Vocabulary): ConstraintState {
  const at = (bytes: string): ConstraintState =>
    obeys(fromByteString(bytes), standIns)
      ? { ...FREE, refuses: true, after: (token) => at(bytes + vocabulary.byteString(token)) }
      : BROKEN;
  return standIns.length > 0 ? at("") : FREE;
}
