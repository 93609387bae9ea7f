// The platforms that have a prebuilt addon, and the compiler for each.
import { existsSync } from "node:fs";
import { inRoot } from "../support/paths.ts";
import { runToStderr } from "../support/python.ts";

/** The oldest that a Linux binary loads on, which is also Node 20's. */
export const GLIBC = "2.28";
const GCC = "14.3";
const ZIG = "0.15.2";

export interface Target {
  /** As CMake names it. */
  readonly system: "Linux" | "Darwin" | "Windows";
  readonly cpu: "x86_64" | "aarch64";
  /** The system as zig names it. Without one, the compiler is GCC. */
  readonly zig?: string;
}

export const TARGETS = {
  "linux-x64": { system: "Linux", cpu: "x86_64" },
  "linux-arm64": { system: "Linux", cpu: "aarch64" },
  "linuxmusl-x64": { system: "Linux", cpu: "x86_64", zig: "linux-musl" },
  "linuxmusl-arm64": { system: "Linux", cpu: "aarch64", zig: "linux-musl" },
  "darwin-arm64": { system: "Darwin", cpu: "aarch64", zig: "macos.11.0" },
  "darwin-x64": { system: "Darwin", cpu: "x86_64", zig: "macos.11.0" },
  "win32-x64": { system: "Windows", cpu: "x86_64", zig: "windows-gnu" },
  "win32-arm64": { system: "Windows", cpu: "aarch64", zig: "windows-gnu" },
} as const satisfies Record<string, Target>;

export type Platform = keyof typeof TARGETS;
export const PLATFORMS = Object.keys(TARGETS) as Platform[];

/** A path among the builds and their tools, with the slashes that CMake wants. */
export const inBuilds = (path: string): string => inRoot(`build/platforms/${path}`).replaceAll("\\", "/");

export const addonOf = (platform: Platform): string => inBuilds(`${platform}/steerbeam.node`);

/** The folder of conda-forge's GCC, with binutils and the old glibc. It is fetched the first time. */
export function gccFolder(cpu: Target["cpu"]): string {
  const folder = inBuilds(`gcc-${cpu}`);
  const subdir = cpu === "x86_64" ? "linux-64" : "linux-aarch64";
  const packages = [`gxx_impl_${subdir}=${GCC}`, `sysroot_${subdir}=${GLIBC}`];
  if (!existsSync(`${folder}/bin`))
    runToStderr("micromamba", ["create", "-qy", "-p", folder, "-c", "conda-forge", ...packages]);
  return folder;
}

export const gnuTool = (cpu: Target["cpu"], name: string): string =>
  `${gccFolder(cpu)}/bin/${cpu}-conda-linux-gnu-${name}`;

/** zig, from its makers' package on PyPI. It is fetched the first time. */
export function zigProgram(): string {
  const [folder, windows] = [inBuilds(`zig-${ZIG}`), process.platform === "win32"];
  const program = `${folder}/ziglang/zig${windows ? ".exe" : ""}`;
  if (!existsSync(program))
    runToStderr(windows ? "python" : "python3", ["-m", "pip", "install", "-q", "-t", folder, `ziglang==${ZIG}`]);
  return program;
}
