// A reasoning model's thinking. It is written with no controls, and then becomes part of the answer's prompt.
import type { ThinkingTokens } from "../checkpoint/types.js";
import { type ConstraintState, FREE } from "../search/constraint.js";
import type { Search } from "../search/effects.js";
import { singlePath } from "../search/single.js";
import { type Task, wholeOutput } from "../search/task.js";
import type { Tree } from "../search/tree.js";
import { memoryFor } from "./memory.js";
import type { GenerateOptions } from "./options.js";
import { decodeWhole } from "./output.js";
import { type ModelFacts, type Request, rulesFor } from "./request.js";
import { randomnessFor } from "./strategy.js";
import type { GenerateWarning } from "./warning.js";

/** The tokens that thinking adds to an unset limit. */
const USUAL_THINKING = 4096;
/** What these models write between the thinking and the answer. */
const GAP = "\n\n";
/** Ends a search at the first token of the answer. */
const ANSWERING: ConstraintState = { ...FREE, closed: true, after: () => ANSWERING };

interface Written {
  readonly tokens: readonly number[];
  readonly outOfTime: boolean;
}

/** `total` is for the thinking and the answer together. The answer keeps half, or more if its controls need more. */
function shareLimit({ options, task, fewestTokens }: Request, room: number): { total: number; budget: number } {
  const total = options.maxNewTokens ?? Math.min(room, task.maxNewTokens + USUAL_THINKING);
  return { total, budget: total - Math.min(task.maxNewTokens, Math.max(fewestTokens, Math.ceil(total / 2))) };
}

function cutWarning(tokens: number, outOfTime: boolean): GenerateWarning {
  const message =
    `The thinking was cut after ${tokens} tokens, to leave ${outOfTime ? "time" : "room"} for the answer. ` +
    `Raise \`${outOfTime ? "maxTime" : "maxNewTokens"}\`, or turn thinking off with \`chatVariables\`.`;
  return { code: "THINKING_CUT", message };
}

export class Thinker {
  private constructor(
    private readonly model: ModelFacts,
    private readonly markers: ThinkingTokens,
    private readonly gap: readonly number[],
  ) {}

  /** Only for a chat with a model that has the markers. */
  static async of({ system, chat = system !== undefined }: GenerateOptions, model: ModelFacts) {
    const { tokenizer, vocabulary, shape } = model;
    const markers = tokenizer.thinkingTokens;
    if (!chat || !markers || shape.kind !== "decoder-only") return undefined;
    if (Math.max(markers.open, markers.close) >= shape.vocabularySize) return undefined;
    const gap = [...(await tokenizer.encodeTarget(GAP))];
    return new Thinker(model, markers, vocabulary.spell(gap) === GAP ? gap : []);
  }

  /** The positions that the markers of thinking that is cut may take, beyond the token limit. */
  get spare(): number {
    return 2 + this.gap.length;
  }

  /** A template turns thinking off by closing it in the prompt. */
  mayThink(request: Request): boolean {
    return this.#promptEnd(request) !== this.markers.close;
  }

  /** One path, up to the answer's first token. It samples if the request does, and has half of the time that is left. */
  job(request: Request): { bytes: number; search(tree: Tree): Search<Written> } {
    const { model } = this;
    const { options, seed, task: answer } = request;
    const samples = seed !== undefined && (options.sample ?? model.defaults.do_sample);
    const salted = Int32Array.from([...answer.prefix, this.markers.open]);
    const randomness = samples ? randomnessFor(options, model.defaults, seed, salted) : undefined;
    const free = {
      ...answer,
      minNewTokens: 0,
      maxNewTokens: Math.max(1, this.#limits(request).budget),
      forcedFirst: [],
      forcedLast: undefined,
      edits: rulesFor({ repetitionPenalty: options.repetitionPenalty }, model, 0),
      constraint: this.#untilAnswer(this.#promptEnd(request) === this.markers.open),
      filter: undefined,
      trace: undefined,
    };
    return {
      bytes: memoryFor({ kind: "greedy" }, free, 0, model.memory),
      *search(tree) {
        const task: Task = { ...free, tree, deadline: answer.deadline?.firstHalf() };
        const found = yield* singlePath(task, wholeOutput(task), randomness);
        return { tokens: found?.hypothesis.node.tokens() ?? [], outOfTime: task.deadline?.missed ?? false };
      },
    };
  }

  /** The request for the answer that follows what the job wrote. */
  async answerAfter(request: Request, { tokens: written, outOfTime }: Written): Promise<Request> {
    const { open, close } = this.markers;
    const isOpen = this.#promptEnd(request) === open;
    if (!isOpen && !written.includes(open)) return this.#continued(request, [], request.task.maxNewTokens);

    const { total, budget } = this.#limits(request);
    const start = isOpen ? 0 : written.indexOf(open) + 1;
    const kept = written.slice(0, Math.max(start, budget));
    const end = kept.findIndex((token) => token === close || request.task.eos.includes(token));
    const thought = end < 0 ? kept : kept.slice(0, end);
    const after = end < 0 ? [] : kept.slice(end + 1);
    const gap = after.filter((token) => this.#isBlank(token));
    const tokens = Math.min(budget, thought.length + Number(end >= 0) + gap.length);
    const limit = Math.min(request.task.maxNewTokens, total - tokens);
    return {
      ...this.#continued(request, [...thought, close, ...(after.length > 0 ? gap : this.gap)], limit),
      thinking: { text: (await decodeWhole(thought.slice(start), this.model)).trim(), tokens },
      warnings: [...request.warnings, ...(end < 0 ? [cutWarning(tokens, outOfTime)] : [])],
    };
  }

  /** The answer may mention a marker, but not begin with one. */
  #continued(request: Request, tokens: readonly number[], maxNewTokens: number): Request {
    const { task } = request;
    const prefix = [...task.prefix, ...tokens];
    const edits: Task["edits"] = (all, generated) => {
      const usual = task.edits(all, generated);
      const { open, close } = this.markers;
      return generated > 0 ? usual : { ...usual, banned: [...(usual.banned ?? []), open, close] };
    };
    return {
      ...request,
      context: Int32Array.from(prefix.slice(0, -1)),
      task: { ...task, prefix, edits, maxNewTokens, constraint: request.constraintWithin(maxNewTokens) },
    };
  }

  /** It refuses nothing. It only follows the markers, to see where the answer begins. */
  #untilAnswer(isOpen: boolean): ConstraintState {
    const { open, close } = this.markers;
    const over: ConstraintState = { ...FREE, after: (token) => (this.#isBlank(token) ? over : ANSWERING) };
    const within: ConstraintState = { ...FREE, after: (token) => (token === close ? over : within) };
    const before: ConstraintState = {
      ...FREE,
      after: (token) => (token === open ? within : this.#isBlank(token) ? before : ANSWERING),
    };
    return isOpen ? within : before;
  }

  #limits(request: Request) {
    return shareLimit(request, this.model.shape.maxPositions - this.spare - request.task.prefix.length);
  }

  /** Only the template writes the prompt's end, so a marker in a message decides nothing. */
  #promptEnd({ task }: Request): number | undefined {
    return task.prefix.findLast((token) => !this.#isBlank(token));
  }

  #isBlank(token: number): boolean {
    return /^[ \t\r\n]+$/.test(this.model.vocabulary.byteString(token));
  }
}
