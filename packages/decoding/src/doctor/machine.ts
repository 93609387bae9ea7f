import { existsSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism, cpus, totalmem } from "node:os";
import { dirname, join } from "node:path";
import { defaultIsa, SteerbeamError, supportedIsas } from "@steerbeam/core-native";
import { resolveLoadOptions } from "../load-options.js";
import { ModelThread } from "../runtime/portable/thread.js";

export interface MachineReport {
  readonly system: { readonly platform: string; readonly node: string; readonly memoryBytes: number };
  readonly cpu: { readonly model: string; readonly instructionSets: readonly string[]; readonly kernels: string };
  readonly threads: { readonly available: number; readonly default: number };
  /** `problem` says why the library does not load. */
  readonly onnxRuntime: { readonly version: string; readonly problem?: string };
  /** `reason` is the runtime's own account, and `missing` what a look at the machine shows. */
  readonly cuda: { readonly usable: boolean; readonly reason?: string; readonly missing: readonly string[] };
}

const require = createRequire(import.meta.url);
const RUNTIME_MANIFEST = "onnxruntime-node/package.json";

/** What can be said without loading ONNX Runtime. */
export function describeMachine(): Omit<MachineReport, "cuda"> {
  const { platform, arch, versions } = process;
  return {
    system: { platform: `${platform}-${arch}`, node: versions.node, memoryBytes: totalmem() },
    cpu: { model: cpus()[0]?.model.trim() ?? "unknown", instructionSets: supportedIsas, kernels: defaultIsa },
    threads: { available: availableParallelism(), default: resolveLoadOptions("any").threads },
    onnxRuntime: { version: (require(RUNTIME_MANIFEST) as { version: string }).version },
  };
}

export async function examineMachine(): Promise<MachineReport> {
  const machine = describeMachine();
  const thread = new ModelThread();
  const [cpuProblem, cudaProblem] = [await problemWith(thread, "cpu"), await problemWith(thread, "cuda")];
  await thread.dispose();
  return {
    ...machine,
    onnxRuntime: { ...machine.onnxRuntime, problem: cpuProblem },
    cuda: cudaProblem
      ? { usable: false, reason: cudaProblem, missing: missingForCuda() }
      : { usable: true, missing: [] },
  };
}

/** The same trial that a load makes. */
async function problemWith(thread: ModelThread, device: "cpu" | "cuda"): Promise<string | undefined> {
  try {
    await thread.call("checkDevice", device);
    return undefined;
  } catch (error) {
    if (!(error instanceof SteerbeamError)) throw error;
    return error.message;
  }
}

function missingForCuda(): string[] {
  const { platform, arch } = process;
  if (platform !== "linux" || arch !== "x64")
    return ["Linux on x64, the only system where onnxruntime-node offers CUDA"];
  const libraries = join(dirname(require.resolve(RUNTIME_MANIFEST)), "bin/napi-v6", platform, arch);
  const hasProvider = existsSync(libraries) && readdirSync(libraries).some((file) => file.includes("providers_cuda"));
  // The second is the GPU's device under WSL.
  const hasDriver = existsSync("/dev/nvidiactl") || existsSync("/dev/dxg");
  return [
    ...(hasDriver ? [] : ["an NVIDIA GPU and its driver"]),
    ...(hasProvider ? [] : [`ONNX Runtime's CUDA provider, libonnxruntime_providers_cuda.so, in ${libraries}`]),
  ];
}
