// The searches that requests have started, and the bound on their number.
import type { ChatMessage, TextStream } from "@steerbeam/decoding";
import type { Job } from "../generate/job.js";
import { ApiError } from "./errors.js";
import type { Metrics } from "./metrics.js";
import type { Call } from "./options.js";
import { outputsOf, usageOf } from "./replies.js";

export type Prompt = string | readonly ChatMessage[];

export class Searches {
  readonly #underWay = new Set<Promise<unknown>>();
  #closing = false;

  constructor(
    private readonly job: Job,
    private readonly most: number,
    private readonly metrics: Metrics,
  ) {}

  get closing(): boolean {
    return this.#closing;
  }

  /** One for each prompt. A place is free again once its search ends, whether or not the client has read the reply. */
  start(prompts: readonly Prompt[], { controls, extras, count }: Call, signal: AbortSignal): TextStream[] {
    if (this.#closing) throw new ApiError(503, "shutting_down", "The server is shutting down. Try another.");
    if (this.#underWay.size > 0 && this.#underWay.size + prompts.length > this.most) {
      throw new ApiError(429, "queue_full", `The server has its ${this.most} requests already. Try again shortly.`);
    }
    const adjust: typeof extras.adjust = (options) => ({ truncate: "error", ...extras.adjust!(options), signal });
    return prompts.map((prompt) => {
      const [source, messages] = typeof prompt === "string" ? [prompt] : ["", prompt];
      const stream = this.job.stream(source, { ...controls, messages }, { ...extras, adjust });
      this.#follow(stream, count);
      return stream;
    });
  }

  /** Refuses new ones, and resolves when the others have ended. */
  async close(): Promise<void> {
    this.#closing = true;
    await Promise.all(this.#underWay);
  }

  #follow({ result, usage }: TextStream, count: number): void {
    const { underWay, duration, tokens } = this.metrics;
    const observe = duration.startTimer();
    const ended = result
      .then((done) => {
        const used = usageOf([usage], outputsOf(done, count));
        tokens.inc({ kind: "prompt" }, used.prompt_tokens);
        tokens.inc({ kind: "cached" }, used.prompt_tokens_details.cached_tokens);
        tokens.inc({ kind: "generated" }, used.completion_tokens);
        observe();
      })
      // The route reports a failure.
      .catch(() => {})
      .then(() => {
        this.#underWay.delete(ended);
        underWay.dec();
      });
    this.#underWay.add(ended);
    underWay.inc();
  }
}
