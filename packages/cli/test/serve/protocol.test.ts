// A real server, driven by OpenAI's own client and by the AI SDK.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { loadGenerator, loadGuide } from "@steerbeam/decoding";
import { generateText, Output, streamText } from "ai";
import OpenAI from "openai";
import { zodResponseFormat } from "openai/helpers/zod";
import { afterAll, expect, test } from "vitest";
import { z } from "zod";
import { fixtureModel, until, Workshop } from "../datasets/support.mjs";
import { send, startServer } from "./support.ts";

const shop = new Workshop();
afterAll(() => shop.dispose());

const { client, url, gauge } = await startServer(shop, "llama", ["--guide", fixtureModel("bert")]);
const own = await loadGenerator(fixtureModel("llama"), { threads: 1 });
const messages = [
  { role: "system", content: "be brief, and say when the ferry left" },
  { role: "user", content: "the rain" },
];
const chat = (fields, options) =>
  client.chat.completions.create({ model: "any", messages, max_tokens: 12, ...fields }, options);
const all = async (stream) => {
  const chunks = [];
  for await (const chunk of await stream) chunks.push(chunk);
  return chunks;
};

// The required fields and their types, from github.com/openai/openai-openapi.
const HEAD = { id: z.string(), created: z.int(), model: z.string() };
const USAGE = z.object({ prompt_tokens: z.int(), completion_tokens: z.int(), total_tokens: z.int() });
const REASON = z.enum(["stop", "length"]);
const TOKEN = z.object({ token: z.string(), logprob: z.number(), bytes: z.array(z.int()) });
const LOGPROBS = z
  .object({ content: z.array(TOKEN.extend({ top_logprobs: z.array(TOKEN) })), refusal: z.null() })
  .nullable();
const replyOf = (object, choice) =>
  z.object({ ...HEAD, object: z.literal(object), choices: z.array(z.object({ index: z.int(), ...choice })) });
const message = z.object({ role: z.literal("assistant"), content: z.string(), refusal: z.null() });
const CHAT = replyOf("chat.completion", { message, finish_reason: REASON, logprobs: LOGPROBS }).extend({
  usage: USAGE,
});
const CHUNK = replyOf("chat.completion.chunk", { delta: message.partial(), finish_reason: REASON.nullable() });
const COMPLETION = replyOf("text_completion", {
  text: z.string(),
  finish_reason: REASON,
  logprobs: z.object({}).nullable(),
});

test.each([
  [{}, {}],
  [{ temperature: 0, stop: "e" }, { stop: ["e"] }],
  [
    { temperature: 0.8, top_p: 0.9, seed: 5, n: 3 },
    { sample: true, temperature: 0.8, topP: 0.9, seed: 5, best: 3 },
  ],
  [{ logit_bias: { 9: 100 } }, { rules: [() => ({ biases: [[9, 100]] })] }],
  [{ steerbeam: { require: ["sea"], beams: 6 } }, { require: ["sea"], beams: 6 }],
  [{ steerbeam: { pattern: "[a-e]{5}", grounded: true } }, { pattern: "[a-e]{5}", grounded: true }],
  [{ steerbeam: { grounded: true, checker: "overlap" } }, { grounded: true, checker: "overlap" }],
])("%j gives what generate does, streamed or not, beside other requests", async (fields, options) => {
  const wanted = await own.generate(messages, { maxNewTokens: 12, ...options });
  const texts = [wanted, ...wanted.alternatives].map(({ text }) => text);
  const [reply, chunks] = await Promise.all([
    chat(fields),
    all(chat({ ...fields, stream: true, stream_options: { include_usage: true } })),
    chat({ messages: [{ role: "user", content: "another" }], temperature: 1 }),
  ]);
  expect(CHAT.parse(reply).choices.map((choice) => choice.message.content)).toEqual(texts);
  expect(reply.choices[0].steerbeam).toMatchObject({ logProb: wanted.logProb, constraints: wanted.constraints });
  expect(reply.choices[0].finish_reason).toBe(wanted.finish === "length" ? "length" : "stop");

  const deltas = chunks.flatMap((chunk) => CHUNK.parse(chunk).choices);
  const of = (index) => deltas.filter((each) => each.index === index);
  expect(
    texts.map((_, index) =>
      of(index)
        .map(({ delta }) => delta.content ?? "")
        .join(""),
    ),
  ).toEqual(texts);
  expect(of(0)[0].delta.role).toBe("assistant");
  expect(
    of(0)
      .map((each) => each.finish_reason)
      .filter(Boolean),
  ).toEqual([reply.choices[0].finish_reason]);
  expect(chunks.at(-1)).toMatchObject({ choices: [], usage: { total_tokens: reply.usage.total_tokens } });
});

