#include "kernels/grammar/token_trie.h"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <string_view>

namespace steerbeam {
namespace {

constexpr std::int32_t kLargestVocabulary = 1 << 22;
// Each length has a mask, so the few longer plain tokens go with the others.
constexpr std::size_t kLongestPlain = 128;

bool is_plain(std::int32_t code_point) { return covers(plain_characters(), {code_point, code_point}); }

}  // namespace

TokenTrie::TokenTrie(std::span<const std::uint8_t> bytes, std::span<const std::int32_t> offsets, std::int32_t size,
                     std::span<const TokenId> ends)
    : bytes_(bytes.begin(), bytes.end()),
      offsets_(offsets.begin(), offsets.end()),
      size_(size),
      ends_(ends.begin(), ends.end()) {
  if (size < 1 || size > kLargestVocabulary) throw std::invalid_argument("The vocabulary's size is out of range.");
  if (offsets_.empty() || offsets_.front() < 0 || !std::ranges::is_sorted(offsets_) ||
      static_cast<std::size_t>(offsets_.back()) > bytes_.size()) {
    throw std::invalid_argument("The tokens' offsets must rise, within their bytes.");
  }
  if (std::ranges::any_of(ends_, [&](TokenId token) { return token < 0 || token >= size; })) {
    throw std::invalid_argument("An end token is outside the vocabulary.");
  }
  std::ranges::sort(ends_);

  std::vector<TokenId> tokens;
  for (TokenId token = size - 1; token >= 0; --token) {
    const std::size_t length = bytes_of(token).size();
    if (length > 0 && length <= kLongestToken && !std::ranges::binary_search(ends_, token)) tokens.push_back(token);
  }
  std::ranges::stable_sort(tokens, {}, [&](TokenId token) {
    return std::string_view(reinterpret_cast<const char*>(bytes_of(token).data()), bytes_of(token).size());
  });

  std::vector<TokenId> distinct, others;
  Ranges single;
  plain_.emplace_back(mask_words());
  for (const TokenId token : tokens) {
    if (!distinct.empty() && std::ranges::equal(bytes_of(token), bytes_of(distinct.back()))) {
      twins_.emplace_back(token, distinct.back());
      continue;
    }
    distinct.push_back(token);
    longest_ = std::max(longest_, bytes_of(token).size());
    const auto characters = code_points_of(bytes_of(token));
    if (characters && characters->size() == 1) single.push_back({characters->front(), characters->front()});
    if (!characters || characters->size() > kLongestPlain || !std::ranges::all_of(*characters, is_plain)) {
      others.push_back(token);
      continue;
    }
    while (plain_.size() <= characters->size()) plain_.emplace_back(mask_words());
    allow(plain_[characters->size()], token);
  }
  for (std::size_t length = 1; length < plain_.size(); ++length) {
    std::ranges::transform(plain_[length], plain_[length - 1], plain_[length].begin(), std::bit_or{});
  }

  all_ = trie_of(distinct);
  others_ = trie_of(others);
  firsts_.fill(-1);
  for (std::uint32_t at = 0; at < all_.size(); at = all_[at].end) firsts_[all_[at].byte] = static_cast<int>(at);
  find_writable(std::move(single));
}

std::span<const std::uint8_t> TokenTrie::bytes_of(TokenId token) const {
  if (static_cast<std::size_t>(token) + 1 >= offsets_.size()) return {};
  return std::span(bytes_).subspan(offsets_[token], offsets_[token + 1] - offsets_[token]);
}

const TrieNode* TokenTrie::child(const TrieNode* parent, std::uint8_t byte) const {
  if (!parent) return firsts_[byte] < 0 ? nullptr : &all_[firsts_[byte]];
  for (std::size_t at = parent - all_.data() + 1; at < parent->end && all_[at].byte <= byte; at = all_[at].end) {
    if (all_[at].byte == byte) return &all_[at];
  }
  return nullptr;
}

std::vector<TrieNode> TokenTrie::trie_of(std::span<const TokenId> sorted) const {
  std::vector<TrieNode> nodes;
  std::vector<std::size_t> path;
  const auto close_to = [&](std::size_t depth) {
    for (; path.size() > depth; path.pop_back()) nodes[path.back()].end = static_cast<std::uint32_t>(nodes.size());
  };
  std::span<const std::uint8_t> previous;
  for (const TokenId token : sorted) {
    const auto bytes = bytes_of(token);
    close_to(std::ranges::mismatch(bytes, previous).in1 - bytes.begin());
    while (path.size() < bytes.size()) {
      const std::uint8_t byte = bytes[path.size()];
      path.push_back(nodes.size());
      nodes.push_back({kNoToken, 0, static_cast<std::uint16_t>(path.size()), byte});
    }
    nodes.back().token = token;
    previous = bytes;
  }
  close_to(0);
  return nodes;
}

void TokenTrie::find_writable(Ranges single) {
  const auto is_token = [&](int byte) { return firsts_[byte] >= 0 && all_[firsts_[byte]].token != kNoToken; };
  bool continuations = true;
  for (int byte = 0x80; byte < 0xc0; ++byte) continuations &= is_token(byte);
  for (int byte = 0xc0; continuations && byte < 0x100; ++byte) {
    const auto partial = Partial{}.after(static_cast<std::uint8_t>(byte));
    if (partial && is_token(byte)) single.push_back(partial->range());
  }
  writable_ = merged(std::move(single));
}

}  // namespace steerbeam
