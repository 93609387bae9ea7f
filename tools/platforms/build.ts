// Builds the addon for each platform named, or for all, as build/platforms/PLATFORM/steerbeam.node.
//
//   tsx tools/platforms/build.ts [--jobs N] [PLATFORM...]
//
// It needs cmake, ninja and pip, and for glibc a Linux host with micromamba.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { dirname } from "node:path";
import { parseArgs } from "node:util";
import { numberFlag, oneOf, withDefault } from "../support/flags.ts";
import { inRoot } from "../support/paths.ts";
import { runToStderr } from "../support/python.ts";
import { checkGlibc } from "./glibc.ts";
import { addonOf, gnuTool, inBuilds, PLATFORMS, type Platform, TARGETS, type Target, zigProgram } from "./targets.ts";

type Variables = Readonly<Record<string, string>>;

const require = createRequire(inRoot("packages/core-native/"));
const folderOf = (name: string) => dirname(require.resolve(`${name}/package.json`)).replaceAll("\\", "/");

/**
 * GCC, since the x86 loops are tuned for it, and since an exception from ONNX Runtime's CUDA provider must unwind
 * through the addon, which takes the system's libgcc. The C++ library is linked in and hidden.
 */
function withGcc({ cpu }: Target): Variables {
  const [compiler, specs] = [gnuTool(cpu, "g++"), inBuilds(`gcc-${cpu}.specs`)];
  // GCC's own rules for linking. Those of conda-forge would have the addon look for libraries in the compiler's folder.
  writeFileSync(specs, execFileSync(compiler, ["-dumpspecs"]));
  const linker = "--exclude-libs,ALL,--gc-sections,--as-needed,--strip-debug";
  return {
    CMAKE_CXX_COMPILER: compiler,
    CMAKE_CXX_FLAGS: "-ffunction-sections -fdata-sections",
    CMAKE_SHARED_LINKER_FLAGS: `-specs="${specs}" -static-libstdc++ -Wl,${linker}`,
  };
}

function withZig({ cpu, zig }: Target): Variables {
  // zig turns off each feature that the baseline lacks, and a function's own target does not turn this one on again.
  const wideVectors = cpu === "x86_64" ? "-Xclang -target-feature -Xclang +evex512" : "";
  return {
    CMAKE_CXX_COMPILER: `${zigProgram()};c++;--target=${cpu}-${zig}`,
    CMAKE_CXX_FLAGS: `-g0 ${wideVectors}`,
    CMAKE_SHARED_LINKER_FLAGS: "-s",
    CMAKE_DISABLE_PRECOMPILE_HEADERS: "ON",
    CMAKE_LINK_DEPENDS_USE_LINKER: "OFF",
    // CMake's trial programs would have zig build its C++ library once more, unoptimised.
    CMAKE_CXX_COMPILER_ID_FLAGS_ALWAYS: "-c",
    CMAKE_CXX_COMPILER_WORKS: "ON",
    CMAKE_CXX_ABI_COMPILED: "ON",
    CMAKE_HAVE_LIBC_PTHREAD: "ON",
    // CMake insists on these for macOS and Windows, and never runs them.
    CMAKE_INSTALL_NAME_TOOL: "unused",
    CMAKE_RC_COMPILER: "unused",
  };
}

function build(platform: Platform, jobs: number): void {
  const target: Target = TARGETS[platform];
  const headers = folderOf("node-api-headers");
  const variables = {
    CMAKE_BUILD_TYPE: "Release",
    CMAKE_SYSTEM_NAME: target.system,
    CMAKE_SYSTEM_PROCESSOR: target.cpu,
    CMAKE_JS_INC: `${headers}/include;${folderOf("node-addon-api")}`,
    CMAKE_JS_NODELIB_DEF: `${headers}/def/node_api.def`,
    ...(target.zig ? withZig(target) : withGcc(target)),
  };
  const definitions = Object.entries(variables).map(([name, value]) => `-D${name}=${value}`);
  const folders = ["-S", inRoot("packages/core-native"), "-B", inBuilds(platform)];
  runToStderr("cmake", ["-G", "Ninja", "--no-warn-unused-cli", ...folders, ...definitions]);
  runToStderr("cmake", ["--build", inBuilds(platform), "--parallel", String(jobs)]);
  if (!target.zig) checkGlibc(addonOf(platform));
  console.log(addonOf(platform));
}

const { values: flags, positionals } = parseArgs({
  options: { jobs: withDefault(availableParallelism()) },
  allowPositionals: true,
});
const platforms = positionals.length > 0 ? positionals.map((name) => oneOf(name, PLATFORMS)) : PLATFORMS;
for (const platform of platforms) build(platform, numberFlag("jobs", flags.jobs));
