// Results in the form of OpenAI's two replies, whole or in chunks.
import { randomUUID } from "node:crypto";
import type { GeneratedText, GenerateResult, ScoredToken, Usage } from "@steerbeam/decoding";

/** A choice. All of one prompt's follow the same thinking, whose tokens count once. */
export type Output = GeneratedText & Pick<GenerateResult, "thinking">;

/** What differs between the two routes. */
export interface Dialect {
  readonly prefix: string;
  readonly object: { readonly whole: string; readonly chunk: string };
  whole(output: Output): object;
  /** `opens` says that it is a choice's first chunk. */
  piece(text: string, opens: boolean): object;
  logProbs(tokens: NonNullable<GeneratedText["tokenLogProbs"]>): object;
}

const scored = ({ text, logProb, bytes }: ScoredToken) => ({ token: text, logprob: logProb, bytes });

export const CHAT_DIALECT: Dialect = {
  prefix: "chatcmpl",
  object: { whole: "chat.completion", chunk: "chat.completion.chunk" },
  whole: ({ text: content, thinking }) => ({
    message: { role: "assistant", content, reasoning_content: thinking?.text, refusal: null },
  }),
  piece: (content, opens) => ({ delta: opens ? { role: "assistant", content } : content === "" ? {} : { content } }),
  logProbs: (tokens) => ({
    content: tokens.map((token) => ({ ...scored(token), top_logprobs: token.top.map(scored) })),
    refusal: null,
  }),
};

export const COMPLETION_DIALECT: Dialect = {
  prefix: "cmpl",
  object: { whole: "text_completion", chunk: "text_completion" },
  whole: ({ text }) => ({ text }),
  piece: (text) => ({ text }),
  logProbs(tokens) {
    let offset = 0;
    return {
      tokens: tokens.map(({ text }) => text),
      token_logprobs: tokens.map(({ logProb }) => logProb),
      top_logprobs: tokens.map(({ top }) => Object.fromEntries(top.map(({ text, logProb }) => [text, logProb]))),
      text_offset: tokens.map(({ text }) => {
        offset += text.length;
        return offset - text.length;
      }),
    };
  },
};

/** `count` of them. A search may find fewer that differ, and the last then stands for the rest. */
export function outputsOf({ alternatives, ...best }: GenerateResult, count: number): Output[] {
  const all = [best, ...alternatives.map((each) => ({ ...each, thinking: best.thinking }))];
  return Array.from({ length: count }, (_, at) => all[Math.min(at, all.length - 1)]!);
}

export function usageOf(usages: readonly Usage[], outputs: readonly Output[]) {
  const sum = <Each>(all: readonly Each[], of: (each: Each) => number) =>
    all.reduce((total, each) => total + of(each), 0);
  const reasoning = sum([...new Set(outputs.map(({ thinking }) => thinking))], (each) => each?.tokens ?? 0);
  const prompt = sum(usages, (each) => each.sourceTokens);
  const completion = reasoning + sum(outputs, (each) => each.tokens);
  return {
    prompt_tokens: prompt,
    completion_tokens: completion,
    total_tokens: prompt + completion,
    prompt_tokens_details: { cached_tokens: sum(usages, (each) => each.cachedTokens) },
    ...(reasoning > 0 && { completion_tokens_details: { reasoning_tokens: reasoning } }),
  };
}

export class Reply {
  readonly #head: object;
  readonly #opened = new Set<number>();

  constructor(
    private readonly dialect: Dialect,
    model: string,
  ) {
    this.#head = { id: `${dialect.prefix}-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model };
  }

  whole(outputs: readonly Output[], usage: object): object {
    const choices = outputs.map((output, index) => ({
      index,
      ...this.dialect.whole(output),
      ...this.#ending(output),
    }));
    return { ...this.#head, object: this.dialect.object.whole, choices, usage };
  }

  /** With `output`, it is the choice's last chunk. */
  piece(index: number, text: string, output?: GeneratedText): object {
    const opens = this.#opened.size < this.#opened.add(index).size;
    const ending = output ? this.#ending(output) : { logprobs: null, finish_reason: null };
    return this.chunk([{ index, ...this.dialect.piece(text, opens), ...ending }]);
  }

  chunk(choices: readonly object[]): object {
    return { ...this.#head, object: this.dialect.object.chunk, choices };
  }

  #ending({ text: _, tokenIds: __, tokenLogProbs, ...steerbeam }: GeneratedText): object {
    return {
      logprobs: tokenLogProbs ? this.dialect.logProbs(tokenLogProbs) : null,
      finish_reason: ["length", "time"].includes(steerbeam.finish) ? "length" : "stop",
      steerbeam,
    };
  }
}
