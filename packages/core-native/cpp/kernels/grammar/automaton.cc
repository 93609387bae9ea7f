#include "kernels/grammar/automaton.h"

#include <algorithm>
#include <set>
#include <stdexcept>

namespace steerbeam {
namespace {

// A state takes a little over 1 kB.
constexpr std::size_t kMostStates = 1 << 18;
constexpr std::size_t kMostThreadsHeld = 1 << 23;
constexpr std::size_t kMostFrames = 1 << 20;
// Alternatives that nest can double the readings at each level. Past this many, the heaviest are dropped.
constexpr std::size_t kMostThreads = 1 << 15;

[[noreturn]] void overflow() { throw std::length_error("The grammar has too many states."); }

}  // namespace

bool Automaton::State::operator==(const State& other) const {
  return threads == other.threads && partial.bits == other.partial.bits && partial.missing == other.partial.missing &&
         partial.length == other.partial.length && skipped == other.skipped && accepts == other.accepts;
}

std::size_t Automaton::Hash::operator()(const State& state) const {
  std::uint64_t hash = state.accepts;
  const auto mix = [&](std::int32_t value) { hash = (hash ^ hash >> 29 ^ value) * 0x9e3779b97f4a7c15; };
  for (const std::int32_t value : {state.partial.bits, state.partial.missing, state.skipped}) mix(value);
  for (const Thread& thread : state.threads) {
    for (const std::int32_t value : {thread.state, thread.budget, thread.stack}) mix(value);
  }
  return hash;
}

Automaton::Automaton(const Grammar& grammar, const Ranges& writable)
    : grammar_(grammar), writable_(writable), frames_{{{Grammar::kEnd, 0, 0}, 0}} {}

Automaton::StateId Automaton::start(std::int32_t entry) {
  const Thread thread{entry, Grammar::kNoBudget, 0};
  return cost_of(thread) < Grammar::kTooLong ? close({thread}, 0) : kDead;
}

Automaton::StateId Automaton::alike(StateId id, std::size_t reach) {
  const std::int32_t ample = grammar_.most_need() + static_cast<std::int32_t>(reach);
  const auto is_large = [&](const Thread& each) { return each.budget > ample && each.budget != Grammar::kNoBudget; };
  if (std::ranges::none_of(states_[id]->threads, is_large)) return id;
  State state = *states_[id];
  for (Thread& thread : state.threads) {
    if (is_large(thread)) thread.budget = ample;
  }
  std::ranges::sort(state.threads);
  return intern(std::move(state));
}

std::int32_t Automaton::plain_room(StateId id) const {
  const State& state = *states_[id];
  if (state.partial.missing > 0 || state.skipped > 0) return -1;
  // Near the greatest weight, even a free state's ways on may be too long.
  const auto is_light = [&](const Thread& thread) { return cost_of(thread) < Grammar::kTooLong / 2; };
  for (const Thread& thread : state.threads) {
    if (thread.budget == Grammar::kNoBudget && grammar_[thread.state].free && is_light(thread)) return INT32_MAX;
  }
  std::int32_t room = -1;
  for (const Thread& thread : state.threads) {
    const GrammarState& own = grammar_[thread.state];
    if (own.free_within_budget && is_light(thread)) {
      room = std::max(room, thread.budget);
    } else if (own.reads_plain) {
      return -1;
    }
  }
  return room;
}

std::uint8_t Automaton::finishing_byte(StateId id) const {
  const State& state = *states_[id];
  if (state.skipped > 0) return 0xa0;
  std::pair<std::int32_t, std::int32_t> least{INT32_MAX, 0};
  std::int32_t chosen = 0;
  for_each_edge(state, [&](const Thread& thread, const Edge& edge) {
    const CharacterSet& set = grammar_.set_of(edge);
    std::optional<std::int32_t> character = set.favourite;
    if (state.partial.missing > 0) {
      character = first_in_both(set.ranges, writable_, state.partial.range());
      if (!character) character = first_in(set.ranges, state.partial.range());
    }
    const auto after = along(thread, edge);
    if (!character || !after) return;
    const std::pair offer{edge.weight + cost_of(*after), filler_rank(*character)};
    if (offer >= least) return;
    least = offer;
    chosen = *character;
  });
  return state.partial.byte_towards(chosen);
}

std::int32_t Automaton::cost_of(const Thread& thread) const {
  return grammar_[thread.state].cost + frames_[thread.stack].cost;
}

std::optional<Automaton::Thread> Automaton::along(const Thread& thread, const Edge& edge) const {
  const bool spends = edge.kind == Edge::kCharacter && thread.budget != Grammar::kNoBudget;
  const Thread next{edge.to, thread.budget - (spends ? edge.budget : 0), thread.stack};
  if (grammar_[edge.to].need > next.budget || cost_of(next) >= Grammar::kTooLong) return std::nullopt;
  return next;
}

std::int32_t Automaton::push(const Thread& resumed) {
  if (resumed.state == Grammar::kEnd) return resumed.stack;
  if (frames_.size() >= kMostFrames) overflow();
  const auto [found, fresh] = frame_ids_.try_emplace(resumed, static_cast<std::int32_t>(frames_.size()));
  if (fresh) frames_.push_back({resumed, cost_of(resumed)});
  return found->second;
}

Automaton::StateId Automaton::compute(StateId id, std::uint8_t byte) {
  const State& state = *states_[id];
  StateId* row = rows_[id];
  if (state.skipped > 0) {
    State next = state;
    --next.skipped;
    std::fill(row + 0x80, row + 0xc0, intern(std::move(next)));
  } else if (byte >= 0x80) {
    const auto partial = state.partial.after(byte);
    row[byte] = partial ? read_part(state, *partial) : kDead;
  } else {
    // Every character that the same edges have leads the same way.
    auto same = std::bitset<128>().set();
    for_each_edge(state, [&](const Thread&, const Edge& edge) {
      const auto& ascii = grammar_.set_of(edge).ascii;
      same &= ascii[byte] ? ascii : ~ascii;
    });
    const StateId next = read(state, byte, 0);
    for (int each = 0; each < 0x80; ++each) row[each] = same[each] ? next : row[each];
  }
  return row[byte];
}

Automaton::StateId Automaton::read_part(const State& state, const Partial& partial) {
  const Range range = partial.range();
  bool any = false;
  bool uniform = partial.takes_any();
  for_each_edge(state, [&](const Thread& thread, const Edge& edge) {
    const Ranges& set = grammar_.set_of(edge).ranges;
    if (!first_in(set, range) || !along(thread, edge)) return;
    any = true;
    uniform &= covers(set, range);
  });
  if (!any) return kDead;
  return uniform ? read(state, range.first, partial.missing) : intern({state.threads, partial, 0, false});
}

Automaton::StateId Automaton::read(const State& state, std::int32_t code_point, std::int32_t skipped) {
  std::vector<Thread> threads;
  for_each_edge(state, [&](const Thread& thread, const Edge& edge) {
    const CharacterSet& set = grammar_.set_of(edge);
    if (code_point < 0x80 ? !set.ascii[code_point] : !covers(set.ranges, {code_point, code_point})) return;
    if (const auto next = along(thread, edge)) threads.push_back(*next);
  });
  return threads.empty() ? kDead : close(std::move(threads), skipped);
}

// Follows skips, calls and returns.
Automaton::StateId Automaton::close(std::vector<Thread> pending, std::int32_t skipped) {
  State state{{}, {}, skipped, false};
  std::set<Thread> seen;
  while (!pending.empty()) {
    const Thread thread = pending.back();
    pending.pop_back();
    if (thread.state == Grammar::kEnd) {
      if (thread.stack == 0) state.accepts = true;
      if (thread.stack != 0) pending.push_back(frames_[thread.stack].resumed);
      continue;
    }
    const auto edges = grammar_[thread.state].edges;
    const auto reads = [](const Edge& edge) { return edge.kind == Edge::kCharacter; };
    if (std::ranges::any_of(edges, [&](const Edge& edge) { return reads(edge) && along(thread, edge); })) {
      state.threads.push_back(thread);
    }
    if (std::ranges::all_of(edges, reads) || !seen.insert(thread).second) continue;
    if (seen.size() > kMostThreads * 8) overflow();
    for (const Edge& edge : edges) {
      const auto next = reads(edge) ? std::nullopt : along(thread, edge);
      if (!next) continue;
      const Thread entered = edge.kind == Edge::kSkip ? *next : Thread{edge.what, edge.budget, push(*next)};
      if (cost_of(entered) < Grammar::kTooLong) pending.push_back(entered);
    }
  }
  if (state.threads.size() > kMostThreads) {
    std::ranges::stable_sort(state.threads, {}, [&](const Thread& thread) { return cost_of(thread); });
    state.threads.resize(kMostThreads);
  }
  std::ranges::sort(state.threads);
  state.threads.erase(std::ranges::unique(state.threads).begin(), state.threads.end());
  return state.threads.empty() && !state.accepts ? kDead : intern(std::move(state));
}

Automaton::StateId Automaton::intern(State state) {
  if (const auto found = ids_.find(state); found != ids_.end()) return found->second;
  if (size() >= kMostStates || threads_held_ > kMostThreadsHeld) overflow();
  threads_held_ += state.threads.size();

  auto& row = row_store_.emplace_back();
  row.fill(kDead);
  if (state.partial.missing > 0 || state.skipped > 0) {
    std::fill(&row[0x80], &row[0xc0], kUnknown);
  } else {
    bool wide = false;
    for_each_edge(state,
                  [&](const Thread&, const Edge& edge) { wide |= grammar_.set_of(edge).ranges.back().last > 127; });
    std::fill(&row[0], &row[0x80], kUnknown);
    if (wide) std::fill(&row[0xc2], &row[0xf5], kUnknown);
  }
  rows_.push_back(row.data());
  const auto id = static_cast<StateId>(size());
  states_.push_back(&ids_.emplace(std::move(state), id).first->first);
  return id;
}

}  // namespace steerbeam
