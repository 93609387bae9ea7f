// Stands in for NVIDIA's libraries. It computes nothing: a kernel's launch does nothing, and what comes back from the
// "device" is zeros. Device memory can be neither read nor written, so the host crashes if it touches any. So
// does a request for TF32, and anything that needs the host while a CUDA graph is being recorded.
// run.ts adds the functions that only have to report success.
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <map>

namespace {

enum Copy { kHostToHost, kToDevice, kToHost, kWithinDevice };
constexpr int kInUse = 4, kLaunch = 5;
constexpr int kOutOfMemory = 2;

std::map<void*, std::size_t> blocks;
std::size_t in_use = 0;
bool recording = false;

// Each event is a line of the file that STAND_IN_LOG names: a copy's direction and size, kInUse and the memory in
// use, or kLaunch and 1 for a kernel that is not part of a graph.
void note(int kind, std::size_t bytes) {
  static std::FILE* log = std::fopen(std::getenv("STAND_IN_LOG"), "a");
  std::fprintf(log, "%d %zu\n", kind, bytes);
  std::fflush(log);
}

int use_host() { return recording ? std::abort(), 1 : 0; }

int launch() { return note(kLaunch, !recording), 0; }

template <typename T>
int put(void* place, T value, std::size_t offset = 0) {
  std::memcpy(static_cast<char*>(place) + offset, &value, sizeof value);
  return 0;
}

}  // namespace

extern "C" {

// The device has STAND_IN_MEMORY bytes, if that is set.
int cudaMalloc(void** memory, std::size_t bytes) {
  const char* limit = std::getenv("STAND_IN_MEMORY");
  if (limit && in_use + bytes > std::strtoull(limit, nullptr, 10)) return kOutOfMemory;
  *memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  note(kInUse, in_use += blocks[*memory] = bytes);
  return 0;
}
int cudaFree(void* memory) {
  if (const auto block = blocks.extract(memory)) {
    munmap(memory, block.mapped());
    note(kInUse, in_use -= block.mapped());
  }
  return 0;
}
int cudaMallocHost(void** memory, std::size_t bytes) { return put(memory, std::aligned_alloc(256, bytes + 256)); }

int cudaMemcpy(void* to, const void* from, std::size_t bytes, Copy kind) {
  if (kind != kWithinDevice) use_host();
  note(kind, bytes);
  if (kind == kHostToHost) std::memmove(to, from, bytes);
  if (kind == kToHost) std::memset(to, 0, bytes);
  return 0;
}
int cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, Copy kind) {
  return cudaMemcpy(to, from, bytes, kind);
}
int cuMemcpyHtoDAsync_v2(void* to, const void* from, std::size_t bytes) {
  return cudaMemcpy(to, from, bytes, kToDevice);
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t bytes) { return cudaMemcpy(to, from, bytes, kToHost); }

int cudaLaunchKernel() { return launch(); }
int __cudaLaunchKernel() { return launch(); }
int cuStreamBeginCapture_v2() { return recording = true, 0; }
int cuStreamEndCapture(void*, void** capture) { return recording = false, put(capture, &recording); }
int cuGraphInstantiateWithFlags(void** graph) { return put(graph, &recording); }
int cudaStreamSynchronize() { return use_host(); }
int cudaEventSynchronize() { return use_host(); }
int cudaDeviceSynchronize() { return use_host(); }

// The offsets are those of CUDA 13's cudaDeviceProp.
int cudaGetDeviceProperties(void* properties) {
  std::memset(properties, 0, 720);
  put(properties, std::size_t{1} << 34, 288);                                   // totalGlobalMem
  put(properties, std::size_t{49152}, 296);                                     // sharedMemPerBlock
  put(properties, 32, 308);                                                     // warpSize
  for (const int offset : {320, 324, 328, 332}) put(properties, 1024, offset);  // Threads in a block.
  for (const int offset : {336, 340, 344}) put(properties, 65535, offset);      // maxGridSize
  put(properties, 8, 360);                                                      // major
  return put(properties, 100, 384);                                             // multiProcessorCount
}
int cudaGetDeviceCount(int* count) { return put(count, 1); }
int cudaGetDevice(int* device) { return put(device, 0); }
int cudaDeviceGetAttribute(int* value) { return put(value, 1); }
int cudaMemGetInfo(std::size_t* free, std::size_t* total) { return put(free, *total = std::size_t{1} << 34); }
int cudaStreamIsCapturing(void*, int* status) { return put(status, int{recording}); }
int cudaLaunchHostFunc(void*, void (*function)(void*), void* data) { return function(data), use_host(); }
const char* cudaGetErrorString(int error) {
  return error == kOutOfMemory ? "out of memory" : "an error of the stand-in";
}
// Mode 3 is TF32.
int cublasSetMathMode(void*, int mode) { return mode == 3 ? std::abort(), 1 : 0; }

// Whatever creates a stream, an event or a library's handle.
int make_handle(void** handle) { return put(handle, std::malloc(1)); }
}
