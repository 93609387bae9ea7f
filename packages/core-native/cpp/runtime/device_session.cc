#include "runtime/device_session.h"

namespace steerbeam::ort {
namespace {

Owned<OrtSessionOptions> options_for(const Provider& provider, const std::string& name) {
  auto options = session_options(provider.cuda ? 1 : provider.threads,
                                 provider.profile_prefix.empty() ? "" : provider.profile_prefix + "-" + name);
  // A model has several sessions, and their threads would spin against each other.
  check(api().AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
  if (provider.cuda) {
    const auto cuda = create(api().ReleaseCUDAProviderOptions, api().CreateCUDAProviderOptions);
    // By default the provider multiplies fp32 in TF32, which has the precision of fp16.
    const char *key = "use_tf32", *value = "0";
    check(api().UpdateCUDAProviderOptions(cuda.get(), &key, &value, 1));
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

}  // namespace

void FreeDeviceMemory::operator()(std::byte* memory) const {
  auto* functions = reinterpret_cast<Allocator*>(allocator);
  functions->Free(functions, memory);
}

Binding::Binding(std::string name, void* data, std::size_t bytes, int type, const Shape& shape,
                 const OrtMemoryInfo* device)
    : name_(std::move(name)), host_bytes_(device ? 0 : bytes) {
  const auto host = create(api().ReleaseMemoryInfo, api().CreateCpuMemoryInfo, kDeviceAllocator, kDefaultMemory);
  wrapper_ = create(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue, device ? device : host.get(), data, bytes,
                    shape.data(), shape.size(), type);
  value_ = wrapper_.get();
}

void probe(const Provider& provider, std::span<const std::uint8_t> graph) {
  allocator_of(create_session(graph, options_for(provider, "probe").get()).get(), provider);
}

DeviceSession::DeviceSession(const Provider& provider, const std::string& folder, const std::string& name)
    : session_(create_session(folder + "/" + name + ".onnx", options_for(provider, name).get())),
      allocator_(allocator_of(session_.get(), provider)),
      input_names_(input_names_of(session_.get())) {}

Owned<OrtValue> DeviceSession::allocate(const Shape& shape, int type) const {
  return create(api().ReleaseValue, api().CreateTensorAsOrtValue, allocator_.get(), shape.data(), shape.size(), type);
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

const OrtMemoryInfo* DeviceSession::memory() const {
  const OrtMemoryInfo* info = nullptr;
  check(api().AllocatorGetInfo(allocator_.get(), &info));
  return info;
}

std::vector<Owned<OrtValue>> DeviceSession::run(const std::vector<Binding>& inputs, const std::vector<Binding>& outputs,
                                                Traffic& traffic, std::span<const char* const> fetched) {
  std::vector<const char*> input_names, output_names;
  std::vector<OrtValue*> input_values, output_values;
  for (const Binding& input : inputs) {
    if (!declares(input.name_)) continue;
    input_names.push_back(input.name_.c_str());
    input_values.push_back(input.value_);
    traffic.to_device += input.host_bytes_;
  }
  for (const Binding& output : outputs) {
    output_names.push_back(output.name_.c_str());
    output_values.push_back(output.value_);
    traffic.from_device += output.host_bytes_;
  }
  output_names.insert(output_names.end(), fetched.begin(), fetched.end());
  output_values.resize(output_names.size());
  // A run writes into the outputs that it is given, wherever they are, and ends when the device has finished.
  check(api().Run(session_.get(), nullptr, input_names.data(), input_values.data(), input_values.size(),
                  output_names.data(), output_names.size(), output_values.data()));
  std::vector<Owned<OrtValue>> results;
  for (OrtValue* value : std::span(output_values).last(fetched.size())) results.emplace_back(value, api().ReleaseValue);
  for (const auto& result : results) traffic.from_device += view<const float>(result.get()).values().size_bytes();
  return results;
}

}  // namespace steerbeam::ort
