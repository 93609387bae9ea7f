import { packQueries, type Query } from "@steerbeam/core-native";
import type { Expand } from "../search/effects.js";
import { type Tree, TreeNode } from "../search/tree.js";
import { ROW, type Step } from "./engine.js";

/** A step being put together from the expansions of several trees. */
export class StepBuilder {
  readonly #rows: number[] = [];
  readonly #outputs: number[] = [];
  readonly #queries: [number, Query][] = [];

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

  build(): Step {
    return {
      rows: Int32Array.from(this.#rows),
      outputs: Int32Array.from(this.#outputs),
      queries: packQueries(this.#queries),
    };
  }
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

  constructor(id: number, rootToken: number) {
    this.id = id;
    this.root = new TreeNode(rootToken);
  }

  get slotsInUse(): number {
    return this.#slots.size;
  }

  /** Adds one row for each distinct node, and for each of their ancestors that has no K/V yet. */
  addTo(step: StepBuilder, expansions: readonly Expand[]): void {
    const asked = new Set(expansions.map(({ node }) => node));
    const needed = this.#upToSlots(asked, new Set());
    const rows = [...needed].filter((node) => asked.has(node) || !this.#slots.has(node));
    this.#releaseAllBut(this.#upToSlots(this.held, needed));
    // Most of the last step's candidates were turned down.
    for (const node of this.#lastAsked) node.keepChildren((child) => needed.has(child) || this.#slots.has(child));
    this.#lastAsked = asked;

    const outputs = new Map<TreeNode, number>();
    for (const node of rows.sort((a, b) => a.depth - b.depth)) {
      step.addRow(this.id, node.token, this.#slotFor(node), node.parent ? this.#slots.get(node.parent)!.index : -1);
      if (asked.has(node)) outputs.set(node, step.addOutput());
    }
    for (const { node, query } of expansions) step.addQuery(outputs.get(node)!, query);
  }

  /** After a failed step, nothing in the slots can be trusted. */
  forget(): void {
    this.#releaseAllBut(new Set());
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

  #slotFor(node: TreeNode): number {
    const known = this.#slots.get(node);
    if (known) return known.index;
    const free = this.#occupied.indexOf(false);
    const index = free < 0 ? this.#occupied.length : free;
    this.#occupied[index] = true;
    this.#slots.set(node, { index, children: 0 });
    if (node.parent) this.#slots.get(node.parent)!.children++;
    return index;
  }
}
