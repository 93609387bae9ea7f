// The staged package, which is what users install, and the copies of onnxruntime-node that it can be pointed at.
import { execFile, execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { PLATFORM } from "@steerbeam/core-native";
import { zipSync } from "fflate";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { findLibrary, librariesOf } from "../../decoding/src/runtime/onnxruntime.js";

const path = (relative: string) => fileURLToPath(new URL(`../../../${relative}`, import.meta.url));
const MODEL = path("packages/decoding/test/fixtures/models/t5");
const LIBRARIES = "bin/napi-v6/linux/x64";
const onLinux = test.runIf(process.platform === "linux" && process.arch === "x64");

const home = mkdtempSync(join(tmpdir(), "steerbeam-cuda-"));
afterAll(() => rmSync(home, { recursive: true }));

function node(words: string[], env = {}) {
  const all = { ...process.env, STEERBEAM_CACHE: join(home, "cache"), STEERBEAM_ONNXRUNTIME: "", ...env };
  return spawnSync(process.execPath, words, { env: all, encoding: "utf8" });
}
const steerbeam = (words: string[], env = {}) => node([path("dist/cli.js"), ...words], env);

/** A project that has a copy of the package. */
const project = join(home, "project");
const other = join(project, "node_modules/onnxruntime-node");
cpSync(path(`dist/core-native/${PLATFORM}/onnxruntime-node`), other, { recursive: true });

onLinux.each(["int8", "fp16", "fp32"])("in %s, STEERBEAM_ONNXRUNTIME names the only library loaded", (precision) => {
  const script = `
    import { readFileSync } from "node:fs";
    import { loadGenerator } from ${JSON.stringify(path("dist/index.js"))};
    const model = await loadGenerator(${JSON.stringify(MODEL)}, { precision: "${precision}", threads: 1 });
    await model.generate("The ferry", { maxNewTokens: 2 });
    console.log([...new Set(readFileSync("/proc/self/maps", "utf8").match(/\\/.*libonnxruntime.*/g))].join());`;
  const { stdout, stderr } = node(["--input-type=module", "--eval", script], { STEERBEAM_ONNXRUNTIME: other });
  expect({ stdout, stderr }).toEqual({ stdout: `${other}/${LIBRARIES}/libonnxruntime.so.1\n`, stderr: "" });
});

test.each(["int8", "fp32"])("in %s, a folder that is not the package is an error", (precision) => {
  const run = steerbeam(["generate", "--model", MODEL, "--precision", precision, "Hi"], {
    STEERBEAM_ONNXRUNTIME: home,
  });
  expect(run).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^error: STEERBEAM_ONNXRUNTIME is .*unset it/),
  });
});

test("the library is found under each system's name for it", () => {
  for (const [platform, arch, name] of [
    ["linux", "arm64", /libonnxruntime\.so\.1$/],
    ["darwin", "arm64", /libonnxruntime[.\d]*\.dylib$/],
    ["win32", "x64", /[/\\]onnxruntime\.dll$/],
  ] as const) {
    expect(findLibrary(librariesOf(path("node_modules/onnxruntime-node"), platform, arch))).toMatch(name);
  }
  expect(() => findLibrary(home)).toThrow(/no ONNX Runtime library/);
});

/** A provider that links to CUDA 77's runtime, which no machine has, and names cuDNN 66 as real ones do. */
function fakeProvider(): Buffer {
  const folder = mkdtempSync(join(home, "provider-"));
  const compile = (source: string, ...flags: string[]) =>
    execFileSync("c++", ["-shared", "-x", "c++", "-", "-x", "none", ...flags], { input: source, cwd: folder });
  compile("void launch() {}", "-Wl,-soname,libcudart.so.77", "-o", "cudart.so");
  compile(
    'void launch(); const char* use() { launch(); return "libcudnn.so.66"; }',
    "-fPIC",
    "cudart.so",
    "-o",
    "cuda.so",
  );
  return readFileSync(join(folder, "cuda.so"));
}

async function listen(server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** A feed that redirects to `archive`, and a proxy in front of it. Nothing leaves this machine. */
async function withFeed(name: string, archive: Uint8Array | undefined) {
  const asked: string[] = [];
  const feed = await listen(
    createServer(({ url }, response) => {
      asked.push(url);
      if (url === "/store") response.writeHead(archive ? 200 : 404).end(archive);
      else response.writeHead(302, { location: "/store" }).end();
    }),
  );
  const proxy = createServer().on("connect", ({ url }, socket) => {
    asked.push(`proxy to ${url === feed ? "the feed" : url}`);
    const onward = connect(Number(feed.split(":")[1]), "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    pipeline(socket, onward, socket, () => {});
  });
  const address = await listen(proxy);
  const env = {
    ...{ HTTP_PROXY: "", http_proxy: "", all_proxy: address, NO_PROXY: "", no_proxy: "" },
    ...{ STEERBEAM_NUGET_FEED: `http://${feed}/`, STEERBEAM_CACHE: join(home, name), STEERBEAM_ONNXRUNTIME: "" },
  };
  const install = () =>
    promisify(execFile)(process.execPath, [path("dist/cli.js"), "doctor", "--install-cuda", "--json"], {
      env: { ...process.env, ...env },
    });
  return { env, asked, install };
}

onLinux("--install-cuda goes through a proxy and a redirect, and doctor names what the provider lacks", async () => {
  const archive = zipSync({ "runtimes/linux-x64/native/libonnxruntime_providers_cuda.so": fakeProvider() });
  const { env, asked, install } = await withFeed("good", archive);
  const { onnxRuntime, cuda } = JSON.parse((await install()).stdout);
  const name = "microsoft.ml.onnxruntime.gpu.linux";
  expect(new Set(asked)).toEqual(
    new Set(["proxy to the feed", `/${name}/${onnxRuntime.version}/${name}.${onnxRuntime.version}.nupkg`, "/store"]),
  );
  expect(onnxRuntime.folder.startsWith(env.STEERBEAM_CACHE) && existsSync(onnxRuntime.folder)).toBe(true);
  expect(cuda.missing).toContain("libcudart.so.77");
  expect(cuda.libraries).toEqual([
    { name: "libcudart.so.77", required: true },
    { name: "libcudnn.so.66", required: false },
  ]);
  expect(steerbeam(["generate", "--model", MODEL, "Hi"], env).status).toBe(0);
  const run = steerbeam(["generate", "--model", MODEL, "--device", "cuda", "Hi"], env);
  expect(run).toMatchObject({ status: 1, stdout: "" });
  expect(run.stderr).toMatch(/^error: CUDA is not usable here: .*libcudart\.so\.77/s);
});

onLinux.each([
  ["fails", undefined, /status 404/],
  ["is no archive", Buffer.from("<html>Sign in</html>".repeat(9)), /central directory/],
  ["holds no provider", zipSync({ other: new Uint8Array(3) }), /no provider/],
])("a download that %s leaves nothing behind", async (name, archive, message) => {
  const { env, install } = await withFeed(name, archive);
  await expect(install()).rejects.toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(readdirSync(env.STEERBEAM_CACHE)).toEqual([]);
});