test("a plan uses the server's guide", async () => {
  await using guide = await loadGuide(fixtureModel("bert"), { threads: 1 });
  const plan = guide.labels.slice(0, 1);
  const wanted = await own.generate(messages, { maxNewTokens: 12, structure: { plan, guide, keep: 2 } });
  for (const steerbeam of [{ structure: plan, keep: 2 }, { structure: { plan, keep: 2 } }]) {
    expect((await chat({ steerbeam })).choices[0].steerbeam.sentences).toEqual(wanted.sentences);
  }
});

test("log-probabilities, usage and the cached part of a prompt", async () => {
  await chat({});
  const { choices, usage } = CHAT.loose().parse(await chat({ logprobs: true, top_logprobs: 2 }));
  const { content } = choices[0].logprobs;
  expect(content.map(({ top_logprobs }) => top_logprobs.length)).toEqual(content.map(() => 2));
  expect(content.map(({ logprob }) => logprob)).toEqual(content.map(({ top_logprobs }) => top_logprobs[0].logprob));
  expect(usage.total_tokens).toBe(usage.prompt_tokens + usage.completion_tokens);
  expect((await chat({})).usage.prompt_tokens_details.cached_tokens).toBe(usage.prompt_tokens - 1);
});

test("penalties keep a token from coming again and again", async () => {
  const distinct = async (fields) => {
    const { choices } = await chat({ logit_bias: { 60: 4 }, logprobs: true, ...fields });
    return new Set(choices[0].logprobs.content.map(({ token }) => token)).size;
  };
  expect(await distinct({ frequency_penalty: 2, presence_penalty: 2 })).toBeGreaterThan(
    await distinct({ frequency_penalty: -2 }),
  );
});

test("completions take one prompt or several", async () => {
  const prompt = ["the rain", "a boat"];
  const texts = await Promise.all(prompt.map(async (each) => (await own.generate(each, { maxNewTokens: 5 })).text));
  const fields = { model: "any", prompt, max_tokens: 5, logprobs: 1 };
  const reply = await client.completions.create(fields);
  expect(COMPLETION.parse(reply).choices.map(({ text }) => text)).toEqual(texts);
  expect(Object.keys(reply.choices[0].logprobs)).toEqual(["tokens", "token_logprobs", "top_logprobs", "text_offset"]);
  const pieces = (await all(client.completions.create({ ...fields, stream: true }))).flatMap(({ choices }) => choices);
  expect(pieces.flatMap(({ index, text }) => (index === 1 ? text : [])).join("")).toBe(texts[1]);
});

const Answer = z.object({ ok: z.boolean(), n: z.int().min(1).max(3) });

test("structured output, through both clients", async () => {
  const response_format = zodResponseFormat(Answer, "answer");
  const { choices } = await client.chat.completions.parse({
    model: "any",
    messages: messages.slice(1),
    response_format,
  });
  const model = createOpenAICompatible({ name: "steerbeam", baseURL: url, supportsStructuredOutputs: true })("any");
  const { output } = await generateText({ model, prompt: "the rain", output: Output.object({ schema: Answer }) });
  expect(Answer.parse(output)).toEqual(choices[0].message.parsed);
  expect(JSON.parse((await chat({ response_format: { type: "json_object" } })).choices[0].message.content)).toBeTypeOf(
    "object",
  );
});

test("the AI SDK chats, streams, passes Steerbeam's options, and hears of errors and aborts", async () => {
  const model = createOpenAICompatible({ name: "own", baseURL: url, includeUsage: true })("any");
  const call = { model, system: messages[0].content, prompt: "the rain", maxOutputTokens: 12, maxRetries: 0 };
  const providerOptions = { own: { steerbeam: { require: ["sea"] } } };
  const { text, tokens } = await own.generate(messages, { maxNewTokens: 12, require: ["sea"] });
  expect(await generateText({ ...call, providerOptions })).toMatchObject({ text, usage: { outputTokens: tokens } });
  expect((await all(streamText({ ...call, providerOptions }).textStream)).join("")).toBe(text);
  await expect(generateText({ ...call, maxOutputTokens: 1e6 })).rejects.toMatchObject({ statusCode: 400 });
  await expect(generateText({ ...call, abortSignal: AbortSignal.abort() })).rejects.toMatchObject({
    name: "AbortError",
  });
});

