// The part of ONNX Runtime's C API that the addon calls. The API is a table of functions that only ever grows, so an
// entry keeps its index. tools/check-ort-api.mjs compares everything here with the real header.
#pragma once

#include <cstddef>
#include <cstdint>

struct OrtAllocator;
struct OrtApi;
struct OrtCUDAProviderOptionsV2;
struct OrtCustomOpDomain;
struct OrtEnv;
struct OrtKernelContext;
struct OrtKernelInfo;
struct OrtMemoryInfo;
struct OrtRunOptions;
struct OrtSession;
struct OrtSessionOptions;
struct OrtStatus;
struct OrtTensorTypeAndShapeInfo;
struct OrtValue;

namespace steerbeam::ort {

constexpr std::uint32_t kApiVersion = 18;

// Values of the API's enumerations, which are all ints.
constexpr int kFloat = 1;
constexpr int kInt32 = 6;
constexpr int kInt64 = 7;
constexpr int kBool = 9;
constexpr int kFloat16 = 10;
constexpr int kFailure = 1;
constexpr int kLogFatal = 4;
constexpr int kNoOptimisation = 0;
constexpr int kDeviceAllocator = 0;
constexpr int kArenaAllocator = 1;
constexpr int kDefaultMemory = 0;
constexpr int kRequired = 0;
constexpr int kOptional = 1;

struct ApiBase {
  const OrtApi* (*GetApi)(std::uint32_t version);
  const char* (*GetVersionString)();
};

struct Allocator {
  std::uint32_t version;
  void* (*Alloc)(Allocator*, std::size_t);
  void (*Free)(Allocator*, void*);
  const OrtMemoryInfo* (*Info)(const Allocator*);
  void* (*Reserve)(Allocator*, std::size_t);
};

struct CustomOp {
  std::uint32_t version;
  void* (*CreateKernel)(const CustomOp*, const OrtApi*, const OrtKernelInfo*);
  const char* (*GetName)(const CustomOp*);
  const char* (*GetExecutionProviderType)(const CustomOp*);
  int (*GetInputType)(const CustomOp*, std::size_t);
  std::size_t (*GetInputTypeCount)(const CustomOp*);
  int (*GetOutputType)(const CustomOp*, std::size_t);
  std::size_t (*GetOutputTypeCount)(const CustomOp*);
  void (*KernelCompute)(void*, OrtKernelContext*);
  void (*KernelDestroy)(void*);
  int (*GetInputCharacteristic)(const CustomOp*, std::size_t);
  int (*GetOutputCharacteristic)(const CustomOp*, std::size_t);
  int (*GetInputMemoryType)(const CustomOp*, std::size_t);
  int (*GetVariadicInputMinArity)(const CustomOp*);
  int (*GetVariadicInputHomogeneity)(const CustomOp*);
  int (*GetVariadicOutputMinArity)(const CustomOp*);
  int (*GetVariadicOutputHomogeneity)(const CustomOp*);
  OrtStatus* (*CreateKernelV2)(const CustomOp*, const OrtApi*, const OrtKernelInfo*, void**);
  OrtStatus* (*KernelComputeV2)(void*, OrtKernelContext*);
};
// The version at which `CustomOp` ends where it does here.
constexpr std::uint32_t kCustomOpVersion = 16;

// ENTRY(index, name, type)
// clang-format off
#define STEERBEAM_ORT_ENTRIES(ENTRY) \
  ENTRY(0, CreateStatus, OrtStatus*(int, const char*)) \
  ENTRY(2, GetErrorMessage, const char*(const OrtStatus*)) \
  ENTRY(3, CreateEnv, OrtStatus*(int, const char*, OrtEnv**)) \
  ENTRY(6, DisableTelemetryEvents, OrtStatus*(const OrtEnv*)) \
  ENTRY(7, CreateSession, OrtStatus*(const OrtEnv*, const char*, const OrtSessionOptions*, OrtSession**)) \
  ENTRY(8, CreateSessionFromArray, OrtStatus*(const OrtEnv*, const void*, std::size_t, const OrtSessionOptions*, OrtSession**)) \
  ENTRY(9, Run, OrtStatus*(OrtSession*, const OrtRunOptions*, const char* const*, const OrtValue* const*, std::size_t, \
                           const char* const*, std::size_t, OrtValue**)) \
  ENTRY(10, CreateSessionOptions, OrtStatus*(OrtSessionOptions**)) \
  ENTRY(14, EnableProfiling, OrtStatus*(OrtSessionOptions*, const char*)) \
  ENTRY(17, DisableMemPattern, OrtStatus*(OrtSessionOptions*)) \
  ENTRY(22, SetSessionLogSeverityLevel, OrtStatus*(OrtSessionOptions*, int)) \
  ENTRY(23, SetSessionGraphOptimizationLevel, OrtStatus*(OrtSessionOptions*, int)) \
  ENTRY(24, SetIntraOpNumThreads, OrtStatus*(OrtSessionOptions*, int)) \
  ENTRY(26, CreateCustomOpDomain, OrtStatus*(const char*, OrtCustomOpDomain**)) \
  ENTRY(27, CustomOpDomain_Add, OrtStatus*(OrtCustomOpDomain*, const CustomOp*)) \
  ENTRY(28, AddCustomOpDomain, OrtStatus*(OrtSessionOptions*, OrtCustomOpDomain*)) \
  ENTRY(30, SessionGetInputCount, OrtStatus*(const OrtSession*, std::size_t*)) \
  ENTRY(36, SessionGetInputName, OrtStatus*(const OrtSession*, std::size_t, OrtAllocator*, char**)) \
  ENTRY(48, CreateTensorAsOrtValue, OrtStatus*(OrtAllocator*, const std::int64_t*, std::size_t, int, OrtValue**)) \
  ENTRY(49, CreateTensorWithDataAsOrtValue, OrtStatus*(const OrtMemoryInfo*, void*, std::size_t, const std::int64_t*, \
                                                       std::size_t, int, OrtValue**)) \
  ENTRY(51, GetTensorMutableData, OrtStatus*(OrtValue*, void**)) \
  ENTRY(60, GetTensorElementType, OrtStatus*(const OrtTensorTypeAndShapeInfo*, int*)) \
  ENTRY(61, GetDimensionsCount, OrtStatus*(const OrtTensorTypeAndShapeInfo*, std::size_t*)) \
  ENTRY(62, GetDimensions, OrtStatus*(const OrtTensorTypeAndShapeInfo*, std::int64_t*, std::size_t)) \
  ENTRY(65, GetTensorTypeAndShape, OrtStatus*(const OrtValue*, OrtTensorTypeAndShapeInfo**)) \
  ENTRY(68, CreateMemoryInfo, OrtStatus*(const char*, int, int, int, OrtMemoryInfo**)) \
  ENTRY(69, CreateCpuMemoryInfo, OrtStatus*(int, int, OrtMemoryInfo**)) \
  ENTRY(76, AllocatorFree, OrtStatus*(OrtAllocator*, void*)) \
  ENTRY(77, AllocatorGetInfo, OrtStatus*(const OrtAllocator*, const OrtMemoryInfo**)) \
  ENTRY(78, GetAllocatorWithDefaultOptions, OrtStatus*(OrtAllocator**)) \
  ENTRY(85, KernelInfoGetAttribute_float, OrtStatus*(const OrtKernelInfo*, const char*, float*)) \
  ENTRY(86, KernelInfoGetAttribute_int64, OrtStatus*(const OrtKernelInfo*, const char*, std::int64_t*)) \
  ENTRY(87, KernelInfoGetAttribute_string, OrtStatus*(const OrtKernelInfo*, const char*, char*, std::size_t*)) \
  ENTRY(90, KernelContext_GetInput, OrtStatus*(const OrtKernelContext*, std::size_t, const OrtValue**)) \
  ENTRY(91, KernelContext_GetOutput, OrtStatus*(OrtKernelContext*, std::size_t, const std::int64_t*, std::size_t, OrtValue**)) \
  ENTRY(93, ReleaseStatus, void(OrtStatus*)) \
  ENTRY(94, ReleaseMemoryInfo, void(OrtMemoryInfo*)) \
  ENTRY(95, ReleaseSession, void(OrtSession*)) \
  ENTRY(96, ReleaseValue, void(OrtValue*)) \
  ENTRY(99, ReleaseTensorTypeAndShapeInfo, void(OrtTensorTypeAndShapeInfo*)) \
  ENTRY(100, ReleaseSessionOptions, void(OrtSessionOptions*)) \
  ENTRY(101, ReleaseCustomOpDomain, void(OrtCustomOpDomain*)) \
  ENTRY(130, AddSessionConfigEntry, OrtStatus*(OrtSessionOptions*, const char*, const char*)) \
  ENTRY(131, CreateAllocator, OrtStatus*(const OrtSession*, const OrtMemoryInfo*, OrtAllocator**)) \
  ENTRY(132, ReleaseAllocator, void(OrtAllocator*)) \
  ENTRY(204, SessionOptionsAppendExecutionProvider_CUDA_V2, OrtStatus*(OrtSessionOptions*, const OrtCUDAProviderOptionsV2*)) \
  ENTRY(205, CreateCUDAProviderOptions, OrtStatus*(OrtCUDAProviderOptionsV2**)) \
  ENTRY(206, UpdateCUDAProviderOptions, OrtStatus*(OrtCUDAProviderOptionsV2*, const char* const*, const char* const*, std::size_t)) \
  ENTRY(208, ReleaseCUDAProviderOptions, void(OrtCUDAProviderOptionsV2*))
// clang-format on

template <typename Function>
using Pointer = Function*;

struct Api {
#define STEERBEAM_DECLARE(index, name, type) Pointer<type> name;
  STEERBEAM_ORT_ENTRIES(STEERBEAM_DECLARE)
#undef STEERBEAM_DECLARE
};

}  // namespace steerbeam::ort
