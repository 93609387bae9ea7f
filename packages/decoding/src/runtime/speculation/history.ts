import type { TreeNode } from "../../search/tree.js";

/** Two triples that share a key cost a wrong guess, and nothing more. */
const keyOf = (first: number, second: number, third: number): number =>
  (Math.imul(Math.imul(first, 0x9e3779b1) + second, 0x85ebca6b) + third) >> 1;

/**
 * What this search last wrote after each three tokens. A beam's hypotheses follow each other's tracks, and code and JSON
 * repeat themselves.
 */
export class History {
  readonly #next = new Map<number, number>();

  note({ token, parent }: TreeNode): void {
    const first = parent?.parent?.parent;
    if (first) this.#next.set(keyOf(first.token, parent.parent.token, parent.token), token);
  }

  after({ token, parent }: TreeNode, most: number): number[] {
    if (!parent?.parent) return [];
    const tokens = [parent.parent.token, parent.token, token];
    for (let at = 0; at < most; at++) {
      const next = this.#next.get(keyOf(tokens[at]!, tokens[at + 1]!, tokens[at + 2]!));
      if (next === undefined) break;
      tokens.push(next);
    }
    return tokens.slice(3);
  }
}
