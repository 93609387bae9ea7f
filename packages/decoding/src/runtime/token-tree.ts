import { packQueries, type Query, rowOnShelf, type Shelving } from "@steerbeam/core-native";
import type { Expand } from "../search/effects.js";
import { type Tree, TreeNode } from "../search/tree.js";
import { ROW, type Step } from "./engine.js";
import type { Guesser } from "./speculation/guesser.js";
import type { Shelves } from "./speculation/shelves.js";

/** A step being put together from the expansions of several trees. */
export class StepBuilder {
  readonly #rows: number[] = [];
  readonly #outputs: number[] = [];
  readonly #queries: [number, Query][] = [];
  readonly #shelved: [number, Shelving][] = [];

  addRow(tree: number, token: number, slot: number, parent: number): void {
    this.#rows.push(tree, token, slot, parent);
  }

  /** Asks for the logits of the latest row, and gives their index. */
  addOutput(): number {
    return this.#outputs.push(this.#rows.length / ROW.width - 1) - 1;
  }

  addQuery(output: number, query: Query): void {
    this.#queries.push([output, query]);
  }

  /** Keeps the logits of the latest row. Its answer comes after all the queries'. */
  shelve(shelf: number): void {
    this.#shelved.push([this.addOutput(), { shelf }]);
  }

