import { existsSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { defaultIsa, SteerbeamError, supportedIsas } from "@steerbeam/core-native";
import { resolveLoadOptions } from "../../runtime/load-options.js";
import { checkDevice } from "../../runtime/addon/library.js";
import { hasCudaProvider, missingCudaLibraries, runtimePackage } from "../../runtime/package.js";
import { ModelThread } from "../../runtime/portable/thread.js";
import { CUDA_SYSTEM, offersCuda } from "./cuda.js";

export interface MachineReport {
  readonly system: { readonly platform: string; readonly node: string; readonly memoryBytes: number };
  readonly cpu: { readonly model: string; readonly instructionSets: readonly string[]; readonly kernels: string };
  readonly threads: { readonly available: number; readonly default: number };
  /** `problem` says why the library does not load. */
  readonly onnxRuntime: { readonly version: string; readonly folder: string; readonly problem?: string };
  /** `reason` is the runtime's own account, and `missing` what a look at the machine shows. */
  readonly cuda: { readonly usable: boolean; readonly reason?: string; readonly missing: readonly string[] };
}

/** What can be said without loading ONNX Runtime. */
export function describeMachine(): Omit<MachineReport, "cuda"> {
  const { platform, arch, versions } = process;
  return {
    system: { platform: `${platform}-${arch}`, node: versions.node, memoryBytes: totalmem() },
    cpu: { model: cpus()[0]?.model.trim() ?? "unknown", instructionSets: supportedIsas, kernels: defaultIsa },
    threads: { available: availableParallelism(), default: resolveLoadOptions("any").threads },
    onnxRuntime: runtimePackage(),
  };
}

export async function examineMachine(): Promise<MachineReport> {
  const machine = describeMachine();
  const thread = new ModelThread();
  const cpuProblem = await problemWith(thread.call("chooseWeightBytes"));
  await thread.dispose();
  // The same trial that a load makes.
  const cudaProblem = await problemWith(checkDevice("cuda"));
  return {
    ...machine,
    onnxRuntime: { ...machine.onnxRuntime, problem: cpuProblem },
    cuda: cudaProblem
      ? { usable: false, reason: cudaProblem, missing: await missingForCuda() }
      : { usable: true, missing: [] },
  };
}

async function problemWith(trial: Promise<unknown>): Promise<string | undefined> {
  try {
    await trial;
    return undefined;
  } catch (error) {
    if (!(error instanceof SteerbeamError)) throw error;
    return error.message;
  }
}

async function missingForCuda(): Promise<string[]> {
  if (!offersCuda()) return [CUDA_SYSTEM];
  // The second is the GPU's device under WSL.
  const hasDriver = existsSync("/dev/nvidiactl") || existsSync("/dev/dxg");
  const { folder } = runtimePackage();
  return [
    ...(hasDriver ? [] : ["an NVIDIA GPU and its driver"]),
    ...(hasCudaProvider(folder)
      ? await missingCudaLibraries(folder)
      : ["ONNX Runtime's CUDA provider (steerbeam doctor --install-cuda)"]),
  ];
}
