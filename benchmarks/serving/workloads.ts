// What each server is asked, and what is timed at the client.
import OpenAI from "openai";
import { median, sum } from "../../tools/support/statistics.ts";

export const CLIENTS = 16;

export type Figures = Readonly<Record<string, number>>;

/** Each is one token after a space. */
const WORDS = "the ferry left port at noon and people on deck watched town grow small while rain fell over boats".split(
  " ",
);
/**
 * SmolLM2's end tokens are kept out, so that every reply is as long as it may be. So are its line breaks: white space
 * is sent with the word after it, and each piece must be one step.
 */
const ENDLESS = { 0: -100, 2: -100, 198: -100, 1116: -100 };

const filler = (tokens: number, seed: number): string =>
  Array.from({ length: tokens }, (_, at) => WORDS[((at + 1) ** 2 * seed + (at >> 3)) % WORDS.length]).join(" ");

export async function measure(baseURL: string): Promise<Figures> {
  const client = new OpenAI({ baseURL, apiKey: "none", maxRetries: 0 });
  /** The times at which a reply's pieces came, and its tokens. */
  const ask = async (system: string, content: string, max_tokens: number, goesOn = (_pieces: number) => true) => {
    const started = performance.now();
    const stream = await client.chat.completions.create({
      model: "any",
      messages: [
        { role: "system", content: system },
        { role: "user", content },
      ],
      max_tokens,
      temperature: 0,
      logit_bias: ENDLESS,
      stream: true,
      stream_options: { include_usage: true },
    });
    const times: number[] = [];
    let tokens = 0;
    for await (const { choices, usage } of stream) {
      tokens = usage?.completion_tokens ?? tokens;
      if (choices[0]?.delta.content && !goesOn(times.push(performance.now()))) break;
    }
    return { firstMs: times[0]! - started, times, tokens };
  };
  const story = (at: number) => ask("Be helpful.", `Tell story number ${at} about the sea.`, 128);
  const tokensASecond = async (clients: number) => {
    const started = performance.now();
    const replies = await Promise.all(Array.from({ length: clients }, (_, at) => story(clients + at)));
    return (1000 * sum(replies.map(({ tokens }) => tokens))) / (performance.now() - started);
  };

  await story(0);
  const system = filler(1000, 3);
  const [first, second] = [await ask(system, "What left?", 4), await ask(system, "Who watched?", 4)];
  const [one, many] = [await tokensASecond(1), await tokensASecond(CLIENTS)];

  // A long prompt arrives after a hundred pieces of another reply.
  const before = 100;
  let reading: ReturnType<typeof ask> | undefined;
  let isRead = false;
  const { times } = await ask("Be helpful.", "Write a very long story about the sea.", 3000, (count) => {
    if (count === before) reading = ask(filler(4000, 7), "What left?", 1).finally(() => (isRead = true));
    return !isRead;
  });
  const gaps = times.slice(1).map((time, at) => time - times[at]!);
  const [usual, longest] = [median(gaps.slice(0, before - 1)), Math.max(...gaps.slice(before - 1))];
  return {
    "first token after a 1,000-token system prompt, ms": first.firstMs,
    "the same for a second request, ms": second.firstMs,
    "times sooner": first.firstMs / second.firstMs,
    "tokens a second, 1 client": one,
    [`tokens a second, ${CLIENTS} clients`]: many,
    "times as many": many / one,
    "a stream's usual step, ms": usual,
    "its longest wait while 4,000 tokens are read, ms": longest,
    "that wait in usual steps": longest / usual,
    "first token after those 4,000, ms": (await reading!).firstMs,
  };
}
