// The keys and values of all of a model's trees, on a device. Each layer has a table of keys and one of values,
// [entries, width], and a token of a source, a prompt or a tree holds the same entry in all of them.
#pragma once

#include "kernels/tensor/tree_cache.h"
#include "runtime/device_session.h"

namespace steerbeam {

class DeviceCache {
 public:
  // Entry 0 holds zeros and belongs to no token. Padding reads it.
  static constexpr std::int64_t kBlank = 0;

  // `type` is that of a value, fp16 or float.
  DeviceCache(const ort::Provider& provider, const std::string& folder, const CacheShape& shape, int type);

  // A free entry. The tables double if there is none, so bind them afterwards.
  std::int64_t take(ort::Traffic& traffic);
  void release(std::span<const std::int64_t> entries);

  // Binds each table as both an input and an output: a run writes it in place.
  void bind(std::vector<ort::Binding>& inputs, std::vector<ort::Binding>& outputs) const;

 private:
  void grow(ort::Traffic& traffic);

  ort::DeviceSession grow_graph_;
  std::size_t width_;
  int type_;
  std::vector<ort::Owned<OrtValue>> tables_;
  std::size_t capacity_ = 1;  // Before the first growth, the blank entry is on the host.
  std::size_t used_ = 1;
  std::vector<std::int64_t> free_;
};

}  // namespace steerbeam
