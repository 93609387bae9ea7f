#include "kernels/tensor/tree_cache.h"

#include <stdexcept>

namespace steerbeam {
namespace {

constexpr std::int32_t kMostSlots = 1 << 22;

}  // namespace

TreeCache::TreeCache(const CacheShape& shape, std::size_t context_tokens, bool prompt)
    : shape_(shape),
      context_tokens_(context_tokens),
      page_tokens_(prompt ? kPromptPage : std::max<std::size_t>(context_tokens, 1)) {}

PackedHead TreeCache::page_at(std::size_t page, std::byte* data) const {
  return {std::min(page_tokens_, context_tokens_ - page * page_tokens_), shape_.head_size, shape_.floats, data};
}

HeadPages TreeCache::context(std::size_t layer, std::size_t head, Buffer& room) const {
  PackedHead* pages = room.hold<PackedHead>(context_.size());
  for (std::size_t page = 0; page < context_.size(); ++page)
    pages[page] = page_at(page, context_[page]->data()) + (layer * shape_.heads + head);
  return {pages, context_.size()};
}

void TreeCache::make_room(std::size_t tokens) {
  while (context_.size() < divide_up(tokens, page_tokens_)) {
    const std::size_t bytes = page_at(context_.size(), nullptr).bytes();
    context_.push_back(std::make_shared<Buffer>(shape_.layers * shape_.heads * bytes));
  }
}

void TreeCache::share(const TreeCache& other, std::size_t tokens, ThreadPool& pool) {
  if (tokens > other.tokens_read || tokens > context_tokens_)
    throw std::invalid_argument("Too many tokens are shared.");
  const std::size_t whole = tokens / page_tokens_, rest = tokens % page_tokens_;
  context_.assign(other.context_.begin(), other.context_.begin() + whole);
  make_room(tokens);
  tokens_read = tokens;
  if (rest == 0) return;
  const PackedHead from = other.page_at(whole, other.context_[whole]->data());
  const PackedHead to = page_at(whole, context_[whole]->data());
  pool.for_each(shape_.layers * shape_.heads,
                [&](std::size_t head, std::size_t) { copy_tokens(from + head, to + head, rest); });
}

void TreeCache::drop_slots() {
  pages_.clear();
  nodes_.clear();
}

void TreeCache::attach(std::int32_t slot, std::int32_t parent, Paths& paths) {
  if (slot < 0 || slot >= kMostSlots) throw std::invalid_argument("A row's slot is out of range.");
  if (parent < -1 || parent >= std::ssize(nodes_) || (parent >= 0 && nodes_[parent].depth < 0)) {
    throw std::invalid_argument("A row's parent is a slot that no row wrote.");
  }
  const std::int32_t depth = parent < 0 ? 0 : nodes_[parent].depth + 1;
  const std::size_t start = paths.starts.back();
  paths.slots.resize(start + depth + 1);
  paths.slots.back() = slot;
  for (std::int32_t above = depth - 1, at = parent; above >= 0; --above, at = nodes_[at].parent) {
    if (at == slot || nodes_[at].depth != above)
      throw std::invalid_argument("An ancestor of a row has been written over.");
    paths.slots[start + above] = at;
  }

  const std::size_t page = slot / kPageSlots;
  if (page >= pages_.size()) {
    nodes_.resize((page + 1) * kPageSlots);
    pages_.resize(page + 1);
  }
  if (!pages_[page].data()) pages_[page] = Buffer(head_offset(shape_.layers, 0));
  for (const std::int32_t each : std::span(paths.slots).subspan(start)) paths.addresses.push_back(address_of(each));
  nodes_[slot] = {parent, depth};
  paths.starts.push_back(paths.slots.size());
}

}  // namespace steerbeam
