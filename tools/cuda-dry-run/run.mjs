// Runs ONNX Runtime's real CUDA provider with no GPU, over a stand-in for NVIDIA's libraries that computes nothing.
// That shows where the provider puts each node, that it takes our tensors, and what it copies. It shows no result.
// Usage: node tools/cuda-dry-run/run.mjs, after `steerbeam doctor --install-cuda`. Needs Linux, binutils and g++.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { hasCudaProvider, librariesOf, runtimePackage } from "../../packages/decoding/dist/runtime/onnxruntime.js";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const output = (program, ...words) => execFileSync(program, words, { encoding: "utf8", maxBuffer: 2 ** 28 });
const all = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);

/** One library under each name that the provider asks for, with every function that it imports from them. */
function buildStandIn(provider, folder) {
  const imported = all(output("nm", "-D", "--undefined-only", provider), /U (_*cu[a-zA-Z]\w+)/g);
  const body = (name) => (/(Stream|Event|cublas|cublasLt)Create/.test(name) ? "make_handle(first)" : "0");
  const weak = imported.map((name) => `__attribute__((weak)) int ${name}(void** first) { return ${body(name)}; }`);
  writeFileSync(join(folder, "rest.cc"), `extern "C" { int make_handle(void**);\n${weak.join("\n")} }`);
  const library = join(folder, "stand_in.so");
  output("g++", "-shared", "-fPIC", "-o", library, here("stand_in.cc"), join(folder, "rest.cc"));
  for (const name of all(output("readelf", "-d", provider), /NEEDED.*\[(libcu.+)\]/g)) {
    symlinkSync(library, join(folder, name));
  }
}

const { folder: runtime } = runtimePackage();
if (!hasCudaProvider(runtime)) {
  console.error('There is no CUDA provider. Run "steerbeam doctor --install-cuda".');
  process.exit(1);
}
const folder = mkdtempSync(join(tmpdir(), "steerbeam-dry-run-"));
try {
  buildStandIn(join(librariesOf(runtime), "libonnxruntime_providers_cuda.so"), folder);
  const { status, signal, stderr } = spawnSync(process.execPath, [here("models.mjs"), folder], {
    env: {
      ...process.env,
      LD_LIBRARY_PATH: folder,
      STAND_IN_LOG: join(folder, "copies"),
      STEERBEAM_CACHE: folder,
      STEERBEAM_ONNXRUNTIME: runtime,
    },
    stdio: ["ignore", "inherit", "pipe"],
    encoding: "utf8",
  });
  process.stderr.write(stderr.replace(/^.*no version information.*\n/gm, "") + (signal ? `${signal}\n` : ""));
  process.exitCode = status ?? 1;
} finally {
  rmSync(folder, { recursive: true });
}
