// How long an output may be: the caller's word, or else the checkpoint's, grown to fit what was asked for.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Defaults } from "../checkpoint/defaults.js";
import type { GeneratorShape } from "../models/model.js";
import { stretchHint } from "../runtime/source-limit.js";
import { refuseClash } from "../validate.js";
import { hasExtent } from "./extent.js";
import { type GenerateOptions, outlineOf } from "./options.js";
import type { Bound } from "./shapes/shaping.js";

/** The limit of a decoder-only model that has none of its own. */
const CONTINUATION = 128;
/** The same in a chat, where a model ends its answer by itself. */
const ANSWER = 1024;
/** A shape that needs more gets it only if the caller asks. */
const LONGEST_SHAPE = 4096;
const TOKENS_A_SENTENCE = 80;
/** Fewer than most text has, so that `maxChars` binds before an unset limit does. */
const CHARACTERS_A_TOKEN = 3;
/** A word, a full stop, and the token after it that shows the sentence to be over. */
const SHORTEST_SENTENCE = 3;
/** Room for the words between required phrases, as a multiple of the phrases' own tokens. */
const PHRASE_ROOM = 4;
/** The same under a checker, where a phrase may need a true sentence of its own. */
const SUPPORT_ROOM = 16;

export class LengthRules {
  /** The fewest and the most that the plan may take. */
  readonly #sentences: number;
  readonly #mostSentences: number;

  /** `owed` is the number of tokens in the required phrases, and `opening` that in the prefix. */
  constructor(
    private readonly options: GenerateOptions,
    private readonly defaults: Defaults,
    private readonly shape: GeneratorShape,
    private readonly owed: number,
    private readonly opening: number,
    private readonly bound?: Pick<Bound, "least" | "usual">,
  ) {
    const outline = options.structure && outlineOf(options.structure);
    this.#sentences = outline?.plan.length ?? 0;
    this.#mostSentences = outline?.maxSentences ?? options.sentences ?? 0;
  }

  /** A plan ends the text by itself. */
  get forcedLast(): number | undefined {
    return this.#sentences > 0 ? undefined : this.defaults.forced_eos_token_id[0];
  }

  /** The tokens that phrases are sure to have, whatever the source's length. */
  phraseRoom(): number {
    const limit = this.options.maxNewTokens ?? Math.floor(this.shape.maxPositions / 2);
    return limit - this.opening - this.#sentences * SHORTEST_SENTENCE - this.#forcedTokens();
  }

  /** The positions that a prompt must leave free. Without a word from the caller, it keeps at least half. */
  reserve(): number {
    const { maxNewTokens, minNewTokens = 0 } = this.options;
    const { maxPositions } = this.shape;
    const wanted = this.#grown(this.defaults.max_new_tokens ?? CONTINUATION);
    const reserve =
      maxNewTokens ??
      Math.max(
        minNewTokens,
        Math.min(this.bound ? this.needed() : 0, maxPositions - 1),
        Math.min(wanted, Math.floor(maxPositions / 2)),
      );
    if (reserve >= maxPositions) {
      const name = maxNewTokens === undefined ? "minNewTokens" : "maxNewTokens";
      refuseClash(
        `\`${name}\` is ${reserve}, but this model has ${maxPositions} positions in all. Lower it.${stretchHint(this.shape)}`,
      );
    }
    return reserve;
  }

  limits(sourceTokens: number): { minNewTokens: number; maxNewTokens: number } {
    const { options, defaults, shape } = this;
    const prefix = shape.kind === "decoder-only" ? sourceTokens : 1;
    const maxNewTokens =
      options.maxNewTokens ?? Math.min(this.#grown(this.#usual(sourceTokens, prefix)), shape.maxPositions - prefix);
    this.#checkFit(maxNewTokens);
    const usualMinimum =
      this.#sentences > 0 || this.bound || hasExtent(options)
        ? 0
        : (defaults.min_new_tokens ?? defaults.min_length - prefix);
    return { minNewTokens: options.minNewTokens ?? Math.max(0, usualMinimum), maxNewTokens };
  }

  #usual(sourceTokens: number, prefix: number): number {
    const { max_new_tokens, max_length = 0 } = this.defaults;
    if (max_new_tokens !== undefined) return max_new_tokens;
    // Older configs spell out transformers' default of 20, which says nothing about the model.
    if (max_length > prefix && max_length !== 20) return max_length - prefix;
    const { system, chat = system !== undefined } = this.options;
    if (chat && this.shape.kind === "decoder-only" && !this.bound && this.#sentences === 0) return ANSWER;
    // A translation can take twice its source's tokens.
    return this.shape.kind === "decoder-only" ? CONTINUATION : Math.max(64, 2 * sourceTokens);
  }

  #grown(limit: number): number {
    const forPlan = this.#mostSentences * TOKENS_A_SENTENCE + this.owed;
    const { grounded, checker, maxChars, minNewTokens = 0 } = this.options;
    const forSupport = grounded && checker !== "none" ? SUPPORT_ROOM * this.owed : 0;
    const forChars = Math.ceil((maxChars ?? 0) / CHARACTERS_A_TOKEN);
    const forShape = this.bound ? Math.min(this.bound.usual + this.#forcedTokens(), LONGEST_SHAPE) : 0;
    return (
      this.opening +
      Math.max(limit + forSupport, forPlan, forChars, forShape, PHRASE_ROOM * this.owed, 2 * minNewTokens)
    );
  }

  #forcedTokens(): number {
    const first = this.shape.kind === "encoder-decoder" && this.defaults.forced_bos_token_id !== undefined;
    return Number(first) + Number(this.forcedLast !== undefined);
  }

  /** The fewest tokens that are sure to hold what was asked for. */
  needed(): number {
    const forShape = this.bound?.least ?? 0;
    return this.opening + this.owed + forShape + this.#sentences * SHORTEST_SENTENCE + this.#forcedTokens();
  }

  #checkFit(limit: number): void {
    const [forced, needed] = [this.#forcedTokens(), this.needed()];
    if (needed <= limit || needed === forced) return;
    const parts = [
      ...(this.opening > 0 ? [`the prefix takes ${this.opening}`] : []),
      ...(this.owed > 0 ? [`the required phrases take ${this.owed}`] : []),
      ...(this.bound ? [`the shape takes ${this.bound.least}`] : []),
      ...(this.#sentences > 0
        ? [`${this.#sentences} sentences take at least ${this.#sentences * SHORTEST_SENTENCE}`]
        : []),
      ...(forced > 0 ? [`the model's own markers take ${forced}`] : []),
    ];
    const fix =
      this.options.maxNewTokens === undefined && !this.bound
        ? "Ask for less."
        : `Raise \`maxNewTokens\`${this.bound ? ` to ${needed} or more` : ""}, or ask for less.`;
    throw new SteerbeamError(
      "CANNOT_FIT",
      `The output is limited to ${limit} tokens but needs ${needed}: ${parts.join(", and ")}. ${fix}`,
    );
  }
}
