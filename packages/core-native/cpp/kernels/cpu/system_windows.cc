#ifdef _WIN32

#include <windows.h>

#include <algorithm>
#include <new>
#include <stdexcept>
#include <system_error>

#include "kernels/cpu/system.h"

namespace steerbeam::os {
namespace {

std::wstring widen(const std::string& text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

// With backslashes, and no `..`.
std::wstring full_path(const std::wstring& path) {
  std::wstring full(GetFullPathNameW(path.c_str(), 0, nullptr, nullptr), L'\0');
  full.resize(GetFullPathNameW(path.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
  return full;
}

std::system_error failure(DWORD error, const std::string& what) {
  return {static_cast<int>(error), std::system_category(), what};
}

}  // namespace

std::wstring native_path(const std::string& path) {
  const std::wstring full = full_path(widen(path));
  // A path near MAX_PATH, which leaves no room for the names that ONNX Runtime derives from it, needs the long form.
  if (full.size() < MAX_PATH - 60 || full.starts_with(LR"(\\?\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::byte* allocate_pages(std::size_t bytes) {
  void* memory = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (!memory) throw std::bad_alloc();
  return static_cast<std::byte*>(memory);
}

void release_pages(std::byte* memory, std::size_t) { VirtualFree(memory, 0, MEM_RELEASE); }

FileView::FileView(const std::string& path) {
  // Others may meanwhile write, rename or delete it as far as Windows allows, as they may elsewhere.
  constexpr DWORD kSharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  const HANDLE file = CreateFileW(native_path(path).c_str(), GENERIC_READ, kSharing, nullptr, OPEN_EXISTING,
                                  FILE_ATTRIBUTE_NORMAL, nullptr);
  LARGE_INTEGER size;
  const bool opened = file != INVALID_HANDLE_VALUE && GetFileSizeEx(file, &size);
  const HANDLE mapping = opened ? CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr) : nullptr;
  const void* memory = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0) : nullptr;
  const DWORD error = GetLastError();
  // The view keeps the mapping alive.
  if (mapping) CloseHandle(mapping);
  if (!memory) {
    if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
    throw failure(error, "Could not map " + path);
  }
  handle_ = reinterpret_cast<std::intptr_t>(file);
  bytes_ = {static_cast<const std::byte*>(memory), static_cast<std::size_t>(size.QuadPart)};
}

FileView::~FileView() {
  UnmapViewOfFile(bytes_.data());
  CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

std::size_t FileView::read_some(std::size_t offset, std::span<std::byte> into) const {
  OVERLAPPED from{};
  from.Offset = static_cast<DWORD>(offset);
  from.OffsetHigh = static_cast<DWORD>(offset >> 32);
  const auto wanted = static_cast<DWORD>(std::min<std::size_t>(into.size(), MAXLONG));
  DWORD count = 0;
  return ReadFile(reinterpret_cast<HANDLE>(handle_), into.data(), wanted, &count, &from) ? count : 0;
}

Function load_function(const std::string& library, const char* name) {
  // The libraries that it needs are looked for beside it first.
  const HMODULE loaded = LoadLibraryExW(native_path(library).c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  if (!loaded) {
    const DWORD error = GetLastError();
    throw failure(error, "Could not load " + library + ", or the Visual C++ Redistributable that it needs");
  }
  return reinterpret_cast<Function>(GetProcAddress(loaded, name));
}

}  // namespace steerbeam::os

#endif
