// Texts at which the output ends. They are no part of it.
import { BROKEN, type ConstraintState, FREE } from "../search/constraint.js";
import { fromByteString, toByteString, type Vocabulary } from "./vocabulary.js";

const STOPPED: ConstraintState = { ...FREE, closed: true, after: () => STOPPED };

/**
 * The state before any token. With `dropsSpace`, a space that begins the text is no part of it. `mayEnd` judges the text
 * that a stop would leave, which other constraints do not see.
 */
export function untilAny(
  stops: readonly string[],
  vocabulary: Vocabulary,
  dropsSpace: boolean,
  mayEnd?: (text: string) => boolean,
): ConstraintState {
  const wanted = stops.map(toByteString);
  const longest = Math.max(...wanted.map(({ length }) => length));
  const at = (head: string, tail: string, drops: boolean): ConstraintState => ({
    ...FREE,
    refuses: mayEnd !== undefined,
    after(token) {
      const bytes = vocabulary.byteString(token);
      const text = tail + (drops ? bytes.replace(/^ /, "") : bytes);
      const kept = cutAtStop(text, wanted);
      if (kept === text) return at(head + text.slice(0, -longest), text.slice(-longest), drops && bytes === "");
      return (mayEnd?.(fromByteString(head + kept)) ?? true) ? STOPPED : BROKEN;
    },
  });
  return at("", "", dropsSpace);
}

/** The text before the first of them. */
export function cutAtStop(text: string, stops: readonly string[] = []): string {
  const places = stops.map((stop) => text.indexOf(stop)).filter((at) => at >= 0);
  return text.slice(0, Math.min(text.length, ...places));
}

/** The same, less an end that could be the beginning of one. */
export function clearOfStops(text: string, stops: readonly string[] = []): string {
  const longest = Math.max(0, ...stops.map(({ length }) => length));
  const cut = cutAtStop(text, stops).length;
  for (let at = Math.max(0, text.length - longest); at < cut; at++) {
    const end = text.slice(at);
    if (stops.some((stop) => stop.startsWith(end))) return text.slice(0, at);
  }
  return text.slice(0, cut);
}
