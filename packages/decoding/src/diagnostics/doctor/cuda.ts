// Copies onnxruntime-node into Steerbeam's cache, where loads look for it, and adds the CUDA provider from NuGet.
import { createWriteStream, existsSync } from "node:fs";
import { cp, mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { PLATFORM, SteerbeamError } from "@steerbeam/core-native";
import { proxySettings } from "../../checkpoint/proxy.js";
import { messageOf } from "../../checkpoint/system.js";
import { bundledPackage, cudaPackageFolder, cudaProviderOf, librariesOf } from "../../runtime/onnxruntime.js";

const NUGET = "https://api.nuget.org/v3-flatcontainer";
const PACKAGE = "microsoft.ml.onnxruntime.gpu.linux";
const PROVIDERS = /\/(libonnxruntime_providers_(?:cuda|shared)\.so)$/;

/** The package's own script does this too, but heeds no proxy and follows no redirect. */
async function download(url: string, path: string): Promise<void> {
  const { EnvHttpProxyAgent, fetch } = await import("undici");
  const response = await fetch(url, { dispatcher: new EnvHttpProxyAgent(proxySettings(url)) }).catch((error) => {
    throw error.cause ?? error;
  });
  if (!response.ok) throw new Error(`${new URL(url).origin} answered with status ${response.status}`);
  await pipeline(response.body!, createWriteStream(path));
}

/** From NuGet's package, or from the wheel of onnxruntime-gpu. */
export async function extractProviders(archive: string, folder: string): Promise<void> {
  const zip = await (await import("yauzl")).openPromise(archive);
  for await (const entry of zip.eachEntry()) {
    const name = entry.fileName.match(PROVIDERS)?.[1];
    if (name) await pipeline(await zip.openReadStreamPromise(entry), createWriteStream(join(folder, name)));
  }
}

/** Gives the package's folder, which appears whole or not at all. */
export async function installCudaProvider(): Promise<string> {
  if (PLATFORM !== "linux-x64")
    throw new SteerbeamError("DEVICE_UNAVAILABLE", "onnxruntime-node offers CUDA only for Linux on x64, with glibc.");
  const [{ folder, version }, target] = [bundledPackage(), cudaPackageFolder()];
  if (existsSync(cudaProviderOf(target))) return target;
  const feed = (process.env.STEERBEAM_NUGET_FEED || NUGET).replace(/\/+$/, "");
  const cache = join(target, "../../..");
  let unfinished: string | undefined;
  try {
    await mkdir(cache, { recursive: true });
    unfinished = await mkdtemp(join(cache, "onnxruntime-cuda.unfinished-"));
    const [archive, copy] = [join(unfinished, "provider.nupkg"), join(unfinished, "package")];
    await download(`${feed}/${PACKAGE}/${version}/${PACKAGE}.${version}.nupkg`, archive);
    await cp(librariesOf(folder), librariesOf(copy), { recursive: true });
    await cp(join(folder, "package.json"), join(copy, "package.json"));
    await extractProviders(archive, librariesOf(copy));
    if (!existsSync(cudaProviderOf(copy))) throw new Error("the download held no provider");
    await rm(target, { recursive: true, force: true });
    await mkdir(dirname(target), { recursive: true });
    await rename(copy, target);
    return target;
  } catch (cause) {
    throw new SteerbeamError(
      "INSTALL_FAILED",
      `The CUDA provider was not installed: ${messageOf(cause)}. Check the network, HTTPS_PROXY, and the room in ${cache}.`,
      { cause },
    );
  } finally {
    if (unfinished) await rm(unfinished, { recursive: true, force: true });
  }
}
