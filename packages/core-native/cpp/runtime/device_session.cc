#include "runtime/device_session.h"

namespace steerbeam::ort {
namespace {

Owned<OrtSessionOptions> options_for(const Provider& provider, const std::string& name, void* stream = nullptr) {
  auto options = session_options(provider.cuda ? 1 : provider.threads,
                                 provider.profile_prefix.empty() ? "" : provider.profile_prefix + "-" + name);
  // A model has several sessions, and their threads would spin against each other.
  check(api().AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
  if (provider.cuda) {
    const auto cuda = create(api().ReleaseCUDAProviderOptions, api().CreateCUDAProviderOptions);
    // By default the provider multiplies fp32 in TF32, which has the precision of fp16.
    const char *key = "use_tf32", *value = "0";
    check(api().UpdateCUDAProviderOptions(cuda.get(), &key, &value, 1));
    if (stream) check(api().UpdateCUDAProviderOptionsWithValue(cuda.get(), "user_compute_stream", stream));
    // The arena grows by powers of two, which would waste up to as much again as the weights take.
    check(api().AddSessionConfigEntry(options.get(), "session.use_device_allocator_for_initializers", "1"));
    check(api().SessionOptionsAppendExecutionProvider_CUDA_V2(options.get(), cuda.get()));
  }
  return options;
}

Owned<OrtAllocator> allocator_of(const OrtSession* session, const Provider& provider) {
  const auto memory = create(api().ReleaseMemoryInfo, api().CreateMemoryInfo, provider.cuda ? "Cuda" : "Cpu",
                             kArenaAllocator, 0, kDefaultMemory);
  return create(api().ReleaseAllocator, api().CreateAllocator, session, memory.get());
}

std::unordered_set<std::string> input_names_of(const OrtSession* session) {
  OrtAllocator* allocator = nullptr;
  std::size_t count = 0;
  check(api().GetAllocatorWithDefaultOptions(&allocator));
  check(api().SessionGetInputCount(session, &count));
  std::unordered_set<std::string> names;
  for (std::size_t i = 0; i < count; ++i) {
    char* name = nullptr;
    check(api().SessionGetInputName(session, i, allocator, &name));
    names.emplace(name);
    check(api().AllocatorFree(allocator, name));
  }
  return names;
}

// ONNX Runtime's profiler times nodes as they are launched, which in a replay they are not.
std::optional<cuda::Stream> stream_for(const Provider& provider, DeviceSession::Runs runs) {
  if (!provider.cuda || runs == DeviceSession::Runs::kOnce || !provider.profile_prefix.empty()) return std::nullopt;
  return cuda::Stream();
}

Owned<OrtRunOptions> without_waiting() {
  auto options = create(api().ReleaseRunOptions, api().CreateRunOptions);
  check(api().AddRunConfigEntry(options.get(), "disable_synchronize_execution_providers", "1"));
  return options;
}

std::size_t bytes_crossing(const Bindings& tensors) {
  std::size_t bytes = 0;
  for (const Binding& tensor : tensors) bytes += tensor.place == Binding::Place::kHost ? tensor.bytes.size() : 0;
  return bytes;
}

}  // namespace

void probe(const Provider& provider, std::span<const std::uint8_t> graph) {
  allocator_of(create_session(graph, options_for(provider, "probe").get()).get(), provider);
}

DeviceSession::DeviceSession(const Provider& provider, const std::string& folder, const std::string& name, Runs runs)
    : stream_(stream_for(provider, runs)),
      session_(create_session(folder + "/" + name + ".onnx",
                              options_for(provider, name, stream_ ? stream_->handle() : nullptr).get())),
      allocator_(allocator_of(session_.get(), provider)),
      input_names_(input_names_of(session_.get())) {
  if (stream_) replays_.emplace(*stream_, reserve(Replays::kBlockBytes));
}

DeviceMemory DeviceSession::reserve(std::size_t bytes) const {
  auto* allocator = reinterpret_cast<Allocator*>(allocator_.get());
  void* memory = nullptr;
  try {
    memory = allocator->Reserve(allocator, bytes);
  } catch (const std::exception&) {
    // This entry has no status to return, and lets the provider's exception through.
  }
  if (!memory) throw std::bad_alloc();
  return {static_cast<std::byte*>(memory), {allocator_.get()}};
}

std::vector<Owned<OrtValue>> DeviceSession::run(Bindings inputs, const Bindings& outputs, Traffic& traffic,
                                                std::span<const char* const> fetched) {
  std::erase_if(inputs, [&](const Binding& input) { return !declares(input.name); });
  traffic.to_device += bytes_crossing(inputs);
  traffic.from_device += bytes_crossing(outputs);
  if (replays_ && fetched.empty() && Replays::fit(inputs, outputs)) {
    traffic.replays += replays_->run(std::move(inputs), outputs, [&](const Bindings& given, const Bindings& wanted) {
      execute(given, wanted, {}, without_waiting().get());
    });
    return {};
  }
  std::vector<Owned<OrtValue>> results = execute(inputs, outputs, fetched, nullptr);
  if (stream_) stream_->wait();
  for (const auto& result : results) traffic.from_device += view<const float>(result.get()).values().size_bytes();
  return results;
}

std::vector<Owned<OrtValue>> DeviceSession::execute(const Bindings& inputs, const Bindings& outputs,
                                                    std::span<const char* const> fetched,
                                                    const OrtRunOptions* options) {
  const auto host = create(api().ReleaseMemoryInfo, api().CreateCpuMemoryInfo, kDeviceAllocator, kDefaultMemory);
  const OrtMemoryInfo* device = nullptr;
  check(api().AllocatorGetInfo(allocator_.get(), &device));
  std::vector<Owned<OrtValue>> owned;
  std::vector<OrtValue*> values;
  std::vector<const char*> names;
  for (const Bindings* tensors : {&inputs, &outputs}) {
    for (const auto& [name, bytes, type, shape, place] : *tensors) {
      owned.push_back(create(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue,
                             place == Binding::Place::kDevice ? device : host.get(), bytes.data(), bytes.size(),
                             shape.data(), shape.size(), type));
      values.push_back(owned.back().get());
      names.push_back(name.c_str());
    }
  }
  names.insert(names.end(), fetched.begin(), fetched.end());
  values.resize(names.size());
  // A run writes into the outputs that it is given, wherever they are.
  const std::size_t given = inputs.size();
  check(api().Run(session_.get(), options, names.data(), values.data(), given, names.data() + given,
                  names.size() - given, values.data() + given));
  std::vector<Owned<OrtValue>> results;
  for (OrtValue* value : std::span(values).last(fetched.size())) results.emplace_back(value, api().ReleaseValue);
  return results;
}

}  // namespace steerbeam::ort
