import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, it } from "vitest";

const CLI = fileURLToPath(new URL("../dist/index.js", import.meta.url));
const MODEL = fileURLToPath(new URL("../../decoding/test/fixtures/models/gpt2", import.meta.url));
const COMMIT = "c".repeat(40);

const home = mkdtempSync(join(tmpdir(), "steerbeam-doctor-"));
const download = join(home, "hub/models--tiny--gpt2");
const env = {
  ...process.env,
  HF_HUB_CACHE: join(home, "hub"),
  HF_HUB_OFFLINE: "1",
  HF_TOKEN: "made-up-token",
  STEERBEAM_CACHE: home,
  STEERBEAM_ISA: "portable",
};
const steerbeam = (...words) => spawnSync(process.execPath, [CLI, ...words], { env, encoding: "utf8" });
const bytesIn = (folder) => readdirSync(folder).reduce((sum, file) => sum + statSync(join(folder, file)).size, 0);

beforeAll(() => {
  cpSync(MODEL, join(download, "blobs"), { recursive: true });
  for (const folder of ["refs", `snapshots/${COMMIT}`]) mkdirSync(join(download, folder), { recursive: true });
  writeFileSync(join(download, "refs/main"), COMMIT);
  for (const file of readdirSync(MODEL)) symlinkSync(`../../blobs/${file}`, join(download, "snapshots", COMMIT, file));
  expect(steerbeam("generate", "--model", "tiny/gpt2", "--max-new-tokens", "2", "The").status).toBe(0);
});
afterAll(() => rmSync(home, { recursive: true }));

it("forecasts a model from its config alone", () => {
  const config = JSON.parse(readFileSync(join(MODEL, "config.json"), "utf8"));
  const folder = mkdtempSync(join(home, "config-"));
  const forecast = (changes, ...words) => {
    writeFileSync(join(folder, "config.json"), JSON.stringify({ ...config, ...changes }));
    return steerbeam("doctor", "--model", folder, ...words);
  };
  // GPT-2 has 124,439,808 parameters, and its table of 50,257 tokens is stored again as its output layer.
  const gpt2 = { vocab_size: 50257, n_positions: 1024, n_embd: 768, n_layer: 12, n_head: 12, n_inner: null };
  const { runs, task, precisions } = JSON.parse(forecast(gpt2, "--json").stdout);
  expect([runs, task]).toEqual([true, "generator"]);
  expect(precisions.fp32.weightBytes / (4 * (124_439_808 + 50257 * 768))).toBeCloseTo(1, 2);
  expect(precisions.int8.keyValueBytes).toEqual({ token: 12 * 2 * 768 * 2, sourceToken: 0 });
  expect(forecast({ model_type: "bert", architectures: ["BertModel"] }, "--json")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('"UNSUPPORTED_CONFIG"'),
  });
  expect(forecast({ model_type: "mamba" })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/not run.*mamba/),
  });
  expect(forecast({ n_layer: 1e9 }).stdout).toContain("number of layers");
});

it("reports the machine and the cached models, but not the token", () => {
  const { stdout, status } = steerbeam("doctor", "--json");
  const { cpu, onnxRuntime, cuda, hub, folders, models } = JSON.parse(stdout);
  expect(status).toBe(0);
  expect(cpu.kernels).toBe("portable");
  expect(onnxRuntime).toEqual({
    version: expect.stringMatching(/^1\.\d+\.\d+$/),
    folder: expect.stringMatching(/onnxruntime-node$/),
  });
  expect(cuda.usable).toBe(cuda.reason === undefined);
  expect(hub).toMatchObject({ hasToken: true, offline: true });
  expect(folders).toEqual({
    downloads: join(home, "hub"),
    graphs: join(home, "graphs"),
    digests: join(home, "digests"),
  });
  expect(stdout).not.toContain(env.HF_TOKEN);
  expect(models).toMatchObject([
    {
      name: "tiny/gpt2",
      download: { bytes: bytesIn(MODEL) + COMMIT.length },
      graphs: [{ precision: "int8", bytes: bytesIn(models[0].graphs[0].folder) }],
    },
  ]);
  expect(steerbeam("doctor").stdout).toMatch(/^Kernels +portable .*^tiny\/gpt2 +\d+ kB +int8 \d+ kB$/ms);
});

it("verifies downloads and graphs, and names the file in which one bit has changed", () => {
  const config = readFileSync(join(MODEL, "config.json"));
  const blob = join(download, "blobs", createHash("sha256").update(config).digest("hex"));
  writeFileSync(blob, config);
  const [{ folder }] = JSON.parse(steerbeam("doctor", "--json").stdout).models[0].graphs;
  // The blob, and every file of the graphs but their manifest.
  const intact = readdirSync(folder).length;
  expect(steerbeam("doctor", "--verify")).toMatchObject({ status: 0, stdout: `tiny/gpt2: ${intact} files intact\n` });
  for (const [path, part] of [
    [blob, "download"],
    [join(folder, "weights.bin"), "graphs"],
  ]) {
    const bytes = readFileSync(path);
    writeFileSync(
      path,
      bytes.map((byte, at) => (at === 99 ? byte ^ 1 : byte)),
    );
    const { status, stdout } = steerbeam("doctor", "--verify", "tiny/gpt2", "--json");
    expect(status).toBe(1);
    expect(JSON.parse(stdout).models).toEqual([
      { name: "tiny/gpt2", intact: intact - 1, damaged: { download: [], graphs: [], [part]: [path] } },
    ]);
    writeFileSync(path, bytes);
  }
  rmSync(blob);
});

it("says that the cache cannot be written when a graph is over the limit on a file's size", () => {
  const words = [process.execPath, CLI, "generate", "--model", MODEL, "--precision", "fp32", "--json", "The"];
  const { status, stderr } = spawnSync("sh", ["-c", 'ulimit -f 20; exec "$@"', "sh", ...words], {
    env,
    encoding: "utf8",
  });
  expect(status).toBe(1);
  expect(stderr).toMatch(/Cannot write to .*EFBIG.*ulimit -f.*STEERBEAM_CACHE/);
  expect(stderr).not.toMatch(/^\s+at /m);
});

it("removes a model's graphs, and its download only when asked", () => {
  expect(steerbeam("doctor", "--with-download").status).toBe(2);
  expect(steerbeam("doctor", "--remove", "tiny", "--with-download")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Nothing is cached for "tiny"'),
  });

  expect(steerbeam("doctor", "--remove", "tiny/gpt2").stdout).toContain("is kept");
  expect(readdirSync(join(home, "graphs"))).toEqual([]);
  expect(existsSync(download)).toBe(true);

  const { stdout } = steerbeam("doctor", "--remove", "tiny/gpt2", "--with-download", "--json");
  expect(JSON.parse(stdout)).toEqual({ name: "tiny/gpt2", freedBytes: bytesIn(MODEL) + COMMIT.length, keptBytes: 0 });
  expect(existsSync(download)).toBe(false);
});
