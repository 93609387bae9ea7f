// Decides what to score ahead of a search. A guess saves a step only if the search's whole next round was guessed, so
// all of a round's nodes are followed to one depth. No decision here can change a result.
import type { Expand } from "../../search/effects.js";
import type { TreeNode } from "../../search/tree.js";
import { History } from "./history.js";
import { type Lead, LONGEST_MATCH, Lookup } from "./lookup.js";
import { Odds } from "./odds.js";

const DEEPEST = 12;
/** A phrase that is under way, or the search's own history, is about as sure as a match of this length. */
const OWN_MATCH = 4;
/** Where a whole step is worth less than this share of a round's rows, not even sure guesses are worth the looking. */
const LEAST_PRIZE = 0.5;
/** The share of a step's worth that is counted on. A guess also costs its keeping, and a saved step still asks the addon. */
const CAUTION = 0.5;
/** After this many rounds in a row that were not foreseen, each further one earns a longer rest from looking. */
const PATIENCE = 5;
const LONGEST_REST = 6;

/** Where guesses may reach. */
export interface Bounds {
  readonly depth: number;
  readonly vocabularySize: number;
}

export class Guesser {
  readonly #lookup: Lookup;
  readonly #history = new History();
  readonly #odds: Odds;
  readonly #bounds: Bounds;
  /** The nodes of the latest round. */
  #leads = new Map<TreeNode, Lead | undefined>();
  #near = 0;
  #prize = 0;
  #misses = 0;
  /** The rounds that are still to be passed over. */
  #rest = 0;

  constructor(context: Int32Array, bounds: Bounds, earlier: Odds) {
    this.#lookup = new Lookup(context);
    this.#bounds = bounds;
    this.#odds = new Odds(earlier);
  }

  /** Takes in a round. `prize` is the worth, in rows, of this input's share of a step. */
  follow(expansions: readonly Expand[], prize = this.#prize): void {
    const before = this.#leads;
    this.#prize = prize;
    // The rest of a phrase needs no looking for.
    const rests = this.#rest-- > 0 && !expansions.some(({ owed }) => owed);
    if (rests || prize < LEAST_PRIZE * expansions.length) {
      before.clear();
      return;
    }
    if (expansions.every(({ node }) => before.has(node))) return;
    const leads = new Map<TreeNode, Lead | undefined>();
    let hit = true;
    // The likeliest come first, and should have the last word.
    for (const { node } of expansions.toReversed()) this.#history.note(node);
    for (const expansion of expansions) {
      const { node } = expansion;
      const last = node.parent && before.get(node.parent);
      const right = last?.tokens[last.at] === node.token;
      hit &&= right;
      leads.set(node, this.#leadFor(expansion, right ? last : undefined));
    }
    if (before.size > 0) {
      this.#odds.note(this.#kindAt(0), hit);
      this.#misses = hit ? 0 : this.#misses + 1;
      this.#rest = Math.min(LONGEST_REST, 2 * (this.#misses - PATIENCE));
    }
    this.#leads = leads;
  }

  get hasLeads(): boolean {
    return this.#leads.size > 0;
  }

  /** The tokens to score after each node of the latest round. `ahead` says how many a node has already. */
  guesses(ahead: (node: TreeNode) => number, mostRows: number): Map<TreeNode, number[]> {
    const runs = new Map<TreeNode, number[]>();
    const { depth, vocabularySize } = this.#bounds;
    const prize = CAUTION * this.#prize;
    for (let level = 0, chance = 1, rows = 0; level < DEEPEST && this.#leads.size > 0; level++) {
      chance *= this.#odds.of(this.#kindAt(level));
      // Most rounds end here, so it comes before anything is gathered.
      if (level === 0 && chance * (prize + this.#leads.size) < 1) break;
      const next = [...this.#leads].flatMap(([node, lead]) => {
        const token = lead?.tokens[lead.at + level] ?? vocabularySize;
        const fits = token < vocabularySize && node.depth + level < depth && (runs.get(node)?.length ?? 0) === level;
        return fits ? [{ node, token }] : [];
      });
      const fresh = next.filter(({ node }) => ahead(node) <= level).length;
      rows += fresh;
      // A round that is saved also saves its own rows.
      if (next.length === 0 || rows > mostRows || chance * (prize + next.length) < fresh) break;
      for (const { node, token } of next) runs.set(node, [...(runs.get(node) ?? []), token]);
    }
    return runs;
  }

  /** `last` is the parent's lead, if it foresaw this node. */
  #leadFor({ node, owed }: Expand, last: Lead | undefined): Lead | undefined {
    if (owed) return { tokens: owed(), at: 0, matched: OWN_MATCH };
    const copying = last?.tokens === this.#lookup.tokens && last.at + 1 < last.tokens.length;
    if (copying && last.matched >= LONGEST_MATCH / 2) this.#near = last.at;
    const copied = copying
      ? { ...last, at: last.at + 1, matched: last.matched + 1 }
      : this.#lookup.find(node, this.#near);
    const own = this.#history.after(node, DEEPEST);
    return own.length === 0 || own[0] === copied?.tokens[copied.at]
      ? copied
      : { tokens: own, at: 0, matched: OWN_MATCH };
  }

  /** A round is known by its width and by its weakest match, were the next `level` guesses right. */
  #kindAt(level: number): number {
    let weakest = LONGEST_MATCH;
    for (const lead of this.#leads.values()) weakest = Math.min(weakest, lead ? lead.matched + level : 0);
    const bits = (count: number) => 32 - Math.clz32(count);
    return 8 * bits(this.#leads.size) + bits(weakest);
  }
}