  build(): Step {
    return {
      rows: new Int32Array(this.#rows),
      outputs: new Int32Array(this.#outputs),
      queries: packQueries([...this.#queries, ...this.#shelved]),
    };
  }
}

/** A token that was scored before any search asked: its K/V are in a slot, and its logits on a shelf. */
interface Guess {
  readonly token: number;
  readonly slot: number;
  readonly shelf: number;
}

export interface Speculation {
  readonly guesser: Guesser;
  readonly shelves: Shelves;
}

/**
 * One input's tree, and which of its nodes have K/V in which slot of the engine. The slots are a cache: a search never
 * frees one, and a node that has none gets its row when a step needs it.
 */
export class TokenTree implements Tree {
  readonly id: number;
  readonly root: TreeNode;
  readonly held = new Set<TreeNode>();
  /** If a node has a slot, so have its ancestors. */
  readonly #slots = new Map<TreeNode, { readonly index: number; children: number }>();
  readonly #occupied: boolean[] = [];
  #lastAsked: ReadonlySet<TreeNode> = new Set();
  /** Every node with a slot is one of these or an ancestor of one, so a step's work does not grow with the text. */
  #tips: ReadonlySet<TreeNode> = new Set();

  #speculation: Speculation | undefined;
  /** Runs of guesses after nodes of the latest round. They are not nodes, so the search's tree is the same without them. */
  readonly #ahead = new Map<TreeNode, readonly Guess[]>();
  readonly counts = { guessed: 0, used: 0, stepsSaved: 0 };

  constructor(id: number, rootToken: number, speculation?: Speculation) {
    this.#speculation = speculation;
    this.id = id;
    this.root = new TreeNode(rootToken);
  }

  get slotsInUse(): number {
    return this.#slots.size;
  }

  /** Whether earlier guesses answer all of these, so that they need no row. */
  isReadyFor(expansions: readonly Expand[]): boolean {
    const guessesFrom = (node: TreeNode): readonly Guess[] | undefined => {
      const path: TreeNode[] = [];
      let from: TreeNode | undefined = node;
      for (; from && !this.#slots.has(from); from = from.parent) path.push(from);
      const run = from && this.#ahead.get(from);
      return path.length > 0 && path.reverse().every(({ token }, at) => run?.[at]?.token === token) ? run : undefined;
    };
    return this.#ahead.size > 0 && expansions.length > 0 && expansions.every(({ node }) => guessesFrom(node));
  }

  /**
   * Adds one row for each distinct node, and for each of their ancestors that has no K/V yet, unless it was guessed.
   * With a `prize`, which is what a saved step is worth in rows, it may add guesses too.
   */
  addTo(step: StepBuilder, expansions: readonly Expand[], prize?: number): void {
    const asked = new Set(expansions.map(({ node }) => node));
    const needed = this.#upToSlots(asked, new Set());
    const rows = [...needed].filter((node) => asked.has(node) || !this.#slots.has(node));
    this.#releaseAllBut(this.#upToSlots(this.held, needed));
    // Most of the last step's candidates were turned down.
    for (const node of this.#lastAsked) node.keepChildren((child) => needed.has(child) || this.#slots.has(child));
    this.#lastAsked = asked;

    const outputs = new Map<TreeNode, number>();
    const rest = this.#takeGuesses(
      rows.sort((a, b) => a.depth - b.depth),
      asked,
      outputs,
    );
    for (const node of rest) {
      step.addRow(this.id, node.token, this.#slotFor(node), node.parent ? this.#slots.get(node.parent)!.index : -1);
      if (asked.has(node)) outputs.set(node, step.addOutput());
    }
    for (const { node, query } of expansions) step.addQuery(outputs.get(node)!, query);
    if (rest.length === 0 && rows.length > 0) this.counts.stepsSaved++;
    this.#speculation?.guesser.follow(expansions, prize);
    if (this.#speculation?.guesser.hasLeads && prize !== undefined) this.#addGuesses(step, this.#speculation);
  }

  #addGuesses(step: StepBuilder, { guesser, shelves }: Speculation): void {
    for (const [node, tokens] of guesser.guesses((each) => this.#ahead.get(each)?.length ?? 0, shelves.free)) {
      if (!this.#lastAsked.has(node)) continue;
      const run = [...(this.#ahead.get(node) ?? [])];
      if (run.some(({ token }, at) => token !== (tokens[at] ?? token))) continue;
      for (const token of tokens.slice(run.length)) {
        const guess = { token, slot: this.#freeSlot(), shelf: shelves.take() };
        step.addRow(this.id, token, guess.slot, run.at(-1)?.slot ?? this.#slots.get(node)!.index);
        step.shelve(guess.shelf);
        this.counts.guessed++;
        run.push(guess);
      }
      this.#ahead.set(node, run);
    }
  }

  /** After a failed step, nothing in the slots can be trusted. */
  forget(): void {
    this.#keepGuessesOf(new Set());
    this.#releaseAllBut(new Set());
  }

  /** For good. Says whether any guess had been made. */
  stopGuessing(): boolean {
    const guessed = this.#speculation !== undefined && this.counts.guessed > 0;
    this.#keepGuessesOf(new Set());
    this.#speculation = undefined;
    return guessed;
  }

  /** Gives their slots to the nodes that were guessed, and drops the guesses that missed. Returns the other nodes. */
  #takeGuesses(nodes: TreeNode[], asked: ReadonlySet<TreeNode>, outputs: Map<TreeNode, number>): TreeNode[] {
    if (this.#ahead.size === 0) return nodes;
    const rest = nodes.filter((node) => {
      const [guess, ...further] = (node.parent && this.#ahead.get(node.parent)) ?? [];
      if (guess?.token !== node.token || this.#slots.has(node)) return true;
      this.#ahead.delete(node.parent!);
      this.#ahead.set(node, further);
      this.#slotFor(node, guess.slot);
      this.#speculation!.shelves.release(guess.shelf);
      outputs.set(node, rowOnShelf(guess.shelf));
      this.counts.used++;
      return false;
    });
    this.#keepGuessesOf(asked);
    return rest;
  }

  #keepGuessesOf(kept: ReadonlySet<TreeNode>): void {
    for (const [node, run] of this.#ahead) {
      if (kept.has(node) && run.length > 0) continue;
      this.#ahead.delete(node);
      for (const { slot, shelf } of run) {
        this.#occupied[slot] = false;
        this.#speculation!.shelves.release(shelf);
      }
    }
  }

  /** Adds the nodes to `found`, with their ancestors as far as the first that has a slot. */
  #upToSlots(nodes: Iterable<TreeNode>, found: Set<TreeNode>): Set<TreeNode> {
    for (const tip of nodes) {
      for (let node: TreeNode | undefined = tip; node && !found.has(node); node = node.parent) {
        found.add(node);
        if (this.#slots.has(node)) break;
      }
    }
    return found;
  }

  /** The ancestors of those that are kept stay too. */
  #releaseAllBut(kept: ReadonlySet<TreeNode>): void {
    for (const tip of this.#tips) {
      for (let node: TreeNode | undefined = tip; node && !kept.has(node); node = node.parent) {
        const slot = this.#slots.get(node);
        if (slot?.children !== 0) break;
        this.#slots.delete(node);
        this.#occupied[slot.index] = false;
        if (node.parent) this.#slots.get(node.parent)!.children--;
      }
    }
    this.#tips = kept;
  }

  #freeSlot(): number {
    const free = this.#occupied.indexOf(false);
    const index = free < 0 ? this.#occupied.length : free;
    this.#occupied[index] = true;
    return index;
  }

  #slotFor(node: TreeNode, guessed?: number): number {
    const known = this.#slots.get(node);
    if (known) return known.index;
    const index = guessed ?? this.#freeSlot();
    this.#slots.set(node, { index, children: 0 });
    if (node.parent) this.#slots.get(node.parent)!.children++;
    return index;
  }
}
