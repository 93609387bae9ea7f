// The two routes that generate.
import type { TextStream } from "@steerbeam/decoding";
import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import type { GenerationFlags } from "../generate/flags.js";
import { lastUserText } from "../generate/messages.js";
import { ApiError, asApiError, refuseField } from "./errors.js";
import { LIMITS } from "./limits.js";
import { callOf } from "./options.js";
import { CHAT, COMPLETION, type CommonBody, parseBody } from "./protocol.js";
import { CHAT_DIALECT, COMPLETION_DIALECT, type Dialect, type Output, outputsOf, Reply, usageOf } from "./replies.js";
import type { Prompt, Searches } from "./searches.js";

interface Asked {
  readonly dialect: Dialect;
  readonly body: CommonBody;
  readonly prompts: readonly Prompt[];
  readonly logProbs: number | undefined;
}

export function askedOfChat(json: unknown): Asked {
  const { messages, max_completion_tokens, logprobs, top_logprobs, chat_template_kwargs, ...body } = parseBody(
    CHAT,
    json,
  );
  const isEffortless = (json as { reasoning_effort?: unknown }).reasoning_effort === "none";
  const chatVariables = isEffortless ? { enable_thinking: false, ...chat_template_kwargs } : chat_template_kwargs;
  if (top_logprobs && !logprobs) refuseField("top_logprobs", 'needs "logprobs" to be true.');
  return {
    dialect: CHAT_DIALECT,
    body: {
      ...body,
      max_tokens: max_completion_tokens ?? body.max_tokens,
      steerbeam: { chatVariables, ...body.steerbeam },
    },
    prompts: [messages],
    logProbs: logprobs ? (top_logprobs ?? 0) : undefined,
  };
}

export function askedOfCompletion(json: unknown): Asked {
  const { prompt, logprobs: logProbs, ...body } = parseBody(COMPLETION, json);
  return { dialect: COMPLETION_DIALECT, body, prompts: [prompt].flat(), logProbs };
}

/** Each prompt's choices in turn. Only the best of each comes in pieces. */
async function* chunksOf(streams: readonly TextStream[], count: number, reply: Reply, withUsage: boolean) {
  const all: Output[] = [];
  for (const stream of streams) {
    for await (const { text } of stream) yield reply.piece(all.length, text);
    for (const [at, output] of outputsOf(await stream.result, count).entries()) {
      if (at > 0) yield reply.piece(all.length, output.text);
      yield reply.piece(all.length, "", output);
      all.push(output);
    }
  }
  const usages = streams.map(({ usage }) => usage);
  if (withUsage) yield { ...reply.chunk([]), usage: usageOf(usages, all) };
}

/** The status waits for the first chunk, so that a request that is refused gets its own. */
async function streamed(context: Context, chunks: AsyncGenerator<object>): Promise<Response> {
  const first = await chunks.next();
  // Otherwise nginx would hold the pieces back.
  context.header("X-Accel-Buffering", "no");
  return streamSSE(context, async (events) => {
    try {
      for (let next = first; !next.done; next = await chunks.next())
        await events.writeSSE({ data: JSON.stringify(next.value) });
      await events.writeSSE({ data: "[DONE]" });
    } catch (error) {
      await events.writeSSE({ data: JSON.stringify(asApiError(error).body) });
    }
  });
}

export const completionRoute =
  (read: (json: unknown) => Asked, searches: Searches, flags: GenerationFlags, model: string) =>
  async (context: Context): Promise<Response> => {
    const json: unknown = await context.req.json().catch((error: unknown) => {
      throw error instanceof SyntaxError ? new ApiError(400, "invalid_json", "The body is not valid JSON.") : error;
    });
    const { dialect, body, prompts, logProbs } = read(json);
    const call = callOf(body, logProbs, flags);
    if (prompts.length * call.count > LIMITS.outputs) {
      refuseField("prompt", `and "n" together may ask for at most ${LIMITS.outputs} outputs.`);
    }
    const texts = prompts.map((prompt) => (typeof prompt === "string" ? prompt : lastUserText(prompt)));
    if (call.inPieces && texts.join("").length > LIMITS.charactersInPieces) {
      refuseField(
        "steerbeam",
        `may translate or divide at most ${LIMITS.charactersInPieces} characters at once. Split the text.`,
      );
    }
    // It fires when the client leaves, and when one of its prompts fails.
    const stop = new AbortController();
    const { signal } = context.req.raw;
    signal.throwIfAborted();
    signal.addEventListener("abort", () => stop.abort());
    const streams = searches.start(prompts, call, stop.signal);
    const results = Promise.all(streams.map(({ result }) => result));
    results.catch((error: unknown) => stop.abort(error));
    const reply = new Reply(dialect, model);
    if (body.stream)
      return streamed(context, chunksOf(streams, call.count, reply, body.stream_options?.include_usage ?? false));
    const outputs = (await results).flatMap((result) => outputsOf(result, call.count));
    const usages = streams.map(({ usage }) => usage);
    return context.json(reply.whole(outputs, usageOf(usages, outputs)));
  };
