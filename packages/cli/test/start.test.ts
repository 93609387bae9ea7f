// Loading the decoder is most of a command's start, so those that do not need it must not.
import { pathToFileURL } from "node:url";
import { afterAll, expect, test } from "vitest";
import { fixtureModel, jsonLines, Workshop } from "./datasets/support.mjs";

const shop = new Workshop();
afterAll(() => shop.dispose());

shop.write("rows.jsonl", jsonLines([{ text: "the ferry left", reference: "the boat left" }]));
shop.write("register.mjs", 'import { register } from "node:module"; register("./hooks.mjs", import.meta.url);');
shop.write(
  "hooks.mjs",
  `export function resolve(name, context, next) {
    if (/^@steerbeam.decoding(?!.options$)/.test(name)) throw new Error("The decoder was loaded.");
    return next(name, context);
  }`,
);
const runWithoutDecoder = (args) =>
  shop.run(args, { env: { NODE_OPTIONS: `--import ${pathToFileURL(shop.path("register.mjs"))}` } });

test.each([
  ["--help", "Usage: steerbeam"],
  ["score --input rows.jsonl --metrics rouge --json", "rougeL"],
])("%s runs without the decoder", async (line, output) => {
  const { stdout, stderr } = await runWithoutDecoder(line.split(" "));
  expect(stdout, stderr).toContain(output);
});

test("generate cannot", async () => {
  const { stderr } = await runWithoutDecoder(["generate", "--model", fixtureModel("t5"), "the ferry left"]);
  expect(stderr).toContain("The decoder was loaded.");
});