test.each([
  [{ tools: [{ type: "function", function: { name: "f" } }] }, "tools"],
  [{ reasoning_effort: "high" }, "reasoning_effort"],
  [{ require: ["sea"] }, "require"],
  [
    { messages: [{ role: "user", content: [{ type: "image_url", image_url: { url: "data:," } }] }] },
    "messages[0].content",
  ],
  [{ messages: [{ role: "tool", content: "a" }] }, "messages[0].role"],
  [{ n: 17 }, "n"],
  [{ response_format: { type: "json_object", schema: {} } }, "schema"],
  [{ messages: [{ role: "user", content: "A. ".repeat(2000) }], steerbeam: { by: "sentence" } }, "steerbeam"],
  [{ max_tokens: 5000 }, "max_tokens"],
  [{ steerbeam: { beams: 64 } }, "steerbeam.beams"],
  [{ steerbeam: { maxNewTokens: 5000 } }, "steerbeam.maxNewTokens"],
  [{ steerbeam: { grounded: true } }, "steerbeam.grounded"],
  [{ steerbeam: { protect: ["(a+)+$"] } }, "steerbeam.protect"],
  ...["model", "guide", "checker", "glossary", "copy", "extract", "threads", "input", "explain", "constructor"].map(
    (name) => [{ steerbeam: { [name]: "a-file" } }, `steerbeam.${name}`],
  ),
])("%j is refused by name", async (fields, param) => {
  const error = await chat(fields).catch((caught) => caught);
  expect(error).toBeInstanceOf(OpenAI.BadRequestError);
  expect(error).toMatchObject({ param, type: "invalid_request_error", message: expect.stringContaining(param) });
});

test.each([false, true])("the library's refusals have a status of their own, with stream %s", async (stream) => {
  const long = [{ role: "user", content: "the rain ".repeat(500) }];
  await expect(chat({ stream, messages: long })).rejects.toMatchObject({
    status: 400,
    code: "context_length_exceeded",
  });
  await expect(chat({ stream, steerbeam: { schema: "a-file.json" } })).rejects.toMatchObject({ status: 400 });
  await expect(chat({ stream, steerbeam: { beams: { toString: 1 } } })).rejects.toMatchObject({ status: 400 });
  const response_format = { type: "json_schema", json_schema: { name: "a", schema: { $ref: "other.json" } } };
  await expect(chat({ stream, response_format })).rejects.toMatchObject({ status: 400, code: "UNSUPPORTED_SCHEMA" });
});

test("fields that ask for nothing are let through", async () => {
  const idle = { tools: [], tool_choice: "none", user: "u", stop: "", n: null, frequency_penalty: 0, store: false };
  expect((await chat(idle)).choices).toEqual((await chat({})).choices);
});

test("models, health, metrics and unknown routes", async () => {
  expect((await client.models.list()).data).toMatchObject([{ id: "llama", object: "model" }]);
  await expect(client.models.retrieve("other")).rejects.toMatchObject({ status: 404, code: "model_not_found" });
  expect((await send(new URL("/health", url))).status).toBe(200);
  expect((await send(`${url}/embeddings`, { body: {} })).json().error.code).toBe("unknown_url");
  await until(async () => (await gauge("requests_under_way")) === 0, "the searches");
  expect(await gauge('phase_seconds_total{phase="model"}')).toBeGreaterThan(0);
  expect(await gauge('requests_total{route="/v1/chat/completions",status="200"}')).toBeGreaterThan(0);
});

test("an encoder-decoder takes the last user message", async () => {
  const t5 = await startServer(shop, "t5");
  await using model = await loadGenerator(fixtureModel("t5"), { threads: 1 });
  const { choices } = await t5.client.chat.completions.create({ model: "any", messages, max_tokens: 6 });
  expect(choices[0].message.content).toBe((await model.generate("the rain", { maxNewTokens: 6 })).text);
});
