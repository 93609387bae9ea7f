import type { TreeNode } from "../../search/tree.js";

/** Tokens that may follow a node: those of `tokens` from `at` on. */
export interface Lead {
  readonly tokens: ArrayLike<number>;
  readonly at: number;
  /** How many of the node's last tokens come just before them. */
  readonly matched: number;
}

/** A longer match makes a guess no likelier. */
export const LONGEST_MATCH = 8;
/** So that a long text of a few tokens costs a step no more than another does. */
const MOST_PLACES = 256;

/** Finds where the end of an output occurs in its source or prompt. */
export class Lookup {
  #places: Map<number, number[]> | undefined;

  constructor(readonly tokens: Int32Array) {}

  /** The longest match. Of equal ones, it is the first from `near` on, as a summary mostly keeps its source's order. */
  find(node: TreeNode, near: number): Lead | undefined {
    const { tokens } = this;
    this.#places ??= this.#index();
    let best: Lead | undefined;
    for (const place of this.#places.get(node.token) ?? []) {
      let matched = 1;
      for (let each = node.parent; matched < LONGEST_MATCH && each && each.token === tokens[place - matched]; matched++)
        each = each.parent;
      if (!best || matched > best.matched || (matched === best.matched && best.at < near))
        best = { tokens, at: place + 1, matched };
    }
    return best;
  }

  #index(): Map<number, number[]> {
    const index = new Map<number, number[]>();
    for (const [place, token] of this.tokens.subarray(0, -1).entries()) {
      const places = index.get(token) ?? index.set(token, []).get(token)!;
      if (places.length < MOST_PLACES) places.push(place);
    }
    return index;
  }
}
