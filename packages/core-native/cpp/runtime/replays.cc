#include "runtime/replays.h"

#include <algorithm>
#include <bit>

#include "kernels/cpu/memory.h"

namespace steerbeam::ort {
namespace {

using Place = Binding::Place;

constexpr std::size_t kMostEntries = 128;
// Of the widest load that a kernel makes.
constexpr std::size_t kAlignment = 16;

std::size_t packed_size(const Bindings& tensors) {
  std::size_t size = 0;
  for (const Binding& tensor : tensors) {
    if (tensor.place == Place::kHost) size += round_up(tensor.bytes.size(), kAlignment);
  }
  return size;
}

struct Moved {
  std::span<std::byte> host;
  std::size_t offset;
};

// Puts the host's tensors one after another from `block`, and gives where they were.
std::vector<Moved> move_to(std::byte* block, Bindings& tensors) {
  std::vector<Moved> moved;
  for (std::size_t offset = 0; Binding& tensor : tensors) {
    if (tensor.place != Place::kHost) continue;
    moved.push_back({tensor.bytes, offset});
    tensor.bytes = {block + offset, tensor.bytes.size()};
    tensor.place = Place::kDevice;
    offset += round_up(tensor.bytes.size(), kAlignment);
  }
  return moved;
}

}  // namespace

std::size_t usual_size(std::size_t size) { return round_up(size, std::max<std::size_t>(std::bit_floor(size) / 4, 1)); }

bool Replays::fit(const Bindings& inputs, const Bindings& outputs) {
  return packed_size(inputs) + packed_size(outputs) <= kBlockBytes;
}

bool Replays::run(Bindings inputs, Bindings outputs, const Queue& queue) {
  const std::size_t sent = packed_size(inputs), fetched = packed_size(outputs);
  packed_.resize(std::max({sent, fetched, packed_.size()}));
  for (const auto& [host, offset] : move_to(block_.get(), inputs)) std::ranges::copy(host, packed_.begin() + offset);
  const std::vector<Moved> results = move_to(block_.get() + sent, outputs);
  stream_.upload(std::span(packed_).first(sent), block_.get());

  // The first run also loads its kernels and grows the arena, which the graph's tensors then go on using.
  Entry& entry = entry_for(inputs, outputs);
  if (recordable_ && entry.last_run > 0 && !entry.graph) {
    entry.graph = stream_.record([&] { queue(inputs, outputs); });
    recordable_ = entry.graph != nullptr;
  }
  entry.graph ? stream_.launch(entry.graph) : queue(inputs, outputs);
  entry.last_run = ++runs_;

  stream_.download(block_.get() + sent, std::span(packed_).first(fetched));
  stream_.wait();
  for (const auto& [host, offset] : results) std::copy_n(packed_.begin() + offset, host.size(), host.begin());
  return entry.graph != nullptr;
}

Replays::Entry& Replays::entry_for(const Bindings& inputs, const Bindings& outputs) {
  Key key;
  for (const Bindings* tensors : {&inputs, &outputs}) {
    for (const Binding& tensor : *tensors) {
      key.insert(key.end(), tensor.shape.begin(), tensor.shape.end());
      if (tensor.place == Place::kDevice) key.push_back(reinterpret_cast<std::intptr_t>(tensor.bytes.data()));
      if (tensor.place != Place::kSetting) continue;
      for (const std::byte byte : tensor.bytes) key.push_back(static_cast<std::int64_t>(byte));
    }
  }
  if (entries_.size() == kMostEntries && !entries_.contains(key))
    entries_.erase(std::ranges::min_element(entries_, {}, [](const auto& each) { return each.second.last_run; }));
  return entries_[std::move(key)];
}

}  // namespace steerbeam::ort
