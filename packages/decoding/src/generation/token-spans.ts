import type { Task } from "../search/task.js";

/** Each token's place in the final text, which differs from what the tokens spell by white space alone. */
export function spansIn(
  text: string,
  tokens: readonly number[],
  spell: Task["spell"],
): { start: number; end: number }[] {
  const offsets = Array.from(text.matchAll(/\S/gu), ({ index, 0: character }) => [index, index + character.length]);
  const count = (spelt: string) => spelt.match(/\S/gu)?.length ?? 0;
  // A token may begin or end inside a character, so it is spelt from the last token that ended with a whole one.
  let [from, before] = [0, 0];
  return tokens.map((_, at) => {
    const first = before + count(spell(tokens.slice(from, at)).replace(/\uFFFD$/, ""));
    const spelt = spell(tokens.slice(from, at + 1));
    const through = before + count(spelt);
    if (!spelt.endsWith("\uFFFD")) [from, before] = [at + 1, through];
    const end = offsets[Math.min(through - 1, offsets.length - 1)]?.[1] ?? 0;
    return { start: Math.min(offsets[first]?.[0] ?? end, end), end };
  });
}
