import { existsSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { defaultIsa, nativeModel, PLATFORM, supportedIsas } from "@steerbeam/core-native";
import { messageOf } from "../../checkpoint/system.js";
import { type CudaLibrary, checkCuda, cudaLibraries, missingForCuda } from "../../runtime/backends/cuda/check.js";
import { resolveLoadOptions } from "../../runtime/load-options.js";
import { cudaProviderOf, findLibrary, runtimePackage } from "../../runtime/onnxruntime.js";

export interface MachineReport {
  readonly system: { readonly platform: string; readonly node: string; readonly memoryBytes: number };
  readonly cpu: { readonly model: string; readonly instructionSets: readonly string[]; readonly kernels: string };
  readonly threads: { readonly available: number; readonly default: number };
  /** `problem` says why the library does not load. Where there is none, the version is "none" and the folder empty. */
  readonly onnxRuntime: { readonly version: string; readonly folder: string; readonly problem?: string };
  /** `reason` is the runtime's own account, and `missing` what a look at the machine shows. */
  readonly cuda: {
    readonly usable: boolean;
    readonly reason?: string;
    readonly missing: readonly string[];
    readonly libraries: readonly CudaLibrary[];
  };
}

/** What can be said without loading ONNX Runtime. */
export function describeMachine(): Omit<MachineReport, "cuda"> {
  return {
    system: { platform: PLATFORM, node: process.versions.node, memoryBytes: totalmem() },
    cpu: { model: cpus()[0]?.model.trim() ?? "unknown", instructionSets: supportedIsas, kernels: defaultIsa },
    threads: { available: availableParallelism(), default: resolveLoadOptions("any").threads },
    onnxRuntime: runtimePackage(),
  };
}

export async function examineMachine(): Promise<MachineReport> {
  const machine = describeMachine();
  const problemWith = (trial: () => Promise<void>) => trial().then(() => undefined, messageOf);
  const problem = await problemWith(async () => nativeModel.loadLibrary(nativeModel.createModel(), findLibrary()));
  if (problem !== undefined) {
    const cuda = { usable: false, reason: problem, missing: ["ONNX Runtime"], libraries: [] };
    return { ...machine, onnxRuntime: { ...machine.onnxRuntime, problem }, cuda };
  }
  // The same trial that a load makes.
  const reason = await problemWith(checkCuda);
  const provider = cudaProviderOf(machine.onnxRuntime.folder);
  return {
    ...machine,
    cuda: {
      usable: reason === undefined,
      reason,
      missing: reason === undefined ? [] : await missingForCuda(),
      libraries: existsSync(provider) ? await cudaLibraries(provider) : [],
    },
  };
}
