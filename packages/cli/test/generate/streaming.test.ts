// --stream, --stop and conversations, as a user runs them.
import { afterAll, expect, test } from "vitest";
import { fixtureModel, jsonLines, Workshop } from "../datasets/support.mjs";

const shop = new Workshop();
afterAll(() => shop.dispose());

const generate = (...flags) =>
  shop.run(["generate", "--model", fixtureModel("llama"), "--threads", "1", "--max-new-tokens", "12", ...flags]);

test("--stream prints the same text, and --stop ends it", async () => {
  const [plain, streamed] = await Promise.all([
    generate("rain", "--pattern", "[a-e]{9}"),
    generate("rain", "--pattern", "[a-e]{9}", "--stream"),
  ]);
  expect([streamed.stdout, streamed.status]).toEqual([plain.stdout, 0]);
  const stopped = await generate("rain", "--prefix", "the sea fell", "--stop", "zz", "--stop", "a f", "--stream");
  expect(stopped.stdout).toMatch(/^ ?the se\n$/);
  expect((await generate("rain", "--stream", "--json")).stderr).toContain("--stream prints one plain text");
});

test("--map messages reads a list, or one that a cell prints", async () => {
  const turns = [
    { role: "system", content: "be brief" },
    { role: "user", content: "the rain" },
  ];
  const printed = JSON.stringify(turns).replaceAll('"', "'");
  shop.write("chats.jsonl", jsonLines([{ turns }, { turns: printed }, { turns: "hello" }]));
  const { stdout } = await generate("--input", "chats.jsonl", "--map", "messages=turns", "--json");
  const [listed, parsed, wrong] = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const { logProb } = JSON.parse((await generate("the rain", "--system", "be brief", "--json")).stdout);
  expect([listed, parsed]).toMatchObject([{ logProb, turns }, { logProb }]);
  expect(wrong.error.message).toContain("must be a list of messages");
});
