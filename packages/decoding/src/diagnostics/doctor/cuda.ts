// Installs onnxruntime-node with its CUDA provider into Steerbeam's cache, where loads look for it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import { messageOf } from "../../checkpoint/system.js";
import { bundledPackage, cudaProject, hasCudaProvider, PACKAGE_NAME, packageIn } from "../../runtime/package.js";

export const offersCuda = (): boolean => process.platform === "linux" && process.arch === "x64";
export const CUDA_SYSTEM = "Linux on x64, the only system where onnxruntime-node offers CUDA";

/** What the program prints is progress, so it goes to stderr. */
async function run(what: string, program: string, words: readonly string[], env = process.env): Promise<void> {
  const [status] = await once(spawn(program, words, { env, stdio: ["ignore", 2, 2] }), "exit");
  if (status !== 0) throw new Error(`${what} failed`);
}

/** Gives the package's folder, which appears whole or not at all. The provider comes by the package's own script. */
export async function installCudaProvider(): Promise<string> {
  if (!offersCuda()) throw new SteerbeamError("DEVICE_UNAVAILABLE", `The CUDA provider needs ${CUDA_SYSTEM}.`);
  const project = cudaProject();
  if (hasCudaProvider(packageIn(project))) return packageIn(project);
  let unfinished: string | undefined;
  try {
    await mkdir(dirname(project), { recursive: true });
    unfinished = await mkdtemp(`${project}.unfinished-`);
    const wanted = `${PACKAGE_NAME}@${bundledPackage().version}`;
    const flags = ["--prefix", unfinished, "--no-global", "--ignore-scripts", "--no-audit", "--no-fund"];
    await run(`npm install ${wanted}`, "npm", ["install", ...flags, wanted]);
    const script = join(packageIn(unfinished), "script/install.js");
    await run("the download from NuGet", process.execPath, [script], {
      ...process.env,
      ONNXRUNTIME_NODE_INSTALL: "true",
    });
    if (!hasCudaProvider(packageIn(unfinished))) throw new Error("the download held no provider");
    await rm(project, { recursive: true, force: true });
    await rename(unfinished, project);
    return packageIn(project);
  } catch (cause) {
    throw new SteerbeamError(
      "INSTALL_FAILED",
      `The CUDA provider was not installed: ${messageOf(cause)}. It needs npm, the network, and room in ${dirname(project)}.`,
      { cause },
    );
  } finally {
    if (unfinished) await rm(unfinished, { recursive: true, force: true });
  }
}
