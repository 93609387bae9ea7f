// Small changes to valid inputs, so that most of a case stays valid and a parser gets far into it.
import { EDGE_NUMBERS, type Random } from "./random.ts";

/** Cuts, repeats or replaces a few spans of a text. */
function spliced(random: Random, text: string, filling: () => string): string {
  let result = text;
  for (let left = 1 + random.below(3); left > 0; left--) {
    const at = random.below(result.length + 1);
    const [before, after] = [result.slice(0, at), result.slice(at)];
    const [length, filled] = [1 + random.below(random.pick([2, 40])), filling()];
    result = random.pick([
      () => before.concat(filled, after.slice(filled.length)),
      () => before.concat(filled, after.slice(filled.length)),
      () => before.concat(filled, after),
      () => before.concat(after.slice(length)),
      () => before.concat(after.slice(0, length), after),
      () => (random.oneIn(3) ? before : result.slice(0, -1)),
    ])();
  }
  return result;
}

export const mutateText = (random: Random, text: string): string => spliced(random, text, () => random.text(2));

/** Half of the time the length stays, since in a binary format a new one seldom gets past the first check. */
export function mutateBytes(random: Random, bytes: Buffer): Buffer {
  if (bytes.length > 0 && random.oneIn(2)) {
    const at = random.below(bytes.length);
    return Buffer.from(bytes).fill(random.pick([bytes[at]! ^ (1 << random.below(8)), random.below(256)]), at, at + 1);
  }
  const byte = () => String.fromCharCode(random.pick([0, 0x7f, 0x80, 0xff, random.below(256), random.below(256)]));
  return Buffer.from(spliced(random, bytes.toString("latin1"), byte), "latin1");
}

export const mutateNumber = (random: Random, number: number): number =>
  random.pick([number + 1, number - 1, 2 * number, Math.floor(number / 2), random.pick(EDGE_NUMBERS)]);

type Member = [key: string, value: unknown];

function mutateValue(random: Random, value: unknown, isRoot = false): unknown {
  if (typeof value === "object" && value !== null && !random.oneIn(isRoot ? 50 : 8)) {
    const entries: Member[] = Object.entries(value);
    const at = random.below(entries.length);
    const [key, member] = entries[at] ?? ["0", null];
    const replacement: Member[] = random.oneIn(5)
      ? random.pick<Member[]>([
          [],
          [[key, entries[random.below(entries.length)]?.[1]]],
          [entries[at] ?? [key, 0], [random.text(2), member]],
        ])
      : [[key, mutateValue(random, member)]];
    const changed = entries.toSpliced(at, 1, ...replacement);
    return Array.isArray(value) ? changed.map(([, each]) => each) : Object.fromEntries(changed);
  }
  if (random.oneIn(4)) return random.json();
  if (typeof value === "number") return mutateNumber(random, value);
  if (typeof value === "string") return mutateText(random, value);
  return typeof value === "boolean" ? !value : random.json();
}

/** A copy with one or two members changed, at any depth. A large member is chosen no more often than a small one. */
export function mutateJson(random: Random, value: unknown): unknown {
  const once = mutateValue(random, value, true);
  return random.oneIn(3) ? mutateValue(random, once, true) : once;
}

export function mutateJsonFile(random: Random, bytes: Buffer): Buffer | string {
  return random.oneIn(10) ? mutateBytes(random, bytes) : JSON.stringify(mutateJson(random, JSON.parse(String(bytes))));
}
