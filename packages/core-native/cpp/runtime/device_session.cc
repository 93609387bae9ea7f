#include "runtime/device_session.h"

#include <algorithm>

namespace steerbeam::ort {
namespace {

Owned<OrtSessionOptions> options_for(const Provider& provider, const std::string& name) {
  auto options = session_options(provider.cuda ? 1 : provider.threads,
                                 provider.profile_prefix.empty() ? "" : provider.profile_prefix + "-" + name);
  // A model has several sessions, and their threads would spin against each other.
  check(api().AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
  if (provider.cuda) {
    const auto cuda = create(api().ReleaseCUDAProviderOptions, api().CreateCUDAProviderOptions);
    check(api().SessionOptionsAppendExecutionProvider_CUDA_V2(options.get(), cuda.get()));
  }
  return options;
}

Owned<OrtAllocator> allocator_of(const OrtSession* session, const Provider& provider) {
  const auto memory = create(api().ReleaseMemoryInfo, api().CreateMemoryInfo, provider.cuda ? "Cuda" : "Cpu",
                             kArenaAllocator, 0, kDefaultMemory);
  return create(api().ReleaseAllocator, api().CreateAllocator, session, memory.get());
}

std::vector<std::string> input_names_of(const OrtSession* session) {
  OrtAllocator* allocator = nullptr;
  std::size_t count = 0;
  check(api().GetAllocatorWithDefaultOptions(&allocator));
  check(api().SessionGetInputCount(session, &count));
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) {
    char* name = nullptr;
    check(api().SessionGetInputName(session, i, allocator, &name));
    names.emplace_back(name);
    check(api().AllocatorFree(allocator, name));
  }
  return names;
}

}  // namespace

Binding::Binding(std::string name, void* data, std::size_t bytes, int type, const Shape& shape)
    : name_(std::move(name)), host_bytes_(bytes) {
  const auto memory = create(api().ReleaseMemoryInfo, api().CreateCpuMemoryInfo, kDeviceAllocator, kDefaultMemory);
  wrapper_ = create(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue, memory.get(), data, bytes, shape.data(),
                    shape.size(), type);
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

void DeviceSession::run(const std::vector<Binding>& inputs, const std::vector<Binding>& outputs, Traffic& traffic) {
  std::vector<const char*> input_names, output_names;
  std::vector<OrtValue*> input_values, output_values;
  for (const Binding& input : inputs) {
    if (std::ranges::find(input_names_, input.name_) == input_names_.end()) continue;
    input_names.push_back(input.name_.c_str());
    input_values.push_back(input.value_);
    traffic.to_device += input.host_bytes_;
  }
  for (const Binding& output : outputs) {
    output_names.push_back(output.name_.c_str());
    output_values.push_back(output.value_);
    traffic.from_device += output.host_bytes_;
  }
  // A run writes into the outputs that it is given, wherever they are, and ends when the device has finished.
  check(api().Run(session_.get(), nullptr, input_names.data(), input_values.data(), input_values.size(),
                  output_names.data(), output_names.size(), output_values.data()));
}

}  // namespace steerbeam::ort
