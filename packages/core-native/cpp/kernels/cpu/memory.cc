#include "kernels/cpu/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <new>
#include <stdexcept>
#include <system_error>

namespace steerbeam {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t kSmallestMapping = SIZE_MAX;  // The sanitizer guards only what the heap gives.
#else
constexpr std::size_t kSmallestMapping = 256 * 1024;
#endif

// Streaming through small pages spends much of its time on address translation.
void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace

void ReleaseMemory::operator()(std::byte* memory) const {
  if (mapped) {
    munmap(memory, bytes);
  } else {
    operator delete(memory, std::align_val_t{kCacheLine});
  }
}

Buffer::Buffer(std::size_t bytes) {
  const bool mapped = bytes >= kSmallestMapping;
  void* memory = mapped ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                        : operator new(bytes, std::align_val_t{kCacheLine});
  if (memory == MAP_FAILED) throw std::bad_alloc();
  if (mapped) prefer_huge_pages(memory, bytes);
  memory_ = {static_cast<std::byte*>(memory), {bytes, mapped}};
}

MappedFile::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

MappedFile::MappedFile(const std::string& path) : file_{open(path.c_str(), O_RDONLY | O_CLOEXEC)} {
  const auto failure = [&] { return std::system_error(errno, std::generic_category(), "Could not map " + path); };
  struct stat status;
  if (file_.number < 0 || fstat(file_.number, &status) != 0) throw failure();
  const auto bytes = static_cast<std::size_t>(status.st_size);
  void* memory = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file_.number, 0);
  if (memory == MAP_FAILED) throw failure();
  prefer_huge_pages(memory, bytes);
  memory_ = {static_cast<std::byte*>(memory), {bytes, true}};
}

std::span<const std::byte> MappedFile::part(std::size_t offset, std::size_t bytes) const {
  const std::size_t size = memory_.get_deleter().bytes;
  if (offset % kCacheLine != 0 || offset > size || bytes > size - offset) {
    throw std::out_of_range("A tensor lies outside the file of weights.");
  }
  return {memory_.get() + offset, bytes};
}

void MappedFile::read(std::size_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const ssize_t count = pread(file_.number, into.data(), into.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw std::runtime_error("The file of weights could not be read.");
    offset += count;
    into = into.subspan(count);
  }
}

}  // namespace steerbeam
