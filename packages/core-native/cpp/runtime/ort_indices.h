// Where each function lies in ONNX Runtime's table. Written from its header by tools/ort-api.ts.
#pragma once

#include <cstddef>

namespace steerbeam::ort::index {

constexpr std::size_t CreateStatus = 0;
constexpr std::size_t GetErrorMessage = 2;
constexpr std::size_t CreateEnv = 3;
constexpr std::size_t DisableTelemetryEvents = 6;
constexpr std::size_t CreateSession = 7;
constexpr std::size_t CreateSessionFromArray = 8;
constexpr std::size_t Run = 9;
constexpr std::size_t CreateSessionOptions = 10;
constexpr std::size_t EnableProfiling = 14;
constexpr std::size_t DisableMemPattern = 17;
constexpr std::size_t SetSessionLogSeverityLevel = 22;
constexpr std::size_t SetSessionGraphOptimizationLevel = 23;
constexpr std::size_t SetIntraOpNumThreads = 24;
constexpr std::size_t CreateCustomOpDomain = 26;
constexpr std::size_t CustomOpDomain_Add = 27;
constexpr std::size_t AddCustomOpDomain = 28;
constexpr std::size_t SessionGetInputCount = 30;
constexpr std::size_t SessionGetInputName = 36;
constexpr std::size_t CreateRunOptions = 39;
constexpr std::size_t CreateTensorWithDataAsOrtValue = 49;
constexpr std::size_t GetTensorMutableData = 51;
constexpr std::size_t GetTensorElementType = 60;
constexpr std::size_t GetDimensionsCount = 61;
constexpr std::size_t GetDimensions = 62;
constexpr std::size_t GetTensorTypeAndShape = 65;
constexpr std::size_t CreateMemoryInfo = 68;
constexpr std::size_t CreateCpuMemoryInfo = 69;
constexpr std::size_t AllocatorFree = 76;
constexpr std::size_t AllocatorGetInfo = 77;
constexpr std::size_t GetAllocatorWithDefaultOptions = 78;
constexpr std::size_t KernelInfoGetAttribute_float = 85;
constexpr std::size_t KernelInfoGetAttribute_int64 = 86;
constexpr std::size_t KernelInfoGetAttribute_string = 87;
constexpr std::size_t KernelContext_GetInput = 90;
constexpr std::size_t KernelContext_GetOutput = 91;
constexpr std::size_t ReleaseStatus = 93;
constexpr std::size_t ReleaseMemoryInfo = 94;
constexpr std::size_t ReleaseSession = 95;
constexpr std::size_t ReleaseValue = 96;
constexpr std::size_t ReleaseRunOptions = 97;
constexpr std::size_t ReleaseTensorTypeAndShapeInfo = 99;
constexpr std::size_t ReleaseSessionOptions = 100;
constexpr std::size_t ReleaseCustomOpDomain = 101;
constexpr std::size_t AddSessionConfigEntry = 130;
constexpr std::size_t CreateAllocator = 131;
constexpr std::size_t ReleaseAllocator = 132;
constexpr std::size_t AddRunConfigEntry = 165;
constexpr std::size_t SessionOptionsAppendExecutionProvider_CUDA_V2 = 204;
constexpr std::size_t CreateCUDAProviderOptions = 205;
constexpr std::size_t UpdateCUDAProviderOptions = 206;
constexpr std::size_t ReleaseCUDAProviderOptions = 208;
constexpr std::size_t UpdateCUDAProviderOptionsWithValue = 263;

}  // namespace steerbeam::ort::index
