// Runs ONNX Runtime's real CUDA provider with no GPU, over a stand-in for NVIDIA's libraries that computes nothing.
// That shows where the provider puts each node, what it copies and what it allocates. It shows no result.
// Usage: npm run test:cuda-dry. It needs Linux on x64, binutils, g++ and pip.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cudaProviderOf } from "@steerbeam/decoding/internal";
import { projectWithProvider } from "../gpu-kit/provider.ts";
import { inRoot } from "../support/paths.ts";

const here = (name: string) => inRoot(`tools/cuda-dry-run/${name}`);
const output = (program: string, ...words: string[]) =>
  execFileSync(program, words, { encoding: "utf8", maxBuffer: 2 ** 28 });
const all = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => found!);

/** One library under each name that the provider asks for, with every function that it or the addon takes from them. */
function buildStandIn(provider: string, folder: string): void {
  const imported = new Set([
    ...all(output("nm", "-D", "--undefined-only", provider), /U (_*cu[a-zA-Z]\w+)/g),
    ...all(readFileSync(inRoot("packages/core-native/cpp/runtime/cuda_stream.cc"), "utf8"), /"(cu[A-Z]\w+)"/g),
  ]);
  const body = (name: string) => (/(Stream|Event|cublas|cublasLt)Create/.test(name) ? "make_handle(first)" : "0");
  const weak = [...imported].map((name) => `__attribute__((weak)) int ${name}(void** first) { return ${body(name)}; }`);
  writeFileSync(join(folder, "rest.cc"), `extern "C" { int make_handle(void**);\n${weak.join("\n")} }`);
  const library = join(folder, "stand_in.so");
  output("g++", "-shared", "-fPIC", "-o", library, here("stand_in.cc"), join(folder, "rest.cc"));
  for (const name of all(output("readelf", "-d", provider), /NEEDED.*\[(libcu.+)\]/g))
    symlinkSync(library, join(folder, name));
}

const runtime = join(await projectWithProvider(), "node_modules/onnxruntime-node");
const folder = mkdtempSync(join(tmpdir(), "steerbeam-dry-run-"));
try {
  buildStandIn(cudaProviderOf(runtime), folder);
  for (const script of ["placement.ts", "replays.ts", "memory.ts"]) {
    const { status, signal, stderr } = spawnSync(process.execPath, ["--import", "tsx", here(script)], {
      env: {
        ...process.env,
        ...{ LD_LIBRARY_PATH: folder, STAND_IN_LOG: join(folder, "log"), TMPDIR: folder },
        ...{ STEERBEAM_CACHE: folder, STEERBEAM_ONNXRUNTIME: runtime },
      },
      stdio: ["ignore", "inherit", "pipe"],
      encoding: "utf8",
    });
    process.stderr.write(stderr.replace(/^.*no version information.*\n/gm, "") + (signal ? `${signal}\n` : ""));
    if (status !== 0) process.exitCode = 1;
  }
} finally {
  rmSync(folder, { recursive: true });
}
