// What a search may come to need, worked out before it starts. The model and the source's K/V are not counted.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Task } from "../search/task.js";
import type { Strategy } from "./strategy.js";

export interface MemoryBudget {
  /** For all the searches under way. */
  readonly bytes: number;
  /** For the K/V of prompts that are kept. */
  readonly cacheBytes?: number;
  /** The K/V of one generated token. */
  readonly tokenBytes: number;
  /** One row of logits. */
  readonly rowBytes: number;
}

/** In MB. */
export const DEFAULT_MAX_MEMORY = 4096;
export const DEFAULT_PROMPT_CACHE = 256;
/** The search's own record of a token. */
const NODE_BYTES = 512;
/** The hypotheses of a beam or a plan share all but about this many of their tokens. Samples share none. */
const UNSHARED = 96;
/** A higher limit is nearly always a way of saying "until the model stops". */
const LONG_OUTPUT = 1024;

/** The hypotheses that are alive at once, and the options that set their number. */
function breadthOf(strategy: Strategy, owed: number): { rows: number; options: string } {
  switch (strategy.kind) {
    case "greedy":
      return { rows: 1, options: "`minNewTokens`" };
    case "sample":
      return { rows: strategy.best, options: "`best` or `maxNewTokens`" };
    case "beam":
      return { rows: strategy.width, options: "`beams`" };
    case "choice":
      return { rows: 1, options: "the length of `choice`" };
    case "plan": {
      const { keep, maxSentences, options, mix, sampledWidth, width } = strategy;
      const each = options * (mix === "beam-sampling" || mix === "all" ? sampledWidth : 1) + width(owed);
      return { rows: (maxSentences > 1 ? keep : 1) * each, options: "`options`, `keep` or `beams`" };
    }
  }
}

/** The bytes to set aside for a search. One that could not run within the budget, even alone, is refused. */
export function memoryFor(
  strategy: Strategy,
  { constraint, maxNewTokens }: Pick<Task, "constraint" | "maxNewTokens">,
  minNewTokens: number,
  budget: MemoryBudget,
): number {
  const { rows, options } = breadthOf(strategy, constraint.owedAfresh);
  const length = Math.max(minNewTokens, Math.min(maxNewTokens, LONG_OUTPUT));
  const own = strategy.kind === "sample" ? length : Math.min(length, UNSHARED);
  const bytes = (length + (rows - 1) * own) * (budget.tokenBytes + NODE_BYTES) + rows * budget.rowBytes;
  if (bytes <= budget.bytes) return bytes;
  throw new SteerbeamError(
    "OVER_MEMORY_BUDGET",
    `These options keep ${rows} hypotheses of up to ${length} tokens, which may take ${Math.ceil(bytes / 1e6)} MB with ` +
      `this model, and \`maxMemory\` is ${budget.bytes / 1e6} MB. Lower ${options}, or raise \`maxMemory\`.`,
  );
}
