// The keys and values of one tree of tokens: its context's, and a slot for each node.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/tensor/packed_head.h"

namespace steerbeam {

struct CacheShape {
  std::size_t layers;
  std::size_t heads;
  std::size_t head_size;
  bool floats = false;  // Or else 16 bits a value.
};

// For each row of a step, the slots from its tree's root to itself.
struct Paths {
  std::vector<std::int32_t> slots;
  std::vector<std::byte*> addresses;  // Of each slot's first head.
  std::vector<std::size_t> starts{0};

  std::span<const std::int32_t> operator[](std::size_t row) const {
    return std::span(slots).subspan(starts[row], starts[row + 1] - starts[row]);
  }
  std::span<std::byte* const> addresses_of(std::size_t row) const {
    return std::span(addresses).subspan(starts[row], starts[row + 1] - starts[row]);
  }
};

class TreeCache {
 public:
  // A prompt lies in pages of this many tokens, which trees with the same beginning share.
  static constexpr std::size_t kPromptPage = 128;

  TreeCache(const CacheShape& shape, std::size_t context_tokens, bool prompt = false);

  std::size_t context_tokens() const { return context_tokens_; }
  // The pages that have been given room. It lasts until `room` is used again.
  HeadPages context(std::size_t layer, std::size_t head, Buffer& room) const;

  // How many tokens of the context have their keys and values.
  std::size_t tokens_read = 0;
  // Gives room to the context's first tokens. Fresh memory is slow to touch, so a long prompt gets it as it is read.
  void make_room(std::size_t tokens);
  // Takes the first tokens of another's prompt, which has read them, in place of reading them.
  void share(const TreeCache& other, std::size_t tokens, ThreadPool& pool);
  // Frees all but the context.
  void drop_slots();

  // Makes `slot` a child of `parent`, or a root for -1, and appends its path. Throws std::invalid_argument if the slot
  // is out of range, or the parent does not lead to a root.
  void attach(std::int32_t slot, std::int32_t parent, Paths& paths);

  // From a slot of `Paths` to a head's key, which its value follows. Each is `padded_size()` floats or halves.
  std::size_t head_offset(std::size_t layer, std::size_t head) const {
    return (layer * shape_.heads + head) * kPageSlots * slot_bytes();
  }
  std::size_t padded_size() const { return round_up(shape_.head_size, 16); }

 private:
  // Slots come in pages, so growing copies nothing, and one head's slots lie together.
  static constexpr std::size_t kPageSlots = 16;

  struct Node {
    std::int32_t parent = -1;
    std::int32_t depth = -1;  // Until it is attached.
  };

  std::size_t slot_bytes() const { return 2 * padded_size() * (shape_.floats ? 4 : 2); }
  std::byte* address_of(std::size_t slot) const {
    return pages_[slot / kPageSlots].data() + slot % kPageSlots * slot_bytes();
  }
  // The first head of a page of the context.
  PackedHead page_at(std::size_t page, std::byte* data) const;

  CacheShape shape_;
  std::size_t context_tokens_;
  std::size_t page_tokens_;
  std::vector<std::shared_ptr<Buffer>> context_;  // Each [layers, heads] of `PackedHead`. Only full ones are shared.
  std::vector<Buffer> pages_;                     // Each [layers, heads, kPageSlots, 2, padded size].
  std::vector<Node> nodes_;                       // By slot.
};

}  // namespace steerbeam
