#include "kernels/cpu/memory.h"

#include <new>
#include <stdexcept>

namespace steerbeam {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t kSmallestMapping = SIZE_MAX;  // The sanitizer guards only what the heap gives.
#else
constexpr std::size_t kSmallestMapping = 256 * 1024;
#endif

}  // namespace

void ReleaseMemory::operator()(std::byte* memory) const {
  if (bytes >= kSmallestMapping) {
    os::release_pages(memory, bytes);
  } else {
    operator delete(memory, std::align_val_t{kCacheLine});
  }
}

Buffer::Buffer(std::size_t bytes) {
  void* memory =
      bytes >= kSmallestMapping ? os::allocate_pages(bytes) : operator new(bytes, std::align_val_t{kCacheLine});
  memory_ = {static_cast<std::byte*>(memory), {bytes}};
}

std::span<const std::byte> MappedFile::part(std::size_t offset, std::size_t bytes) const {
  const std::size_t size = file_.bytes().size();
  if (offset % kCacheLine != 0 || offset > size || bytes > size - offset) {
    throw std::out_of_range("A tensor lies outside the file of weights.");
  }
  return file_.bytes().subspan(offset, bytes);
}

void MappedFile::read(std::size_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const std::size_t count = file_.read_some(offset, into);
    if (count == 0) throw std::runtime_error("The file of weights could not be read.");
    offset += count;
    into = into.subspan(count);
  }
}

}  // namespace steerbeam
