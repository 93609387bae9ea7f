#ifndef _WIN32

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <new>
#include <stdexcept>
#include <system_error>

#include "kernels/cpu/system.h"

namespace steerbeam::os {
namespace {

// Null on a failure.
std::byte* map(std::size_t bytes, int protection, int flags, int file) {
  void* memory = mmap(nullptr, bytes, protection, flags, file, 0);
  if (memory == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  // Streaming through small pages spends much of its time on address translation.
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return static_cast<std::byte*>(memory);
}

}  // namespace

std::string native_path(const std::string& path) { return path; }

std::byte* allocate_pages(std::size_t bytes) {
  std::byte* memory = map(bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  if (!memory) throw std::bad_alloc();
  return memory;
}

void release_pages(std::byte* memory, std::size_t bytes) { munmap(memory, bytes); }

FileView::FileView(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status;
  const bool opened = file >= 0 && fstat(file, &status) == 0;
  const std::byte* memory = opened ? map(status.st_size, PROT_READ, MAP_SHARED, file) : nullptr;
  if (!memory) {
    const int error = errno;
    if (file >= 0) close(file);
    throw std::system_error(error, std::generic_category(), "Could not map " + path);
  }
  handle_ = file;
  bytes_ = {memory, static_cast<std::size_t>(status.st_size)};
}

FileView::~FileView() {
  munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
  close(static_cast<int>(handle_));
}

std::size_t FileView::read_some(std::size_t offset, std::span<std::byte> into) const {
  // macOS refuses a larger count.
  const std::size_t wanted = std::min<std::size_t>(into.size(), INT_MAX);
  for (;;) {
    const ssize_t count = pread(static_cast<int>(handle_), into.data(), wanted, static_cast<off_t>(offset));
    if (count >= 0) return count;
    if (errno != EINTR) return 0;
  }
}

Function load_function(const std::string& library, const char* name) {
  void* loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!loaded) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function>(dlsym(loaded, name));
}

}  // namespace steerbeam::os

#endif
