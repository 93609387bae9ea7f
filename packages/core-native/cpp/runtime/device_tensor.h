// Tensors as a run on a device takes them, and the memory that they lie in.
#pragma once

#include <string>
#include <vector>

#include "runtime/ort.h"

namespace steerbeam::ort {

using Shape = std::vector<std::int64_t>;

template <typename... Sizes>
Shape shape_of(Sizes... sizes) {
  return {static_cast<std::int64_t>(sizes)...};
}

// Memory on a device that is no part of a session's arena, so that freeing it gives it back to the system.
struct FreeDeviceMemory {
  OrtAllocator* allocator = nullptr;
  void operator()(std::byte* memory) const {
    auto* functions = reinterpret_cast<Allocator*>(allocator);
    functions->Free(functions, memory);
  }
};
using DeviceMemory = std::unique_ptr<std::byte, FreeDeviceMemory>;

// An input or an output of one run. Its memory must outlive the run.
struct Binding {
  enum class Place {
    kHost,
    kDevice,
    kSetting,  // An input that stays on the host, where the provider reads it to choose its kernels.
  };

  Binding(std::string tensor, void* memory, std::size_t size, int element, Shape extents, Place where = Place::kHost)
      : name(std::move(tensor)),
        bytes(static_cast<std::byte*>(memory), size),
        type(element),
        shape(std::move(extents)),
        place(where) {}

  // The host's floats or 64-bit integers. With no shape they are a list.
  template <typename T>
  Binding(std::string tensor, std::vector<T>& values, Shape extents = {}, Place where = Place::kHost)
      : Binding(std::move(tensor), values.data(), values.size() * sizeof(T), std::is_same_v<T, float> ? kFloat : kInt64,
                extents.empty() ? shape_of(values.size()) : extents, where) {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, std::int64_t>);
  }

  std::string name;
  std::span<std::byte> bytes;
  int type;
  Shape shape;
  Place place;
};
using Bindings = std::vector<Binding>;

}  // namespace steerbeam::ort
