import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { z } from "zod";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { openSafetensors } from "../../src/checkpoint/weights/safetensors.js";
import { checkBaseModel, identify } from "../../src/heads/base-model.js";
import { readHead, writeHead } from "../../src/heads/head-file.js";
import { modelFolder, useScratch } from "../runtime/support.js";

const scratch = useScratch();
const FORMAT = { kind: "guide", version: 2, settings: z.object({ label: z.string() }) };
const HEAD = {
  base: { name: "org/model", digest: "0" },
  settings: { label: "größe" },
  arrays: { weights: Float32Array.of(9, 1.5, -2).subarray(1), none: new Float32Array() },
};

async function written(format = FORMAT) {
  const path = join(scratch.folder(), "head");
  await writeHead(path, format, HEAD);
  return path;
}

const failure = (code: string, message = /./) => ({ code, message: expect.stringMatching(message) });

test("a head comes back as it was written, in a file that is plain safetensors", async () => {
  const path = await written();
  const head = await readHead(path, FORMAT);
  expect(head).toMatchObject(HEAD);
  expect(() => head.array("weights", 3)).toThrow(/should have 3 weights/);
  const file = await openSafetensors(path);
  expect([...(await file.read("weights").finally(() => file.close()))]).toEqual([1.5, -2]);
});

test("a file is replaced only when asked, also in a race, and nothing is left beside it", async () => {
  const folder = scratch.folder();
  const write = (label: string, options = {}) =>
    writeHead(join(folder, "head"), FORMAT, { ...HEAD, settings: { label } }, options);
  const outcomes = await Promise.allSettled([write("0"), write("1")]);
  const winner = outcomes.findIndex(({ status }) => status === "fulfilled");
  expect(outcomes[1 - winner]).toMatchObject({ reason: failure("OUTPUT_EXISTS") });
  expect((await readHead(join(folder, "head"), FORMAT)).settings.label).toBe(String(winner));
  await write("2", { overwrite: true });
  expect((await readHead(join(folder, "head"), FORMAT)).settings.label).toBe("2");
  expect(readdirSync(folder)).toEqual(["head"]);
  for (const path of [folder, join(folder, "missing/head"), join(folder, "head/head")]) {
    await expect(writeHead(path, FORMAT, HEAD, { overwrite: true })).rejects.toMatchObject(
      failure("OUTPUT_NOT_WRITABLE"),
    );
  }
});

test("another kind, version or sort of file is named for what it is", async () => {
  for (const [path, expected] of [
    [await written({ ...FORMAT, kind: "extractor" }), failure("WRONG_KIND_OF_FILE", /is an extractor, not a guide/)],
    [await written({ ...FORMAT, version: 3 }), failure("UNSUPPORTED_VERSION", /version 3.*version 2. Upgrade/)],
    [await written({ ...FORMAT, version: 1 }), failure("UNSUPPORTED_VERSION", /Train it again/)],
    [join(modelFolder("bert"), "model.safetensors"), failure("WRONG_KIND_OF_FILE", /is not a guide/)],
    [join(modelFolder("bert"), "config.json"), failure("WRONG_KIND_OF_FILE", /is not a guide/)],
  ]) {
    await expect(readHead(path, FORMAT)).rejects.toMatchObject(expected);
  }
});

test("a file that is cut anywhere, or has a changed weight, is damaged", async () => {
  const path = await written();
  const bytes = readFileSync(path);
  const cuts = Array.from(bytes, (_, length) => bytes.subarray(0, length));
  for (const spoilt of [...cuts, bytes.with(-1, 0)]) {
    writeFileSync(path, spoilt);
    await expect(readHead(path, FORMAT)).rejects.toMatchObject(failure("DAMAGED_FILE"));
  }
});

test("a file whose arrays have changed places is damaged", async () => {
  const path = join(scratch.folder(), "head");
  await writeHead(path, FORMAT, { ...HEAD, arrays: { left: Float32Array.of(1), rite: Float32Array.of(2) } });
  const text = readFileSync(path, "latin1");
  const swapped = text.replace(/left|rite/g, (name) => (name === "left" ? "rite" : "left"));
  for (const [spoilt, message] of [
    [swapped, /checksum/],
    [text.replace("[0,4]", "[4,8]"), /header is broken/],
  ]) {
    writeFileSync(path, spoilt, "latin1");
    await expect(readHead(path, FORMAT)).rejects.toMatchObject(failure("DAMAGED_FILE", message));
  }
});

test("a base model is known by its weights, wherever they lie and however they are sharded", async () => {
  const base = await identify(await resolveCheckpoint(modelFolder("llama")));
  const sharded = fileURLToPath(new URL("../fixtures/forms/sharded", import.meta.url));
  const copy = scratch.copyOf("llama");
  for (const folder of [copy, sharded])
    expect((await identify(await resolveCheckpoint(folder))).digest).toBe(base.digest);

  const bytes = readFileSync(join(copy, "model.safetensors"));
  writeFileSync(join(copy, "model.safetensors"), bytes.with(-4, bytes.at(-4) ^ 1));
  await expect(checkBaseModel("head", base, await resolveCheckpoint(copy))).rejects.toMatchObject(
    failure("BASE_MODEL_MISMATCH", /has other weights/),
  );
});
