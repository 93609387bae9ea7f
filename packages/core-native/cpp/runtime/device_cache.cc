#include "runtime/device_cache.h"

#include <algorithm>

namespace steerbeam {

using ort::shape_of;

DeviceCache::DeviceCache(const ort::Provider& provider, const std::string& folder, const CacheShape& shape, int type)
    : grow_graph_(provider, folder, "grow"), width_(shape.heads * shape.head_size), type_(type) {
  for (std::size_t i = 0; i < 2 * shape.layers; ++i) tables_.emplace_back(nullptr, ort::api().ReleaseValue);
}

std::int64_t DeviceCache::take(ort::Traffic& traffic) {
  if (free_.empty()) {
    if (used_ == capacity_) grow(traffic);
    return static_cast<std::int64_t>(used_++);
  }
  const std::int64_t entry = free_.back();
  free_.pop_back();
  return entry;
}

void DeviceCache::release(std::span<const std::int64_t> entries) {
  for (const std::int64_t entry : entries) {
    if (entry != kBlank) free_.push_back(entry);
  }
}

void DeviceCache::bind(std::vector<ort::Binding>& inputs, std::vector<ort::Binding>& outputs) const {
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    inputs.emplace_back("table." + std::to_string(i), tables_[i].get());
    outputs.emplace_back("updated." + std::to_string(i), tables_[i].get());
  }
}

// The old tables stay until all the new ones are made, so running out of memory harms no open tree.
void DeviceCache::grow(ort::Traffic& traffic) {
  constexpr std::size_t kLeastEntries = 64;
  const std::size_t capacity = std::max(2 * capacity_, kLeastEntries);
  std::vector<std::byte> blank(width_ * (type_ == ort::kFloat ? 4 : 2));
  std::vector<std::int64_t> padding = shape_of(0, 0, capacity - capacity_, 0);
  std::vector<ort::Owned<OrtValue>> grown;
  for (const auto& table : tables_) {
    grown.push_back(grow_graph_.allocate(shape_of(capacity, width_), type_));
    const auto old = table ? ort::Binding("table", table.get())
                           : ort::Binding("table", blank.data(), blank.size(), type_, shape_of(1, width_));
    grow_graph_.run({old, {"padding", padding}}, {{"result", grown.back().get()}}, traffic);
  }
  tables_ = std::move(grown);
  capacity_ = capacity;
}

}  // namespace steerbeam
