// Graphs of stock operators on one of ONNX Runtime's providers, and tensors that stay in that provider's memory.
// Nothing here can read such a tensor, so whatever reaches the host passes through `run`, and is counted there.
#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "runtime/ort.h"

namespace steerbeam::ort {

using Shape = std::vector<std::int64_t>;

template <typename... Sizes>
Shape shape_of(Sizes... sizes) {
  return {static_cast<std::int64_t>(sizes)...};
}

struct Provider {
  bool cuda;  // Or else the CPU, which stands in for it where there is no GPU.
  std::size_t threads;
  std::string profile_prefix;  // Empty for no profile.
};

// Memory on a device that is no part of a session's arena, so that freeing it gives it back to the system.
struct FreeDeviceMemory {
  OrtAllocator* allocator = nullptr;
  void operator()(std::byte* memory) const;
};
using DeviceMemory = std::unique_ptr<std::byte, FreeDeviceMemory>;

struct Traffic {
  std::size_t to_device = 0;
  std::size_t from_device = 0;
};

// An input or an output of one run.
class Binding {
 public:
  // A tensor on the device.
  Binding(std::string name, OrtValue* tensor) : name_(std::move(name)), value_(tensor) {}
  // The host's floats or 64-bit integers, which must outlive the run. With no shape they are a list.
  template <typename T>
  Binding(std::string name, std::vector<T>& values, Shape shape = {})
      : Binding(std::move(name), values.data(), values.size() * sizeof(T), std::is_same_v<T, float> ? kFloat : kInt64,
                shape.empty() ? shape_of(values.size()) : shape) {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, std::int64_t>);
  }
  // Memory of the host or, with `device`, of the device that it describes.
  Binding(std::string name, void* data, std::size_t bytes, int type, const Shape& shape,
          const OrtMemoryInfo* device = nullptr);

 private:
  friend class DeviceSession;

  std::string name_;
  std::shared_ptr<OrtValue> wrapper_;
  OrtValue* value_;
  std::size_t host_bytes_ = 0;
};

// Throws std::runtime_error unless the provider can run `graph`.
void probe(const Provider& provider, std::span<const std::uint8_t> graph);

class DeviceSession {
 public:
  // Loads `<folder>/<name>.onnx`, and puts its weights on the device.
  DeviceSession(const Provider& provider, const std::string& folder, const std::string& name);

  // Uninitialised, on the device. Neither may outlive this session.
  Owned<OrtValue> allocate(const Shape& shape, int type) const;
  DeviceMemory reserve(std::size_t bytes) const;
  const OrtMemoryInfo* memory() const;

  bool declares(const std::string& input) const { return input_names_.contains(input); }
  // Inputs that the graph does not declare are left out. A tensor may be both an input and an output. Gives the
  // `fetched` outputs, which are floats, in the host's memory.
  std::vector<Owned<OrtValue>> run(const std::vector<Binding>& inputs, const std::vector<Binding>& outputs,
                                   Traffic& traffic, std::span<const char* const> fetched = {});

 private:
  Owned<OrtSession> session_;
  Owned<OrtAllocator> allocator_;
  std::unordered_set<std::string> input_names_;
};

}  // namespace steerbeam::ort
