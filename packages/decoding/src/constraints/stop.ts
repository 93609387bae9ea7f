// Texts at which the output ends. They are no part of it.
import { type ConstraintState, FREE } from "../search/constraint.js";
import { toByteString, type Vocabulary } from "./vocabulary.js";

const STOPPED: ConstraintState = { ...FREE, closed: true, after: () => STOPPED };

/** The state before any token. With `dropsSpace`, a space that begins the text is no part of it. */
export function untilAny(stops: readonly string[], vocabulary: Vocabulary, dropsSpace: boolean): ConstraintState {
  const wanted = stops.map(toByteString);
  const longest = Math.max(...wanted.map(({ length }) => length));
  const at = (tail: string, drops: boolean): ConstraintState => ({
    ...FREE,
    after(token) {
      const bytes = vocabulary.byteString(token);
      const text = tail + (drops ? bytes.replace(/^ /, "") : bytes);
      return wanted.some((stop) => text.includes(stop)) ? STOPPED : at(text.slice(-longest), drops && bytes === "");
    },
  });
  return at("", dropsSpace);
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
