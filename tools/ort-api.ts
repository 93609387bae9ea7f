// Writes the indices of the ONNX Runtime functions that the addon calls, from the real header, and checks the addon's
// other declarations against it by compiling assertions.
//
//   tsx tools/ort-api.ts [--write] [FOLDER of onnxruntime_c_api.h]
//
// Without --write, it fails if the indices differ from those on file. With no folder, micromamba fetches conda-forge's.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { inRoot } from "./support/paths.ts";
import { runToStderr } from "./support/python.ts";

const PACKAGE = "onnxruntime-cpp=1.24.2=*_cpu";
const CONSTANTS: Readonly<Record<string, string>> = {
  kFloat: "ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT",
  kInt32: "ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32",
  kInt64: "ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64",
  kBool: "ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL",
  kFloat16: "ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16",
  kFailure: "ORT_FAIL",
  kLogFatal: "ORT_LOGGING_LEVEL_FATAL",
  kNoOptimisation: "ORT_DISABLE_ALL",
  kDeviceAllocator: "OrtDeviceAllocator",
  kArenaAllocator: "OrtArenaAllocator",
  kDefaultMemory: "OrtMemTypeDefault",
  kRequired: "INPUT_OUTPUT_REQUIRED",
  kOptional: "INPUT_OUTPUT_OPTIONAL",
};

const [ours, indices] = ["ort_api.h", "ort_indices.h"].map((name) =>
  inRoot(`packages/core-native/cpp/runtime/${name}`),
) as [string, string];
const header = readFileSync(ours, "utf8");
const all = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => found!);
const members = (name: string) => all(header.match(new RegExp(`struct ${name} \\{[^}]*`))![0], /\(\*(\w+)\)/g);

const program = `
#include <onnxruntime_c_api.h>
#include <cstdio>
#include <type_traits>
#include "${ours}"
using namespace steerbeam;
using namespace steerbeam::ort;

// Their types, spelt as ours are: enumerations are ints, and nothing is noexcept.
template <typename T> struct Plain { using type = std::conditional_t<std::is_enum_v<T>, int, T>; };
template <typename T> using plain = typename Plain<T>::type;
template <> struct Plain<OrtCustomOp> { using type = CustomOp; };
template <> struct Plain<OrtAllocator> { using type = Allocator; };
template <typename T> struct Plain<const T> { using type = const plain<T>; };
template <typename T> struct Plain<T*> { using type = plain<T>*; };
template <typename R, typename... A, bool N> struct Plain<R(A...) noexcept(N)> { using type = plain<R>(plain<A>...); };

#define SAME(Theirs, name, type) static_assert(std::is_same_v<plain<decltype(Theirs::name)>, plain<type>>, #name);
#define MEMBER(Ours, name) SAME(Ort##Ours, name, decltype(Ours::name)) static_assert(offsetof(Ort##Ours, name) == offsetof(Ours, name), #name);
${["ApiBase", "Allocator", "CustomOp"].flatMap((type) => members(type).map((name) => `MEMBER(${type}, ${name})`)).join("\n")}
${all(header, /constexpr int (\w+)/g)
  .map((name) => `static_assert(${name} == ${CONSTANTS[name]});`)
  .join("\n")}

#define ENTRY(name, type) SAME(OrtApi, name, Pointer<type>) std::printf("constexpr std::size_t %s = %zu;\\n", #name, offsetof(OrtApi, name) / sizeof(void*));
int main() { STEERBEAM_ORT_ENTRIES(ENTRY) }
`;

function fetchHeaders(folder: string): string {
  runToStderr("micromamba", ["create", "-qy", "--no-deps", "-p", join(folder, "env"), "-c", "conda-forge", PACKAGE]);
  return join(folder, "env/include/onnxruntime/core/session");
}

const { values: flags, positionals } = parseArgs({ options: { write: { type: "boolean" } }, allowPositionals: true });
const scratch = mkdtempSync(join(tmpdir(), "steerbeam-ort-"));
try {
  const options = ["-std=c++20", "-Wno-ignored-attributes", "-isystem", positionals[0] ?? fetchHeaders(scratch)];
  options.push("-I", inRoot("packages/core-native/cpp"));
  execFileSync(process.env.CXX ?? "c++", [...options, "-o", join(scratch, "print"), "-x", "c++", "-"], {
    input: program,
  });
  const made = `// Where each function lies in ONNX Runtime's table. Written from its header by tools/ort-api.ts.
#pragma once

#include <cstddef>

namespace steerbeam::ort::index {

${execFileSync(join(scratch, "print"))}
}  // namespace steerbeam::ort::index
`;
  if (flags.write) writeFileSync(indices, made);
  if (readFileSync(indices, "utf8") !== made) throw new Error("ort_indices.h is out of date. Run this with --write.");
  console.log("The addon's declarations agree with ONNX Runtime's header.");
} finally {
  rmSync(scratch, { recursive: true });
}
