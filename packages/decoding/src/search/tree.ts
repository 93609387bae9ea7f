// All that a search knows of a model: a tree of tokens over one source.

/** A sequence of tokens. Equal sequences are one node, so they share their K/V and their row in a step. */
export class TreeNode {
  readonly token: number;
  readonly parent: TreeNode | undefined;
  /** Generated tokens: 0 at the root, which holds the start token or a prompt's last token. */
  readonly depth: number;
  #children: Map<number, TreeNode> | undefined;

  constructor(token: number, parent?: TreeNode) {
    this.token = token;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
  }

  child(token: number): TreeNode {
    this.#children ??= new Map();
    let child = this.#children.get(token);
    if (!child) {
      child = new TreeNode(token, this);
      this.#children.set(token, child);
    }
    return child;
  }

  /** Lets go of the other children. Whoever still points to one may go on using it; it is only no longer shared. */
  keepChildren(isKept: (child: TreeNode) => boolean): void {
    for (const [token, child] of this.#children ?? []) if (!isKept(child)) this.#children?.delete(token);
  }

  /** The generated tokens, first to last, less the first `skip`. */
  tokens(skip = 0): number[] {
    const tokens: number[] = [];
    for (let node: TreeNode = this; node.depth > skip; node = node.parent!) tokens.push(node.token);
    return tokens.reverse();
  }
}

export interface Tree {
  readonly root: TreeNode;
  /**
   * Nodes that the search will come back to. K/V are kept for these and for the nodes of the latest step, with their
   * ancestors. Any other node may still be expanded, at the cost of computing its path again.
   */
  readonly held: Set<TreeNode>;
}

/** Keeps the K/V of some nodes while a search that leaves them out runs. */
export function* holding<Asked, Result, Reply>(
  { held }: Tree,
  nodes: readonly TreeNode[],
  search: Generator<Asked, Result, Reply>,
): Generator<Asked, Result, Reply> {
  const waiting = nodes.filter((node) => !held.has(node));
  for (const node of waiting) held.add(node);
  const result = yield* search;
  for (const node of waiting) held.delete(node);
  return result;
}
