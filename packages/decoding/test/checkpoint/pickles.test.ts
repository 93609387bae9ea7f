import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { failure, fixture, readAll, readJson, scratch } from "./support.js";

const saved = (name) => readFileSync(fixture(`pickles/${name}.bin`));
const latin1 = (text) => Buffer.from(text, "latin1");

function folderWith(content, folder = scratch()) {
  writeFileSync(join(folder, "config.json"), "{}");
  writeFileSync(join(folder, "pytorch_model.bin"), content);
  return folder;
}

async function open(content) {
  const weights = await (await resolveCheckpoint(folderWith(content))).openWeights();
  onTestFinished(() => void weights.close());
  return weights;
}

function edited(name, before, after) {
  const text = saved(name).toString("latin1");
  expect(text).toContain(before);
  return latin1(text.replace(before, after));
}

it.each(["zip", "zip64", "legacy", "protocol-4"])("reads torch's values from the %s format", async (name) => {
  const weights = await open(saved(name));
  const entries = weights.names.map(async (name) => [
    name,
    { shape: weights.shape(name), values: [...(await weights.read(name))] },
  ]);
  expect(Object.fromEntries(await Promise.all(entries))).toEqual(readJson(fixture("pickles/expected.json")));
  expect(weights.tensors.get("tied")).toBe(weights.tensors.get("block"));
});

it("tolerates integer buffers until they are read", async () => {
  const weights = await open(saved("buffers"));
  expect([weights.shape("ids"), [...(await weights.read("w"))]]).toEqual([
    [1, 3],
    [1, 1],
  ]);
  await expect(weights.read("ids")).rejects.toMatchObject(failure("UNSUPPORTED_CHECKPOINT", /stored as I64/));
});

it.each([
  ["torch.nn.modules.linear.Linear", saved("module")],
  ["builtins.print", latin1("\x80\x02cbuiltins\nprint\n)R.")],
  ["builtins.print", latin1("\x80\x04\x8c\x08builtins\x8c\x05print\x93)R.")],
])("refuses a pickle that names %s (%#)", async (name, content) => {
  await expect(open(content)).rejects.toMatchObject(failure("PICKLE_ONLY", `names "${name}"`));
});

it.each([
  ["nested", /no dict from names to tensors/],
  ["deflated", /compressed/],
  ["big-endian", /not little-endian/],
])("refuses a %s file", async (name, message) => {
  await expect(open(saved(name))).rejects.toMatchObject(failure("UNSUPPORTED_CHECKPOINT", message));
});

it.each([
  ["no bytes", () => "", /cut off/],
  ["a Git LFS pointer", () => "version https://git-lfs.github.com/spec/v1\n", /git lfs pull/],
  ["a page of HTML", () => "<!DOCTYPE html><html>", /instruction 0x3c/],
  ["another program's pickle", () => latin1("\x80\x02]q\x00K\x01a."), /did not write it/],
  ["a cut-off zip", () => saved("zip").subarray(0, -1), /zip does not open/],
  // The top byte of zip64's offset to its directory, which 4 bytes and the zip's last record follow.
  [
    "a wild offset",
    () => saved("zip").map((byte, at, { length }) => (at === length - 27 ? 0x22 : byte)),
    /past its end/,
  ],
  ["cut-off values", () => saved("legacy").subarray(0, -1), /cut off/],
  ["a view past its storage's end", () => edited("zip", "QK\x0c", "QK\x0d"), /\[3, 4\] does not fit its storage/],
  ["a storage of another size", () => edited("zip", "K\x06t", "K\x07t"), /storage "0".*wrong size/],
  ["a vast tensor in a few bytes", () => saved("vast"), /does not fit its storage/],
])("names a file with %s", async (_, content, message) => {
  await expect(open(content())).rejects.toMatchObject(failure("DAMAGED_FILE", message));
});

it("prefers safetensors, even in shards", async () => {
  const read = async (folder) => readAll(await resolveCheckpoint(folder));
  expect(await read(folderWith(saved("zip"), scratch("forms/sharded")))).toEqual(await read(fixture("forms/sharded")));
});

it("gives a folder a new fingerprint for new weights, and not for a trainer's other pickles", async () => {
  const folder = folderWith(saved("zip"));
  const fingerprint = async () => (await resolveCheckpoint(folder)).fingerprint;
  const first = await fingerprint();
  writeFileSync(join(folder, "training_args.bin"), "");
  expect(await fingerprint()).toBe(first);
  folderWith(saved("legacy"), folder);
  expect(await fingerprint()).not.toBe(first);
});
