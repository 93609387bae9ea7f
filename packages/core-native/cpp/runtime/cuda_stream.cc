#include "runtime/cuda_stream.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/cpu/system.h"

namespace steerbeam::cuda {
namespace {

// Values of the enumerations in NVIDIA's cuda.h.
constexpr int kOutOfMemory = 2;
constexpr unsigned kNonBlocking = 1;
constexpr int kRelaxedCapture = 2;
constexpr int kCopyNode = 1;
constexpr int kHostNode = 3;
constexpr int kHostMemory = 1;

// CUDA_MEMCPY3D, of which only the kinds of memory are read.
struct Copy {
  struct End {
    std::size_t place[4];
    int memory;
    std::size_t rest[6];
  } from, to;
  std::size_t extent[3];
};

// Each of the driver's functions gives a status. Its name is versioned, so its arguments never change.
template <typename... Arguments>
class Function {
 public:
  Function(const char* name)
      : name_(name), function_(reinterpret_cast<int (*)(Arguments...)>(os::load_function("libcuda.so.1", name))) {
    if (!function_) throw std::runtime_error(std::string("NVIDIA's driver lacks ") + name + ". Update it.");
  }

  int status(Arguments... arguments) const { return function_(arguments...); }

  void operator()(Arguments... arguments) const {
    const int error = status(arguments...);
    if (error == kOutOfMemory) throw std::bad_alloc();
    if (error != 0) throw std::runtime_error(std::string(name_) + " failed with CUDA error " + std::to_string(error));
  }

 private:
  const char* name_;
  int (*function_)(Arguments...);
};

struct Driver {
  // The device's primary context is the one that ONNX Runtime uses too.
  Driver() {
    int device = 0;
    Function<unsigned>{"cuInit"}(0);
    Function<int*, int>{"cuDeviceGet"}(&device, 0);
    Function<void**, int>{"cuDevicePrimaryCtxRetain"}(&context, device);
  }

  void* context = nullptr;
  Function<void*> set_context = "cuCtxSetCurrent";
  Function<CUstream_st**, unsigned> create_stream = "cuStreamCreate";
  Function<CUstream_st*> destroy_stream = "cuStreamDestroy_v2", wait = "cuStreamSynchronize";
  Function<void*, const void*, std::size_t, CUstream_st*> upload = "cuMemcpyHtoDAsync_v2",
                                                          download = "cuMemcpyDtoHAsync_v2";
  Function<CUstream_st*, int> begin_capture = "cuStreamBeginCapture_v2";
  Function<CUstream_st*, void**> end_capture = "cuStreamEndCapture";
  Function<void*> destroy_capture = "cuGraphDestroy";
  Function<void*, void**, std::size_t*> nodes = "cuGraphGetNodes";
  Function<void*, int*> node_type = "cuGraphNodeGetType";
  Function<void*, Copy*> node_copy = "cuGraphMemcpyNodeGetParams";
  Function<CUgraphExec_st**, void*, unsigned long long> instantiate = "cuGraphInstantiateWithFlags";
  Function<CUgraphExec_st*, CUstream_st*> launch = "cuGraphLaunch";
  Function<CUgraphExec_st*> destroy_graph = "cuGraphExecDestroy";
};

// A model's calls come from any thread of a pool, and each thread has a current context of its own.
const Driver& driver() {
  static const Driver loaded;
  loaded.set_context.status(loaded.context);
  return loaded;
}

bool needs_host(void* capture) {
  const Driver& cuda = driver();
  std::size_t count = 0;
  cuda.nodes(capture, nullptr, &count);
  std::vector<void*> nodes(count);
  cuda.nodes(capture, nodes.data(), &count);
  return std::ranges::any_of(nodes, [&](void* node) {
    int type = 0;
    Copy copy{};
    cuda.node_type(node, &type);
    if (type == kCopyNode) cuda.node_copy(node, &copy);
    return type == kHostNode || copy.from.memory == kHostMemory || copy.to.memory == kHostMemory;
  });
}

}  // namespace

void Destroy::operator()(CUgraphExec_st* graph) const { driver().destroy_graph.status(graph); }
void Destroy::operator()(CUstream_st* stream) const { driver().destroy_stream.status(stream); }

Stream::Stream() {
  CUstream_st* stream = nullptr;
  driver().create_stream(&stream, kNonBlocking);
  stream_.reset(stream);
}

void Stream::upload(std::span<const std::byte> host, std::byte* device) {
  if (!host.empty()) driver().upload(device, host.data(), host.size(), stream_.get());
}

void Stream::download(const std::byte* device, std::span<std::byte> host) {
  if (!host.empty()) driver().download(host.data(), device, host.size(), stream_.get());
}

void Stream::launch(const Graph& graph) { driver().launch(graph.get(), stream_.get()); }

void Stream::wait() { driver().wait(stream_.get()); }

Graph Stream::record(const std::function<void()>& work) {
  const Driver& cuda = driver();
  const auto finish = [&] {
    void* capture = nullptr;
    cuda.end_capture.status(stream_.get(), &capture);
    return std::unique_ptr<void, void (*)(void*)>(capture, [](void* each) { driver().destroy_capture.status(each); });
  };
  // Relaxed, so that this model's arena and other models may still allocate.
  cuda.begin_capture(stream_.get(), kRelaxedCapture);
  try {
    work();
  } catch (...) {
    finish();
    throw;
  }
  const auto capture = finish();
  if (!capture || needs_host(capture.get())) return nullptr;
  CUgraphExec_st* graph = nullptr;
  cuda.instantiate(&graph, capture.get(), 0);
  return Graph(graph);
}

}  // namespace steerbeam::cuda
