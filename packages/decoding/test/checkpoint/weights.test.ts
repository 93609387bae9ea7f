import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { editJson, failure, fixture, readAll, safetensors, scratch } from "./support.js";

function folderWith(content, file = "model.safetensors") {
  const folder = scratch();
  fs.writeFileSync(join(folder, "config.json"), "{}");
  fs.writeFileSync(join(folder, file), content);
  return folder;
}

const read = async (folder) => readAll(await resolveCheckpoint(folder));
const tensor = (dtype, shape, from, to) => ({ dtype, shape, data_offsets: [from, to] });
const oneTensor = (dtype, values) =>
  safetensors({ w: tensor(dtype, [values.length], 0, values.byteLength) }, Buffer.from(values.buffer));

describe("safetensors", () => {
  it.each([
    [
      "F16",
      Uint16Array.of(0x3c00, 0xc100, 0x7bff, 1, 0x8000, 0xfc00, 0x7e00),
      [1, -2.5, 65504, 2 ** -24, -0, -1 / 0, NaN],
    ],
    ["BF16", Uint16Array.of(0x3f80, 0xc020, 1, 0x7f80), [1, -2.5, 2 ** -133, 1 / 0]],
    ["F64", Float64Array.of(0.1, -3), [Math.fround(0.1), -3]],
  ])("widens %s", async (dtype, stored, values) => {
    expect([...(await read(folderWith(oneTensor(dtype, stored)))).w]).toEqual(values);
  });

  it.each(["F32", "BF16"])("reads a long %s tensor in parts", async (dtype) => {
    const values = new Float32Array(5_000_001).map((_, i) => i % 251);
    const stored =
      dtype === "F32" ? values : new Uint16Array(new Uint32Array(values.buffer).map((bits) => bits >>> 16));
    const { w } = await read(folderWith(oneTensor(dtype, stored)));
    expect(Buffer.from(w.buffer).equals(Buffer.from(values.buffer))).toBe(true);
  });

  it("reads a tensor that lies past 4 GB", async () => {
    const far = 2 ** 32 + 64;
    const header = safetensors({ big: tensor("F32", [far / 4], 0, far), w: tensor("F32", [2], far, far + 8) });
    const folder = folderWith(header);
    // The hole before it takes no space on disk.
    const file = fs.openSync(join(folder, "model.safetensors"), "r+");
    fs.writeSync(file, Float32Array.of(1.5, -7), 0, 8, header.length + far);
    fs.closeSync(file);
    const weights = await (await resolveCheckpoint(folder)).openWeights();
    expect([...(await weights.read("w"))]).toEqual([1.5, -7]);
    await weights.close();
  });

  const eight = Buffer.alloc(8);
  it.each([
    ["no bytes", "", /cut off/],
    ["a page of HTML", "<!DOCTYPE html><html>", /header claims/],
    ["a Git LFS pointer", "version https://git-lfs.github.com/spec/v1\n", /git lfs pull/],
    ["a header that is not JSON", safetensors("{oops"), /header.*JSON/],
    ["a negative size", safetensors({ w: tensor("F32", [-2], 0, 8) }, eight), /w\.shape/],
    ["a shape too large for its bytes", safetensors({ w: tensor("F32", [3], 0, 8) }, eight), /w offsets/],
    [
      "overlapping tensors",
      safetensors({ v: tensor("F32", [2], 0, 8), w: tensor("F32", [1], 4, 8) }, eight),
      /w offsets/,
    ],
    ["a hole", safetensors({ w: tensor("F32", [1], 4, 8) }, eight), /w offsets/],
    ["bytes left over", safetensors({ w: tensor("F32", [1], 0, 4) }, eight), /last 4 bytes/],
    ["missing data", safetensors({ w: tensor("F32", [4], 0, 16) }, eight), /cut off after/],
  ])("names a file with %s", async (_, content, message) => {
    const error = await read(folderWith(content)).catch((error) => error);
    expect(error).toMatchObject(failure("DAMAGED_FILE", message));
    expect(error.message).toContain("model.safetensors");
  });

  it("refuses quantised tensors", async () => {
    const reading = read(folderWith(oneTensor("I8", Int8Array.of(1))));
    await expect(reading).rejects.toMatchObject(failure("UNSUPPORTED_CHECKPOINT", /stored as I8/));
  });

  it("names a missing shard, and reads none from outside the folder", async () => {
    const folder = scratch("forms/sharded");
    const shard = fs.readdirSync(folder).findLast((file) => file.endsWith(".safetensors"));
    fs.rmSync(join(folder, shard));
    await expect(read(folder)).rejects.toMatchObject(failure("MISSING_FILE", shard));
    editJson(join(folder, "model.safetensors.index.json"), { weight_map: { w: "../other.safetensors" } });
    await expect(read(folder)).rejects.toMatchObject(failure("DAMAGED_FILE", /beside the index/));
  });
});

describe("a folder", () => {
  it("gets a new fingerprint when its weights or config change, and only then", async () => {
    const folder = folderWith(oneTensor("F32", Float32Array.of(1)));
    const path = join(folder, "model.safetensors");
    const fingerprint = async () => (await resolveCheckpoint(folder)).fingerprint;
    fs.utimesSync(path, 1, 1);
    const first = await fingerprint();
    fs.writeFileSync(join(folder, "notes.txt"), "");
    expect(await fingerprint()).toBe(first);

    // The size and the date are kept, as by `cp -p`. A file system's clock may take a few tries to move on.
    await expect
      .poll(() => {
        fs.writeFileSync(path, oneTensor("F32", Float32Array.of(2)));
        fs.utimesSync(path, 1, 1);
        return fingerprint();
      })
      .not.toBe(first);
    const second = await fingerprint();
    editJson(join(folder, "config.json"), { n_layer: 2 });
    expect(await fingerprint()).not.toBe(second);
  });

  it.each([
    ["is mistyped", () => join(scratch(), "modle"), failure("MODEL_NOT_FOUND", /no folder .*modle/)],
    ["is a file", () => fixture("models/t5/config.json"), failure("MODEL_NOT_FOUND", /is a file/)],
    ["is empty", () => scratch(), failure("MISSING_FILE", /no config\.json/)],
    ["has a bad config", () => folderWith("[1]", "config.json"), failure("DAMAGED_FILE", /config\.json/)],
    ["has no weights", () => folderWith("", "notes.txt"), failure("MISSING_FILE", /no model\.safetensors/)],
  ])("that %s is explained", async (_, folder, error) => {
    await expect(read(folder())).rejects.toMatchObject(error);
  });

  it("has no revisions", async () => {
    const resolving = resolveCheckpoint(fixture("models/t5"), { revision: "main" });
    await expect(resolving).rejects.toMatchObject(failure("CONFLICTING_OPTIONS", /is a folder/));
  });
});
