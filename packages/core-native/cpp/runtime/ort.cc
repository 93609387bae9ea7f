#include "runtime/ort.h"

#include <cstring>
#include <mutex>
#include <stdexcept>

#include "runtime/ort_indices.h"

namespace steerbeam::ort {
namespace {

// The library and its environment stay for the life of the process: onnxruntime-node may be sharing them.
Api loaded_api;
OrtEnv* environment = nullptr;
// Guards loading, and the making of sessions, which registers our operators' domain in a table that ONNX keeps.
std::mutex setup;

}  // namespace

const Api& api() { return loaded_api; }

void load(const std::string& path) {
  const std::lock_guard lock(setup);
  if (environment) return;
  const auto base = reinterpret_cast<const ApiBase* (*)()>(os::load_function(path, "OrtGetApiBase"));
  const auto* table = base ? reinterpret_cast<const std::byte*>(base()->GetApi(kApiVersion)) : nullptr;
  if (!table) throw std::runtime_error(path + " is not ONNX Runtime 1.18 or later.");
#define STEERBEAM_FETCH(name, type) std::memcpy(&loaded_api.name, table + index::name * sizeof(void*), sizeof(void*));
  STEERBEAM_ORT_ENTRIES(STEERBEAM_FETCH)
#undef STEERBEAM_FETCH
  check(api().CreateEnv(kLogFatal, "steerbeam", &environment));
  check(api().DisableTelemetryEvents(environment));
}

void check(OrtStatus* status) {
  if (!status) return;
  const Owned<OrtStatus> owned(status, api().ReleaseStatus);
  const std::string message = api().GetErrorMessage(status);
  // No status code tells a lack of memory from other failures. These are the words of the arena, CUDA, cuBLAS and C++.
  for (const char* sign : {"Failed to allocate memory", "out of memory", "ALLOC_FAILED", "bad_alloc"}) {
    if (message.find(sign) != std::string::npos) throw std::bad_alloc();
  }
  throw std::runtime_error(message);
}

Owned<OrtSessionOptions> session_options(std::size_t threads, const std::string& profile_prefix) {
  auto options = create(api().ReleaseSessionOptions, api().CreateSessionOptions);
  check(api().SetIntraOpNumThreads(options.get(), static_cast<int>(threads)));
  // Patterns are remembered for each shape, and shapes here are ever new.
  check(api().DisableMemPattern(options.get()));
  check(api().SetSessionGraphOptimizationLevel(options.get(), kNoOptimisation));
  // A failure reaches the caller as an exception, and need not be printed too.
  check(api().SetSessionLogSeverityLevel(options.get(), kLogFatal));
  if (!profile_prefix.empty()) check(api().EnableProfiling(options.get(), os::native_path(profile_prefix).c_str()));
  return options;
}

Owned<OrtSession> create_session(std::span<const std::uint8_t> graph, const OrtSessionOptions* options) {
  const std::lock_guard lock(setup);
  return create(api().ReleaseSession, api().CreateSessionFromArray, environment, graph.data(), graph.size(), options);
}

Owned<OrtSession> create_session(const std::string& path, const OrtSessionOptions* options) {
  const std::lock_guard lock(setup);
  return create(api().ReleaseSession, api().CreateSession, environment, os::native_path(path).c_str(), options);
}

template <typename T>
Matrix<T> view(const OrtValue* value) {
  const auto info = create(api().ReleaseTensorTypeAndShapeInfo, api().GetTensorTypeAndShape, value);
  int type = 0;
  std::size_t axes = 0;
  check(api().GetTensorElementType(info.get(), &type));
  check(api().GetDimensionsCount(info.get(), &axes));
  if (type != (std::is_floating_point_v<T> ? kFloat : kInt32) || axes > 2) {
    throw std::invalid_argument("A tensor has the wrong type, or more than two axes.");
  }
  std::int64_t shape[] = {1, 1};
  void* data = nullptr;
  check(api().GetDimensions(info.get(), shape, axes));
  check(api().GetTensorMutableData(const_cast<OrtValue*>(value), &data));
  return {static_cast<T*>(data), static_cast<std::size_t>(shape[0]), static_cast<std::size_t>(shape[1])};
}
template Matrix<float> view(const OrtValue*);
template Matrix<const float> view(const OrtValue*);
template Matrix<const std::int32_t> view(const OrtValue*);

Session::Session(std::span<const std::uint8_t> graph, OrtCustomOpDomain* operators, const std::string& profile_prefix)
    : memory_(create(api().ReleaseMemoryInfo, api().CreateCpuMemoryInfo, kDeviceAllocator, kDefaultMemory)),
      session_(nullptr, api().ReleaseSession) {
  const auto options = session_options(1, profile_prefix);
  check(api().AddCustomOpDomain(options.get(), operators));
  session_ = create_session(graph, options.get());
}

std::vector<Owned<OrtValue>> Session::run(std::span<const Input> inputs, std::span<const char* const> outputs) {
  std::vector<Owned<OrtValue>> owned;
  std::vector<const OrtValue*> values;
  std::vector<const char*> names;
  for (const auto& [name, numbers] : inputs) {
    const std::int64_t length = std::ssize(numbers);
    owned.push_back(create(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue, memory_.get(),
                           const_cast<std::int32_t*>(numbers.data()), numbers.size_bytes(), &length, 1, kInt32));
    values.push_back(owned.back().get());
    names.push_back(name);
  }
  std::vector<OrtValue*> given(outputs.size());
  check(api().Run(session_.get(), nullptr, names.data(), values.data(), values.size(), outputs.data(), outputs.size(),
                  given.data()));
  std::vector<Owned<OrtValue>> results;
  for (OrtValue* value : given) results.emplace_back(value, api().ReleaseValue);
  return results;
}

}  // namespace steerbeam::ort
