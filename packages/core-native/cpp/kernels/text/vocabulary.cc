#include "kernels/text/vocabulary.h"

namespace steerbeam::text {
namespace {

std::uint32_t hash_of(Token token) {
  std::uint64_t hash = token.size();
  for (const char32_t c : token) hash = (hash ^ c) * 0x9E3779B97F4A7C15;
  return static_cast<std::uint32_t>(hash >> 32);
}

}  // namespace

inline std::uint32_t Vocabulary::slot_of(Token token, std::uint32_t hash) const {
  const auto mask = static_cast<std::uint32_t>(slots_.size() - 1);
  std::uint32_t slot = hash & mask;
  for (; slots_[slot] != kAbsent; slot = (slot + 1) & mask) {
    const Entry& entry = entries_[slots_[slot]];
    if (entry.hash == hash && spelling(entry) == token) break;
  }
  return slot;
}

Symbol Vocabulary::find(Token token) const { return slots_[slot_of(token, hash_of(token))]; }

Symbol Vocabulary::add(Token token) {
  const std::uint32_t hash = hash_of(token);
  const std::uint32_t slot = slot_of(token, hash);
  if (slots_[slot] != kAbsent) return slots_[slot];
  const auto added = static_cast<Symbol>(entries_.size());
  slots_[slot] = added;
  entries_.push_back({hash, slot, letters_.size(), token.size()});
  letters_.insert(letters_.end(), token.begin(), token.end());
  if (entries_.size() * 4 > slots_.size()) {
    slots_.assign(slots_.size() * 2, kAbsent);
    for (Symbol symbol = 1; symbol <= added; ++symbol) {
      Entry& entry = entries_[symbol];
      entry.slot = slot_of(spelling(entry), entry.hash);
      slots_[entry.slot] = symbol;
    }
  }
  return added;
}

void Vocabulary::clear() {
  for (const Entry& entry : entries_) slots_[entry.slot] = kAbsent;
  entries_.resize(1);
  letters_.clear();
}

void NumberedTexts::add_reference(std::span<const Token> tokens) {
  for (const Token token : tokens) references_.push(vocabulary_.add(token));
  references_.end_sequence();
}

Symbols NumberedTexts::number_candidate(std::span<const Token> tokens) {
  candidate_.clear();
  for (const Token token : tokens) candidate_.push_back(vocabulary_.find(token));
  return candidate_;
}

}  // namespace steerbeam::text
