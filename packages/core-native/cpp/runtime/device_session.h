// Graphs of stock operators on one of ONNX Runtime's providers, and tensors that stay in that provider's memory.
// Nothing here can read such a tensor, so whatever reaches the host passes through `run`, and is counted there.
#pragma once

#include <optional>
#include <unordered_set>

#include "runtime/replays.h"

namespace steerbeam::ort {

struct Provider {
  bool cuda;  // Or else the CPU, which stands in for it where there is no GPU.
  std::size_t threads;
  std::string profile_prefix;  // Empty for no profile.
};

struct Traffic {
  std::size_t to_device = 0;
  std::size_t from_device = 0;
  std::size_t replays = 0;  // Runs that were one launch of a CUDA graph.
};

// Throws std::runtime_error unless the provider can run `graph`.
void probe(const Provider& provider, std::span<const std::uint8_t> graph);

class DeviceSession {
 public:
  enum class Runs { kOnce, kRepeated };

  // Loads `<folder>/<name>.onnx`, and puts its weights on the device. On a GPU, runs that repeat are replayed.
  DeviceSession(const Provider& provider, const std::string& folder, const std::string& name, Runs runs = Runs::kOnce);

  // Uninitialised, on the device. It may not outlive this session.
  DeviceMemory reserve(std::size_t bytes) const;

  bool declares(const std::string& input) const { return input_names_.contains(input); }
  // Inputs that the graph does not declare are left out. A tensor may be both an input and an output. Gives the
  // `fetched` outputs, which are floats, in the host's memory. It ends when the device has finished.
  std::vector<Owned<OrtValue>> run(Bindings inputs, const Bindings& outputs, Traffic& traffic,
                                   std::span<const char* const> fetched = {});

 private:
  std::vector<Owned<OrtValue>> execute(const Bindings& inputs, const Bindings& outputs,
                                       std::span<const char* const> fetched, const OrtRunOptions* options);

  std::optional<cuda::Stream> stream_;
  Owned<OrtSession> session_;
  Owned<OrtAllocator> allocator_;
  std::unordered_set<std::string> input_names_;
  std::optional<Replays> replays_;
};

}  // namespace steerbeam::ort
