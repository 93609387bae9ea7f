// A vocabulary's tokens by their bytes, laid out for walks that skip whole branches.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/grammar/characters.h"
#include "kernels/search/query.h"

namespace steerbeam {

constexpr TokenId kNoToken = -1;

// Nodes lie in depth-first order, so a node's descendants follow it, up to `end`.
struct TrieNode {
  TokenId token;
  std::uint32_t end;
  std::uint16_t depth;  // 1 for a token's first byte.
  std::uint8_t byte;
};

using Mask = std::vector<std::uint32_t>;

inline void allow(std::span<std::uint32_t> mask, TokenId token) { mask[token >> 5] |= 1u << (token & 31); }

class TokenTrie {
 public:
  // Longer tokens are left out.
  static constexpr std::size_t kLongestToken = 1024;

  // Token t is bytes[offsets[t], offsets[t + 1]). `size` is that of a row of logits. `ends` end a text, whatever they
  // spell. Throws std::invalid_argument if these do not fit together.
  TokenTrie(std::span<const std::uint8_t> bytes, std::span<const std::int32_t> offsets, std::int32_t size,
            std::span<const TokenId> ends);

  std::int32_t size() const { return size_; }
  std::size_t mask_words() const { return (static_cast<std::size_t>(size_) + 31) / 32; }
  std::size_t longest() const { return longest_; }
  std::span<const TokenId> ends() const { return ends_; }
  std::span<const std::uint8_t> bytes_of(TokenId token) const;
  // The characters that are a token, or whose bytes each are.
  const Ranges& writable() const { return writable_; }

  std::span<const TrieNode> nodes() const { return all_; }
  // Among `nodes`. A null `parent` is the root.
  const TrieNode* child(const TrieNode* parent, std::uint8_t byte) const;
  // Of tokens with the same bytes, the tries hold the last. These are the others, each with that one.
  std::span<const std::pair<TokenId, TokenId>> twins() const { return twins_; }

  // Most tokens are plain characters alone, and a free string allows them with no walk. These are those of at most so
  // many characters, and the trie of all the others.
  const Mask& plain(std::size_t characters) const { return plain_[std::min(characters, plain_.size() - 1)]; }
  std::span<const TrieNode> others() const { return others_; }

 private:
  std::vector<TrieNode> trie_of(std::span<const TokenId> sorted) const;
  void find_writable(Ranges single);

  std::vector<std::uint8_t> bytes_;
  std::vector<std::int32_t> offsets_;
  std::int32_t size_;
  std::vector<TokenId> ends_;
  std::size_t longest_ = 0;
  std::vector<TrieNode> all_;
  std::vector<TrieNode> others_;
  std::array<std::int32_t, 256> firsts_;  // The root's children, or -1.
  std::vector<std::pair<TokenId, TokenId>> twins_;
  std::vector<Mask> plain_;
  Ranges writable_;
};

}  // namespace steerbeam
