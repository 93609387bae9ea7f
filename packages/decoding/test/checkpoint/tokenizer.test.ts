import { appendFileSync, readdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { built, editJson, failure, fixture, readJson, runNode, scratch } from "./support.js";
import { checkTokenizer } from "./tokenizer-checks.js";

const load = async (folder) => (await resolveCheckpoint(folder)).loadTokenizer();
const tiny = (name) => load(fixture(`tokenizers/${name}`));

describe.each(readdirSync(fixture("tokenizers")))("%s", (name) => {
  checkTokenizer(() => tiny(name), readJson(fixture(`tokenizers/${name}/expected.json`)));
});

describe("chat", () => {
  it.each(["llama", "qwen2"])("keeps special spellings in %s's turns as text", async (name) => {
    const tokenizer = await tiny(name);
    const { specials } = readJson(fixture(`tokenizers/${name}/expected.json`));
    const user = `Say ${Object.keys(specials).join(" or ")} $& {{ x }}`;
    const specialsIn = ({ ids }) => [...ids].filter((id) => Object.values(specials).includes(id));
    const encoding = await tokenizer.encodeChat({ system: user, user });
    expect(specialsIn(encoding)).toEqual(specialsIn(await tokenizer.encodeChat({ system: "a", user: "b" })));
    expect(await tokenizer.decode([...encoding.ids])).toContain(`[SYSTEM] ${user}[USER] ${user}`);
  });

  it("cuts the user's turn, not the template's end", async () => {
    const tokenizer = await tiny("qwen2");
    const turns = { user: "The ferry left the harbour. ".repeat(20) };
    const whole = await tokenizer.encodeChat(turns);
    const { ids, dropped } = await tokenizer.encodeChat(turns, { maxTokens: 40 });
    expect([ids.length, dropped]).toEqual([40, whole.ids.length - 40]);
    expect(await tokenizer.decode([...ids])).toMatch(/^\[USER\] The ferry left.*Answer:$/);
    await expect(tokenizer.encodeChat(turns, { maxTokens: 3 })).rejects.toMatchObject(
      failure("INVALID_OPTION", /limit of 3/),
    );
  });

  it("explains a template that is missing or refuses", async () => {
    await expect((await tiny("t5")).encodeChat({ user: "a" })).rejects.toThrow(/no chat template/);
    const folder = scratch("tokenizers/llama");
    writeFileSync(join(folder, "chat_template.jinja"), "{{ raise_exception('No system role') }}");
    await expect((await load(folder)).encodeChat({ user: "a" })).rejects.toMatchObject(
      failure("CHAT_TEMPLATE_FAILED", /No system role/),
    );
  });
});

it("reports a length limit only where it is a real one", async () => {
  expect([(await tiny("t5")).maxLength, (await tiny("llama")).maxLength]).toEqual([512, undefined]);
});

it("marks what the vocabulary cannot spell as unknown", async () => {
  for (const tokenizer of [await tiny("t5"), await tiny("marian")]) {
    expect(await tokenizer.encodeTarget(" 東京")).toContain(tokenizer.unknownId);
  }
});

it("keeps an added token's id where ids have a gap", async () => {
  const folder = scratch("tokenizers/gpt2-merges");
  editJson(join(folder, "added_tokens.json"), { "<ship>": 400 });
  const tokenizer = await load(folder);
  expect([...(await tokenizer.encodeTarget("<ship>"))]).toEqual([400]);
  expect(await tokenizer.decode([399, 400, 401])).toBe("<ship>");
});

it.each([
  ["bart-merges", "merges.txt", rmSync, failure("MISSING_FILE", /no merges\.txt/)],
  ["llama", "tokenizer.json", rmSync, failure("MISSING_FILE", /no tokenizer\.json.*save_pretrained/)],
  ["t5", "tokenizer.json", (path) => truncateSync(path, 99), failure("DAMAGED_FILE", /tokenizer\.json/)],
  ["marian", "source.spm", (path) => truncateSync(path, 999), failure("DAMAGED_FILE", /source\.spm/)],
  ["bart-merges", "merges.txt", (path) => writeFileSync(path, "zz qq"), failure("DAMAGED_FILE", /zz/)],
])("names the fault in %s's %s", async (name, file, spoil, error) => {
  const folder = scratch(`tokenizers/${name}`);
  spoil(join(folder, file));
  await expect(load(folder)).rejects.toMatchObject(error);
});

it("passes over a tokenizer_class that is not a name", async () => {
  const folder = scratch("tokenizers/t5");
  editJson(join(folder, "tokenizer_config.json"), { tokenizer_class: undefined });
  editJson(join(folder, "config.json"), { tokenizer_class: { toString: 1 } });
  const { text, ids } = readJson(join(folder, "expected.json")).texts[0];
  expect([...(await (await load(folder)).encode(text)).ids]).toEqual(ids);
});

describe("a file that would end the process", () => {
  const bpe = { type: "BPE", vocab: { a: 0, b: 1, ab: 2 }, merges: ["a b"] };
  const map = (precompiled_charsmap) => ({ normalizer: { type: "Precompiled", precompiled_charsmap } });
  const beforeLowercase = (step) => ({ normalizer: { type: "Sequence", normalizers: [step, { type: "Lowercase" }] } });
  const strayNode = Buffer.alloc(4 + 1024 + 1);
  strayNode.writeUInt32LE(1024);
  strayNode.writeUInt32LE(256 << 10, 4);
  const template = { type: "TemplateProcessing", single: [{ Sequence: { id: "C", type_id: 0 } }], pair: [] };

  it.each([
    [map(null), /character map/],
    [map("BAAAAAAAAAA="), /character map/],
    [map(strayNode.toString("base64")), /character map/],
    [{ pre_tokenizer: { type: "FixedLength", length: 0 } }, /FixedLength/],
    [{ decoder: { type: "Strip", content: " ", start: 1, stop: 1 } }, /Strip/],
    [beforeLowercase({ type: "Prepend", prepend: "" }), /Prepend/],
    [beforeLowercase({ type: "Replace", pattern: { Regex: "x*" }, content: "é" }), /matches no text/],
    [{ normalizer: { type: "Squence", normalizers: [{ type: "Lowercase" }] } }, /"Squence" holds others/],
    [{ model: { ...bpe, continuing_subword_prefix: "###" } }, /merge "a b"/],
    [{ model: { ...bpe, vocab: { a: 0, b: 1 } } }, /merge "a b"/],
    [{ model: { ...bpe, vocab: { ...bpe.vocab, c: 1e9 } } }, /1000000000 is no token's id/],
    [{ added_tokens: [{ id: 2 ** 31, content: "c" }] }, /2147483648 is no token's id/],
    [{ post_processor: template }, /template/],
  ])("is refused: %#, %s", async (parts, message) => {
    const folder = scratch();
    writeFileSync(join(folder, "config.json"), "{}");
    writeFileSync(join(folder, "tokenizer.json"), JSON.stringify({ model: bpe, ...parts }));
    await expect(load(folder)).rejects.toMatchObject(failure("DAMAGED_FILE", message));
  });
});

it("names a fault that shows only when a phrase is first spelt", async () => {
  const folder = scratch("tokenizers/marian");
  // One more piece, whose score is NaN.
  appendFileSync(join(folder, "target.spm"), Buffer.from("0a080a0178150000c07f", "hex"));
  await expect((await load(folder)).encodeTarget("a")).rejects.toMatchObject(failure("DAMAGED_FILE", /tokenizer of/));
});

it("works in worker threads that are ended in mid-call and started again", async () => {
  const { text, ids } = readJson(fixture("tokenizers/t5/expected.json")).texts[2];
  const worker = `
    import { parentPort } from "node:worker_threads";
    import { resolveCheckpoint } from "${built("index")}";
    const tokenizer = await (await resolveCheckpoint(${JSON.stringify(fixture("tokenizers/t5"))})).loadTokenizer();
    parentPort.postMessage((await tokenizer.encode(${JSON.stringify(text)})).ids.join());
    for (;;) await tokenizer.encode("The ferry left. ".repeat(500));`;
  const { exit } = runNode(`
    import { once } from "node:events";
    import { Worker } from "node:worker_threads";
    async function run() {
      const worker = new Worker(new URL("data:text/javascript," + ${JSON.stringify(encodeURIComponent(worker))}));
      const [ids] = await once(worker, "message");
      if (ids !== "${ids}") throw new Error(ids);
      await worker.terminate();
    }
    for (let round = 0; round < 3; round++) await Promise.all([run(), run()]);`);
  expect(await exit).toBe(0);
});
