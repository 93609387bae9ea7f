// The part of ONNX Runtime's C API that the addon calls. The API is a table of functions that only ever grows, so an
// entry keeps its index. tools/ort-api.ts writes the indices to ort_indices.h, and compares everything here with the
// real header.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cpu/system.h"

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

// ENTRY(name, type)
// clang-format off
#define STEERBEAM_ORT_ENTRIES(ENTRY) \
  ENTRY(CreateStatus, OrtStatus*(int, const char*)) \
  ENTRY(GetErrorMessage, const char*(const OrtStatus*)) \
  ENTRY(CreateEnv, OrtStatus*(int, const char*, OrtEnv**)) \
  ENTRY(DisableTelemetryEvents, OrtStatus*(const OrtEnv*)) \
  ENTRY(CreateSession, OrtStatus*(const OrtEnv*, const os::PathChar*, const OrtSessionOptions*, OrtSession**)) \
  ENTRY(CreateSessionFromArray, OrtStatus*(const OrtEnv*, const void*, std::size_t, const OrtSessionOptions*, OrtSession**)) \
  ENTRY(Run, OrtStatus*(OrtSession*, const OrtRunOptions*, const char* const*, const OrtValue* const*, std::size_t, \
                           const char* const*, std::size_t, OrtValue**)) \
  ENTRY(CreateSessionOptions, OrtStatus*(OrtSessionOptions**)) \
  ENTRY(EnableProfiling, OrtStatus*(OrtSessionOptions*, const os::PathChar*)) \
  ENTRY(DisableMemPattern, OrtStatus*(OrtSessionOptions*)) \
  ENTRY(SetSessionLogSeverityLevel, OrtStatus*(OrtSessionOptions*, int)) \
  ENTRY(SetSessionGraphOptimizationLevel, OrtStatus*(OrtSessionOptions*, int)) \
  ENTRY(SetIntraOpNumThreads, OrtStatus*(OrtSessionOptions*, int)) \
  ENTRY(CreateCustomOpDomain, OrtStatus*(const char*, OrtCustomOpDomain**)) \
  ENTRY(CustomOpDomain_Add, OrtStatus*(OrtCustomOpDomain*, const CustomOp*)) \
  ENTRY(AddCustomOpDomain, OrtStatus*(OrtSessionOptions*, OrtCustomOpDomain*)) \
  ENTRY(SessionGetInputCount, OrtStatus*(const OrtSession*, std::size_t*)) \
  ENTRY(SessionGetInputName, OrtStatus*(const OrtSession*, std::size_t, OrtAllocator*, char**)) \
  ENTRY(CreateRunOptions, OrtStatus*(OrtRunOptions**)) \
  ENTRY(CreateTensorWithDataAsOrtValue, OrtStatus*(const OrtMemoryInfo*, void*, std::size_t, const std::int64_t*, \
                                                       std::size_t, int, OrtValue**)) \
  ENTRY(GetTensorMutableData, OrtStatus*(OrtValue*, void**)) \
  ENTRY(GetTensorElementType, OrtStatus*(const OrtTensorTypeAndShapeInfo*, int*)) \
  ENTRY(GetDimensionsCount, OrtStatus*(const OrtTensorTypeAndShapeInfo*, std::size_t*)) \
  ENTRY(GetDimensions, OrtStatus*(const OrtTensorTypeAndShapeInfo*, std::int64_t*, std::size_t)) \
  ENTRY(GetTensorTypeAndShape, OrtStatus*(const OrtValue*, OrtTensorTypeAndShapeInfo**)) \
  ENTRY(CreateMemoryInfo, OrtStatus*(const char*, int, int, int, OrtMemoryInfo**)) \
  ENTRY(CreateCpuMemoryInfo, OrtStatus*(int, int, OrtMemoryInfo**)) \
  ENTRY(AllocatorFree, OrtStatus*(OrtAllocator*, void*)) \
  ENTRY(AllocatorGetInfo, OrtStatus*(const OrtAllocator*, const OrtMemoryInfo**)) \
  ENTRY(GetAllocatorWithDefaultOptions, OrtStatus*(OrtAllocator**)) \
  ENTRY(KernelInfoGetAttribute_float, OrtStatus*(const OrtKernelInfo*, const char*, float*)) \
  ENTRY(KernelInfoGetAttribute_int64, OrtStatus*(const OrtKernelInfo*, const char*, std::int64_t*)) \
  ENTRY(KernelInfoGetAttribute_string, OrtStatus*(const OrtKernelInfo*, const char*, char*, std::size_t*)) \
  ENTRY(KernelContext_GetInput, OrtStatus*(const OrtKernelContext*, std::size_t, const OrtValue**)) \
  ENTRY(KernelContext_GetOutput, OrtStatus*(OrtKernelContext*, std::size_t, const std::int64_t*, std::size_t, OrtValue**)) \
  ENTRY(ReleaseStatus, void(OrtStatus*)) \
  ENTRY(ReleaseMemoryInfo, void(OrtMemoryInfo*)) \
  ENTRY(ReleaseSession, void(OrtSession*)) \
  ENTRY(ReleaseValue, void(OrtValue*)) \
  ENTRY(ReleaseRunOptions, void(OrtRunOptions*)) \
  ENTRY(ReleaseTensorTypeAndShapeInfo, void(OrtTensorTypeAndShapeInfo*)) \
  ENTRY(ReleaseSessionOptions, void(OrtSessionOptions*)) \
  ENTRY(ReleaseCustomOpDomain, void(OrtCustomOpDomain*)) \
  ENTRY(AddSessionConfigEntry, OrtStatus*(OrtSessionOptions*, const char*, const char*)) \
  ENTRY(CreateAllocator, OrtStatus*(const OrtSession*, const OrtMemoryInfo*, OrtAllocator**)) \
  ENTRY(ReleaseAllocator, void(OrtAllocator*)) \
  ENTRY(AddRunConfigEntry, OrtStatus*(OrtRunOptions*, const char*, const char*)) \
  ENTRY(SessionOptionsAppendExecutionProvider_CUDA_V2, OrtStatus*(OrtSessionOptions*, const OrtCUDAProviderOptionsV2*)) \
  ENTRY(CreateCUDAProviderOptions, OrtStatus*(OrtCUDAProviderOptionsV2**)) \
  ENTRY(UpdateCUDAProviderOptions, OrtStatus*(OrtCUDAProviderOptionsV2*, const char* const*, const char* const*, std::size_t)) \
  ENTRY(ReleaseCUDAProviderOptions, void(OrtCUDAProviderOptionsV2*)) \
  ENTRY(UpdateCUDAProviderOptionsWithValue, OrtStatus*(OrtCUDAProviderOptionsV2*, const char*, void*))
// clang-format on

template <typename Function>
using Pointer = Function*;

struct Api {
#define STEERBEAM_DECLARE(name, type) Pointer<type> name;
  STEERBEAM_ORT_ENTRIES(STEERBEAM_DECLARE)
#undef STEERBEAM_DECLARE
};

}  // namespace steerbeam::ort
