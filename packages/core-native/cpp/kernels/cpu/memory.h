// Aligned memory, and files mapped into it.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "kernels/cpu/system.h"

namespace steerbeam {

constexpr std::size_t kCacheLine = 64;

constexpr std::size_t divide_up(std::size_t count, std::size_t unit) { return (count + unit - 1) / unit; }
constexpr std::size_t round_up(std::size_t count, std::size_t unit) { return divide_up(count, unit) * unit; }

// Starts loading values that the CPU would not foresee a need for, such as short runs that lie far apart.
template <typename T>
void prefetch(const T* values, std::size_t count) {
  for (std::size_t i = 0; i < count; i += kCacheLine / sizeof(T)) __builtin_prefetch(values + i, 0, 2);
}

struct ReleaseMemory {
  std::size_t bytes = 0;
  void operator()(std::byte* memory) const;
};

// Uninitialised memory that starts on a cache line. A large one comes straight from the system and goes straight back:
// malloc would keep a freed copy for each thread that ever made one.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes);

  std::byte* data() const { return memory_.get(); }

  // Room for `count` values. Growing loses the contents.
  template <typename T>
  T* hold(std::size_t count) {
    if (!memory_ || count * sizeof(T) > memory_.get_deleter().bytes) *this = Buffer(count * sizeof(T) * 5 / 4);
    return reinterpret_cast<T*>(data());
  }

 private:
  std::unique_ptr<std::byte, ReleaseMemory> memory_;
};

// A read-only file. Processes that map the same one share its memory.
class MappedFile {
 public:
  // Throws std::system_error.
  explicit MappedFile(const std::string& path) : file_(path) {}

  // Throws std::out_of_range unless the part starts on a cache line and lies within the file.
  std::span<const std::byte> part(std::size_t offset, std::size_t bytes) const;

  // Copies without touching the mapping, so that a large table of which little is read takes up no resident memory.
  void read(std::size_t offset, std::span<std::byte> into) const;

 private:
  os::FileView file_;
};

}  // namespace steerbeam
