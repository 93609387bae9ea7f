// A step is hundreds of small kernels, and launching them one by one takes longer than they run. So when a run comes
// again with the same shapes and the same memory, its kernels are recorded as a CUDA graph, and later runs launch that.
//
// ONNX Runtime can record too, but it keeps a graph for each thread that runs it and never frees one.
#pragma once

#include <map>

#include "runtime/cuda_stream.h"
#include "runtime/device_tensor.h"

namespace steerbeam::ort {

// The least of a few sizes that is `size` or more, and no more than a quarter above it. Runs are padded to these, so
// that their shapes come again.
std::size_t usual_size(std::size_t size);

class Replays {
 public:
  // The host's tensors pass through a block of this size on the device, in one copy each way.
  static constexpr std::size_t kBlockBytes = 4 << 20;
  // Queues a run on the stream, and does not wait for it. Only its settings are on the host.
  using Queue = std::function<void(const Bindings& inputs, const Bindings& outputs)>;

  Replays(cuda::Stream& stream, DeviceMemory block) : stream_(stream), block_(std::move(block)) {}

  static bool fit(const Bindings& inputs, const Bindings& outputs);
  // Ends when the device has finished. Gives whether a graph was launched.
  bool run(Bindings inputs, Bindings outputs, const Queue& queue);

 private:
  // All that the kernels' arguments depend on.
  using Key = std::vector<std::int64_t>;
  struct Entry {
    cuda::Graph graph = {};
    std::size_t last_run = 0;  // 0 until it has run.
  };

  Entry& entry_for(const Bindings& inputs, const Bindings& outputs);

  cuda::Stream& stream_;
  DeviceMemory block_;
  std::vector<std::byte> packed_;
  std::map<Key, Entry> entries_;
  std::size_t runs_ = 0;
  bool recordable_ = true;
};

}  // namespace steerbeam::ort
