#include "kernels/grammar/token_matcher.h"

#include <algorithm>
#include <stdexcept>

namespace steerbeam {
namespace {

constexpr auto kDead = Automaton::kDead;
// No way to finish is longer: a character weighs at least 1, and has at most 4 bytes.
constexpr std::size_t kLongestWay = 4 * Grammar::kTooLong;

}  // namespace

TokenMatcher::TokenMatcher(std::shared_ptr<const TokenTrie> trie, std::span<const std::int32_t> sets,
                           std::span<const std::int32_t> edges)
    : trie_(std::move(trie)), grammar_(sets, edges, trie_->writable()), automaton_(grammar_, trie_->writable()) {}

TokenMatcher::StateId TokenMatcher::known(StateId id) const {
  if (static_cast<std::size_t>(id) >= size()) throw std::out_of_range("The matcher has no such state.");
  return id;
}

std::int32_t TokenMatcher::weight(std::int32_t entry) const {
  return static_cast<std::size_t>(entry) < grammar_.size() ? grammar_[entry].cost : Grammar::kNever;
}

TokenMatcher::StateId TokenMatcher::start(std::int32_t entry) {
  return weight(entry) == Grammar::kNever ? kDead : automaton_.start(entry);
}

TokenMatcher::StateId TokenMatcher::advance(StateId id, TokenId token) {
  if (token < 0 || token >= trie_->size()) throw std::out_of_range("The vocabulary has no such token.");
  known(id);
  for (const std::uint8_t byte : trie_->bytes_of(token)) {
    if ((id = automaton_.next(id, byte)) == kDead) break;
  }
  return id;
}

TokenMatcher::Finish& TokenMatcher::finish_of(StateId id) {
  if (finishes_.size() < size()) finishes_.resize(size());
  return finishes_[id];
}

TokenMatcher::Way TokenMatcher::way(StateId id) {
  std::vector<StateId> unknown;
  StateId at = known(id);
  while (at != kDead && finish_of(at).way.tokens < 0 && unknown.size() < kLongestWay) {
    if (automaton_.accepts(at)) {
      finish_of(at).way = {0, kNoToken};
      break;
    }
    unknown.push_back(at);
    finish_of(at).byte = automaton_.finishing_byte(at);
    at = automaton_.next(at, finish_of(at).byte);
  }
  for (auto each = unknown.rbegin(); each != unknown.rend(); ++each) {
    const Way found = first_tokens(*each);
    finish_of(*each).way = found;
  }
  return finish_of(id).way;
}

// The ways from the states further along are known.
TokenMatcher::Way TokenMatcher::first_tokens(StateId id) {
  Way best{kNoWay, kNoToken};
  for (const TrieNode* node = nullptr; !automaton_.accepts(id);) {
    node = trie_->child(node, finish_of(id).byte);
    id = automaton_.next(id, finish_of(id).byte);
    if (!node || id == kDead) break;
    const std::int32_t rest = finish_of(id).way.tokens;
    if (node->token != kNoToken && rest >= 0 && rest < best.tokens) best = {rest + 1, node->token};
  }
  return best;
}

template <typename Visit>
bool TokenMatcher::walk(std::span<const TrieNode> nodes, std::size_t first, std::size_t end, StateId id, Visit visit) {
  if (first == end) return true;
  StateId path[TokenTrie::kLongestToken + 1];
  path[nodes[first].depth - 1] = id;
  for (std::size_t at = first; at < end;) {
    const TrieNode& node = nodes[at];
    const StateId next = automaton_.next(path[node.depth - 1], node.byte);
    if (next == kDead) {
      at = node.end;
      continue;
    }
    if (node.token != kNoToken && !visit(node.token, next)) return false;
    path[node.depth] = next;
    ++at;
  }
  return true;
}

void TokenMatcher::fill_mask(StateId id, std::int32_t room, std::span<std::uint32_t> mask) {
  const std::int32_t plain = automaton_.plain_room(known(id));
  auto nodes = trie_->nodes();
  if (plain >= 0 && room == kAnyRoom) {
    std::ranges::copy(trie_->plain(plain), mask.begin());
    nodes = trie_->others();
  }
  walk(nodes, 0, nodes.size(), id, [&](TokenId token, StateId next) {
    if (room == kAnyRoom || way(next).tokens < room) allow(mask, token);
    return true;
  });
  for (const auto& [twin, token] : trie_->twins()) {
    if (mask[token >> 5] >> (token & 31) & 1) allow(mask, twin);
  }
  if (!automaton_.accepts(id)) return;
  for (const TokenId token : trie_->ends()) allow(mask, token);
}

TokenMatcher::Run TokenMatcher::run(StateId id) {
  Run run{};
  for (known(id); !automaton_.accepts(id) && run.bytes.size() < kLongestWay;) {
    int only = 0, count = 0;
    for (int byte = 0; byte < 0x100 && count < 2; ++byte) {
      if (automaton_.next(id, static_cast<std::uint8_t>(byte)) == kDead) continue;
      only = byte;
      ++count;
    }
    if (count != 1) break;
    run.bytes.push_back(static_cast<std::uint8_t>(only));
    id = automaton_.next(id, run.bytes.back());
  }

  const auto nodes = trie_->nodes();
  const auto reaches_past = [&](std::size_t from) {
    const TrieNode* node = nullptr;
    for (const std::uint8_t byte : std::span(run.bytes).subspan(from)) {
      if (!(node = trie_->child(node, byte))) return false;
    }
    return !walk(nodes, node - nodes.data() + 1, node->end, id, [](TokenId, StateId) { return false; });
  };
  run.settled = run.bytes.size() - std::min(run.bytes.size(), trie_->longest());
  while (run.settled < run.bytes.size() && !reaches_past(run.settled)) ++run.settled;
  return run;
}

}  // namespace steerbeam
