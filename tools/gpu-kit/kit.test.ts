import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { loadGenerator } from "@steerbeam/decoding";
import { afterAll, describe, expect, test, vi } from "vitest";
import { SHAPES, writeCheckpoint } from "./checkpoints.ts";
import { foldersOf } from "./libraries.ts";
import { writeKit } from "./parts.ts";

const home = mkdtempSync(join(tmpdir(), "steerbeam-kit-"));
afterAll(() => rmSync(home, { recursive: true }));

function write(path: string, content: string | Buffer = "") {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), content, { mode: 0o755 });
}

describe.runIf(process.platform === "linux" && process.arch === "x64")("run.sh", () => {
  const large = randomBytes(2500);
  write("files/large", large);
  const pack = (greeting: string) => {
    write("files/bin/node", `#!/bin/sh\nshift 2; echo ${greeting} "$@"`);
    return writeKit(
      join(home, "kit"),
      { large: ["-C", join(home, "files"), "large"], product: ["-C", join(home, "files"), "bin"] },
      1000,
    );
  };
  /** Runs it where only these parts have come. */
  function runWith(work: string, parts: string[], words = ["--device", "cpu"], change = (_folder: string) => {}) {
    const folder = mkdtempSync(join(home, "arrived "));
    for (const file of ["run.sh", "SHA256SUMS", ...parts]) cpSync(join(home, "kit", file), join(folder, file));
    change(folder);
    return spawnSync("sh", [join(folder, "run.sh"), ...words], {
      env: { ...process.env, KIT_WORK: join(home, work) },
      encoding: "utf8",
    });
  }

  test("takes the parts a few at a time, and a fix as one part", () => {
    const parts = pack("hello");
    expect(Math.max(...parts.map((part) => statSync(join(home, "kit", part)).size))).toBe(1000);
    expect(runWith("work", parts.slice(0, 2))).toMatchObject({
      status: 3,
      stderr: expect.stringContaining(`arrived: ${parts.slice(2).join(" ")}.`),
    });
    expect(runWith("work", parts.slice(2))).toMatchObject({ status: 0, stdout: "hello --device cpu\n" });
    expect(readFileSync(join(home, "work/tree/large"))).toEqual(large);
    utimesSync(join(home, "files/large"), 5, 5);
    expect(runWith("work", pack("mended").slice(-1))).toMatchObject({ status: 0, stdout: "mended --device cpu\n" });
  });

  test("names a damaged part", () => {
    const parts = pack("hello");
    const run = runWith("other", parts, undefined, (folder) => appendFileSync(join(folder, parts[1]), "x"));
    expect(run).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining(`${parts[1]} is damaged`) });
  });

  test.skipIf(existsSync("/dev/nvidiactl") || existsSync("/dev/dxg"))("stops at once where there is no GPU", () => {
    expect(runWith("none", pack("hello"), [])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/no NVIDIA GPU.*--device cpu/),
    });
    expect(existsSync(join(home, "none"))).toBe(false);
  });
});

test("libraries are taken from the first root that has them, never from stubs, and cuRAND need not be there", () => {
  const [cuda, cudnn] = ["venv/nvidia/cu13/lib", "venv/nvidia/cudnn/lib"];
  for (const path of [
    `${cuda}/libcudart.so.13`,
    `${cudnn}/libcudnn.so.9`,
    "opt/libcudart.so.13",
    "opt/stubs/libcuda.so.1",
  ])
    write(path);
  vi.stubEnv("TMPDIR", home);
  const names = ["libcudart.so.13", "libcudnn.so.9", "libcuda.so.1", "libcurand.so.10"];
  const folders = foldersOf(names, [join(home, "venv"), join(home, "opt")]);
  vi.unstubAllEnvs();
  expect(folders).toEqual([join(home, cuda), join(home, cudnn), expect.any(String)]);
  expect(realpathSync(join(folders[2], "libcurand.so.10"))).toBe(realpathSync(join(home, cuda, "libcudart.so.13")));
});

test("the full shapes have the published counts of parameters", () => {
  const counts = SHAPES.full.map(({ tensors }) =>
    Object.entries(tensors).reduce(
      (sum, [name, shape]) => sum + (name === "final_logits_bias" ? 0 : shape.reduce((a, b) => a * b)),
      0,
    ),
  );
  // Of facebook/bart-large-cnn and Llama 3.2 1B.
  expect(counts).toEqual([406_290_432, 1_235_814_400]);
});

test.each(SHAPES.tiny)("$name loads and writes", async (shape) => {
  vi.stubEnv("STEERBEAM_CACHE", join(home, "cache"));
  const model = await loadGenerator(writeCheckpoint(home, shape), { precision: "fp16", threads: 1 });
  vi.unstubAllEnvs();
  expect(await model.generate("The ferry", { minNewTokens: 5, maxNewTokens: 5 })).toMatchObject({ tokens: 5 });
  await model.dispose();
});
