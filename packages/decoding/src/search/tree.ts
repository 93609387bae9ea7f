// All that a search knows of a model: a tree of tokens over one source, and a way to ask what may follow a node.
import type { Answer, Query } from "@steerbeam/core-native";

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
  keepChildren(kept: ReadonlySet<TreeNode>): void {
    for (const [token, child] of this.#children ?? []) if (!kept.has(child)) this.#children?.delete(token);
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

export interface Expansion {
  readonly node: TreeNode;
  readonly query: Query;
}

/** Work for the model and for the guide, to be done before the search goes on. */
export interface Demand {
  readonly expansions: readonly Expansion[];
  readonly sentences: readonly string[];
}

/** A sentence's probability under each label. */
export type LabelProbabilities = Readonly<Record<string, number>>;

export interface Reply {
  readonly answers: readonly Answer[];
  readonly labels: readonly LabelProbabilities[];
}

/** A search is synchronous and knows nothing of batches: it yields what it needs, and is resumed with the reply. */
export type Search<Result> = Generator<Demand, Result, Reply>;

export function* expand(expansions: readonly Expansion[]): Search<readonly Answer[]> {
  return (yield { expansions, sentences: [] }).answers;
}

export function* classify(sentences: readonly string[]): Search<readonly LabelProbabilities[]> {
  return (yield { expansions: [], sentences }).labels;
}

/** Runs searches side by side, so that each step of the model serves all that are still going. */
export function* lockstep<Result>(searches: readonly Search<Result>[]): Search<Result[]> {
  const states = searches.map((search) => search.next());
  while (states.some((state) => !state.done)) {
    const demands = states.flatMap((state) => (state.done ? [] : [state.value]));
    const reply = yield {
      expansions: demands.flatMap((demand) => demand.expansions),
      sentences: demands.flatMap((demand) => demand.sentences),
    };
    const answers = [...reply.answers];
    const labels = [...reply.labels];
    states.forEach((state, index) => {
      if (state.done) return;
      states[index] = searches[index]!.next({
        answers: answers.splice(0, state.value.expansions.length),
        labels: labels.splice(0, state.value.sentences.length),
      });
    });
  }
  return states.map((state) => state.value as Result);
}
