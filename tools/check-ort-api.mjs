// Compares the addon's own declarations of ONNX Runtime's C API with the real header, by compiling assertions.
// Usage: node tools/check-ort-api.mjs [folder of onnxruntime_c_api.h]. With no folder, micromamba fetches conda-forge's.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const PACKAGE = "onnxruntime-cpp=1.24.2=*_cpu";
const CONSTANTS = {
  kFloat: "ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT",
  kInt32: "ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32",
  kInt64: "ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64",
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

const ours = fileURLToPath(new URL("../packages/core-native/cpp/runtime/ort_api.h", import.meta.url));
const header = readFileSync(ours, "utf8");
const all = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const members = (name) => all(header.match(new RegExp(`struct ${name} \\{[^}]*`))[0], /\(\*(\w+)\)/g);

const assertions = `
#include <onnxruntime_c_api.h>
#include <type_traits>
#include "${ours}"
using namespace steerbeam::ort;

// Their types, spelt as ours are: enumerations are ints, and nothing is noexcept.
template <typename T> struct Plain { using type = std::conditional_t<std::is_enum_v<T>, int, T>; };
template <typename T> using plain = typename Plain<T>::type;
template <> struct Plain<OrtCustomOp> { using type = CustomOp; };
template <typename T> struct Plain<const T> { using type = const plain<T>; };
template <typename T> struct Plain<T*> { using type = plain<T>*; };
template <typename R, typename... A, bool N> struct Plain<R(A...) noexcept(N)> { using type = plain<R>(plain<A>...); };

#define SAME(Theirs, name, offset, type) \\
  static_assert(offsetof(Theirs, name) == (offset), #name " has the wrong offset"); \\
  static_assert(std::is_same_v<plain<decltype(Theirs::name)>, type>, #name " has the wrong type");
#define ENTRY(index, name, type) SAME(OrtApi, name, index * sizeof(void*), Pointer<type>)
#define MEMBER(Ours, name) SAME(Ort##Ours, name, offsetof(Ours, name), decltype(Ours::name))

STEERBEAM_ORT_ENTRIES(ENTRY)
${["ApiBase", "CustomOp"].flatMap((type) => members(type).map((name) => `MEMBER(${type}, ${name})`)).join("\n")}
${all(header, /constexpr int (\w+)/g)
  .map((name) => `static_assert(${name} == ${CONSTANTS[name]});`)
  .join("\n")}
`;

function fetchHeaders(folder) {
  const prefix = join(folder, "env");
  execFileSync("micromamba", ["create", "-qy", "--no-deps", "-p", prefix, "-c", "conda-forge", PACKAGE], {
    stdio: "inherit",
  });
  return join(prefix, "include/onnxruntime/core/session");
}

const scratch = mkdtempSync(join(tmpdir(), "steerbeam-ort-"));
try {
  const include = process.argv[2] ?? fetchHeaders(scratch);
  const flags = ["-std=c++20", "-fsyntax-only", "-Wno-ignored-attributes", "-isystem", include, "-x", "c++", "-"];
  const { status } = spawnSync(process.env.CXX ?? "c++", flags, {
    input: assertions,
    stdio: ["pipe", "inherit", "inherit"],
  });
  if (status === 0) console.log("The addon's declarations agree with ONNX Runtime's header.");
  else process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true });
}
