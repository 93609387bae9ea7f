// Stands in for NVIDIA's libraries. It computes nothing: a kernel's launch does nothing, and what comes back from the
// "device" is zeros. Device memory can be neither read nor written, so the host crashes if it touches any.
// run.mjs adds the functions that only have to report success.
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

namespace {

enum Copy { kHostToHost, kToDevice, kToHost, kWithinDevice };

template <typename T>
int put(void* place, T value, std::size_t offset = 0) {
  std::memcpy(static_cast<char*>(place) + offset, &value, sizeof value);
  return 0;
}

}  // namespace

extern "C" {

int cudaMalloc(void** memory, std::size_t bytes) {
  return put(memory, mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}
int cudaMallocHost(void** memory, std::size_t bytes) { return put(memory, std::aligned_alloc(256, bytes + 256)); }

// Each copy is a line of the file that STAND_IN_LOG names: its direction and its size.
int cudaMemcpy(void* to, const void* from, std::size_t bytes, Copy kind) {
  static std::FILE* log = std::fopen(std::getenv("STAND_IN_LOG"), "a");
  std::fprintf(log, "%d %zu\n", kind, bytes);
  std::fflush(log);
  if (kind == kHostToHost) std::memmove(to, from, bytes);
  if (kind == kToHost) std::memset(to, 0, bytes);
  return 0;
}
int cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, Copy kind) {
  return cudaMemcpy(to, from, bytes, kind);
}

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
int cudaStreamIsCapturing(void*, int* status) { return put(status, 0); }
int cudaLaunchHostFunc(void*, void (*function)(void*), void* data) { return function(data), 0; }
const char* cudaGetErrorString() { return "an error of the stand-in"; }

// Whatever creates a stream, an event or a library's handle.
int make_handle(void** handle) { return put(handle, std::malloc(1)); }
}
