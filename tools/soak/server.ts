// Many clients against a real server: some leave, some stop reading, and some send what must be refused. Each reply is
// compared with the library's own. The exit status is 1 for a crash, a wrong reply, or memory that goes on growing.
//
//   npx tsx tools/soak/server.ts [--model NAME] [--clients N] [--minutes N] [--threads N]
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { type ChatMessage, type GenerateOptions, loadGenerator } from "@steerbeam/decoding";
import OpenAI from "openai";
import { Random } from "../fuzz/random.ts";
import { DEFAULT_THREADS, numberFlag, withDefault } from "../support/flags.ts";
import { startServer } from "../support/server.ts";
import { median } from "../support/statistics.ts";
import { markdownTable } from "../support/table.ts";
import { residentBytes } from "../support/usage.ts";

const { values: flags } = parseArgs({
  options: {
    model: withDefault("HuggingFaceTB/SmolLM2-135M-Instruct"),
    clients: withDefault(64),
    minutes: withDefault(10),
    threads: withDefault(DEFAULT_THREADS),
  },
});
/** The last quarter of the run may take this much more memory than the quarter before. */
const GROWTH = 1.05;
const TOKENS = 16;

const CONTROLS: GenerateOptions[] = [
  {},
  { sample: true, seed: 1 },
  { beams: 2 },
  { require: ["harbour"], beams: 4 },
  { stop: [" a "] },
  { schema: { type: "object", properties: { place: { type: "string" } }, required: ["place"] } },
];
const cases = Array.from({ length: 8 * CONTROLS.length }, (_, at) => ({
  messages: [
    { role: "system", content: "Answer in few words, and be kind. ".repeat(1 + 4 * (at % 5)) },
    { role: "user", content: `Where is boat number ${at}?` },
  ] satisfies ChatMessage[],
  steerbeam: CONTROLS[at % CONTROLS.length]!,
}));

async function expectedTexts(): Promise<string[]> {
  await using model = await loadGenerator(flags.model, {
    threads: numberFlag("threads", flags.threads),
    promptCache: 0,
  });
  const texts: string[] = [];
  for (const { messages, steerbeam } of cases)
    texts.push((await model.generate(messages, { ...steerbeam, maxNewTokens: TOKENS })).text);
  return texts;
}

const expected = await expectedTexts();
await using server = await startServer(flags.model, ["--threads", flags.threads, "--max-queue", "16"]);
const client = new OpenAI({ baseURL: server.url, apiKey: "none", maxRetries: 0 });
const post = (body: string, signal?: AbortSignal) =>
  fetch(`${server.url}/chat/completions`, { method: "POST", body, signal });
const requestOf = (at: number) => ({ model: "any", max_tokens: TOKENS, ...cases[at]! });

/** Each says whether the server did right. */
const ACTS: Record<string, (random: Random, at: number) => Promise<boolean>> = {
  whole: async (_, at) =>
    (await client.chat.completions.create(requestOf(at))).choices[0]!.message.content === expected[at],
  async streamed(_, at) {
    let text = "";
    for await (const chunk of await client.chat.completions.create({ ...requestOf(at), stream: true })) {
      text += chunk.choices[0]!.delta.content ?? "";
    }
    return text === expected[at];
  },
  async leaves(random, at) {
    const messages = [
      { role: "user", content: `${random.below(1e9)} ${"boats and more boats ".repeat(random.below(60))}` },
    ];
    const body = JSON.stringify({ ...requestOf(at), messages, max_tokens: 500, stream: random.oneIn(2) });
    const signal = AbortSignal.timeout(random.below(4000));
    return post(body, signal)
      .then((response) => response.text())
      .then(
        () => true,
        () => signal.aborted,
      );
  },
  async "stops reading"(random, at) {
    const response = await post(JSON.stringify({ ...requestOf(at), stream: true }));
    await sleep(random.below(5000));
    await response.body?.cancel();
    return [200, 429].includes(response.status);
  },
  async "bad body"(random, at) {
    const good = requestOf(at);
    const [status, body] = random.pick<[number, string]>([
      [400, JSON.stringify(good).slice(0, -1 - random.below(40))],
      [400, JSON.stringify({ ...good, tools: [{}] })],
      [400, JSON.stringify({ ...good, max_tokens: 1e6 })],
      [400, JSON.stringify({ ...good, steerbeam: { guide: "a-file" } })],
      [413, " ".repeat(2 ** 20 + 1)],
    ]);
    const response = await post(body);
    return "error" in ((await response.json()) as object) && response.status === status;
  },
};

const counts = new Map<string, number>();
const count = (name: string) => counts.set(name, (counts.get(name) ?? 0) + 1);
const end = performance.now() + 60_000 * numberFlag("minutes", flags.minutes, 0);

async function act(random: Random): Promise<void> {
  while (performance.now() < end && server.process.exitCode === null) {
    const [name, run] = random.pick(Object.entries(ACTS));
    try {
      count((await run(random, random.below(cases.length))) ? name : "wrong");
    } catch (error) {
      count(error instanceof OpenAI.RateLimitError ? "429" : "wrong");
      if (!(error instanceof OpenAI.RateLimitError)) console.error(name, error);
      await sleep(1000);
    }
    await sleep(random.below(500));
  }
}

const megabytes: number[] = [];
const watch = setInterval(() => megabytes.push((residentBytes(server.process.pid!, "VmRSS") ?? 0) / 1e6), 1000);
await Promise.all(Array.from({ length: numberFlag("clients", flags.clients) }, (_, seed) => act(new Random(seed + 1))));
clearInterval(watch);

const quarters = [0, 1, 2, 3].map((at) =>
  median(megabytes.slice((at * megabytes.length) / 4, ((at + 1) * megabytes.length) / 4)),
);
console.log(
  markdownTable([{ wrong: 0, ...Object.fromEntries(counts), "MB by quarter": quarters.map(Math.round).join(", ") }]),
);
if (counts.has("wrong") || server.process.exitCode !== null || quarters[3]! > GROWTH * quarters[2]!)
  process.exitCode = 1;
