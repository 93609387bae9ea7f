// What the addon needs of the operating system. system_posix.cc and system_windows.cc each define all of it. Paths are
// in UTF-8.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace steerbeam::os {

#ifdef _WIN32
using PathChar = wchar_t;
#else
using PathChar = char;
#endif

// As the system's own functions take it, and ONNX Runtime's.
std::basic_string<PathChar> native_path(const std::string& path);

// Throws std::bad_alloc.
std::byte* allocate_pages(std::size_t bytes);
void release_pages(std::byte* memory, std::size_t bytes);

// A read-only file, open and mapped for as long as this lives.
class FileView {
 public:
  // Throws std::system_error.
  explicit FileView(const std::string& path);
  ~FileView();
  FileView(const FileView&) = delete;
  FileView& operator=(const FileView&) = delete;

  std::span<const std::byte> bytes() const { return bytes_; }

  // Reads through the file, not the mapping. Returns the count, which may fall short, and is 0 on a failure.
  std::size_t read_some(std::size_t offset, std::span<std::byte> into) const;

 private:
  std::intptr_t handle_;
  std::span<const std::byte> bytes_;
};

using Function = void (*)();

// Loads a library for good, and gives one of its functions, or null if it has none of that name. Throws
// std::runtime_error if it does not load.
Function load_function(const std::string& library, const char* name);

}  // namespace steerbeam::os
