// A stream on the first GPU, through NVIDIA's driver, which is loaded at run time. Failures are std::runtime_error, or
// std::bad_alloc for a lack of memory.
#pragma once

#include <functional>
#include <memory>
#include <span>

struct CUgraphExec_st;
struct CUstream_st;

namespace steerbeam::cuda {

struct Destroy {
  void operator()(CUgraphExec_st* graph) const;
  void operator()(CUstream_st* stream) const;
};

// Kernels with their arguments, which one call launches together.
using Graph = std::unique_ptr<CUgraphExec_st, Destroy>;

class Stream {
 public:
  Stream();

  void* handle() const { return stream_.get(); }

  // These three only queue their work.
  void upload(std::span<const std::byte> host, std::byte* device);
  void download(const std::byte* device, std::span<std::byte> host);
  void launch(const Graph& graph);
  void wait();

  // Gives what `work` queues, none of which is run. Gives null if any of it needs the host, whose memory may hold
  // something else by the time of a launch.
  Graph record(const std::function<void()>& work);

 private:
  std::unique_ptr<CUstream_st, Destroy> stream_;
};

}  // namespace steerbeam::cuda
