import { afterAll, expect, test } from "vitest";
import { expected, reasonerIn } from "../../../decoding/test/generation/reasoner.mjs";
import { Workshop } from "../datasets/support.mjs";
import { startServer } from "./support.ts";

const shop = new Workshop();
afterAll(() => shop.dispose());

const folder = reasonerIn(shop.path("reasoner"));
// The later --model counts.
const { client } = await startServer(shop, "llama", ["--model", folder, "--precision", "fp32"]);
const { source, thinking } = expected;
const chat = (fields) =>
  client.chat.completions.create({
    model: "any",
    messages: [{ role: "user", content: source }],
    max_tokens: 40,
    ...fields,
  });

test("each choice has the thinking apart from its answer, and its tokens count once", async () => {
  const { choices, usage } = await chat({ n: 2, steerbeam: { choice: ["yes", "no"] } });
  expect(choices.map(({ message }) => message.content).sort()).toEqual(["no", "yes"]);
  expect(choices.map(({ message }) => message.reasoning_content)).toEqual([thinking.text, thinking.text]);
  expect(usage).toMatchObject({
    prompt_tokens: expected.promptTokens,
    completion_tokens: thinking.tokens + choices[0].steerbeam.tokens + choices[1].steerbeam.tokens,
    completion_tokens_details: { reasoning_tokens: thinking.tokens },
  });
});

test("two fields and a flag turn thinking off", async () => {
  const variables = { enable_thinking: false };
  const flags = ["--chat", "--chat-variables", JSON.stringify(variables), "--max-new-tokens", "40", "--json"];
  const { stdout } = await shop.run(["generate", source, "--model", folder, "--precision", "fp32", ...flags]);
  const row = JSON.parse(stdout);
  expect(row).not.toHaveProperty("thinking");
  for (const fields of [{ chat_template_kwargs: variables }, { reasoning_effort: "none" }]) {
    const { choices } = await chat(fields);
    expect(choices[0].message).toEqual({ role: "assistant", content: row.text, refusal: null });
  }
  await expect(chat({ chat_template_kwargs: { messages: [] } })).rejects.toMatchObject({ status: 400 });
});
