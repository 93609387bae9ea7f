// A grammar as a deterministic automaton over bytes, built as far as it is used. A state is a number, so a hypothesis
// forks for free, and a text can be finished from every state.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "kernels/grammar/grammar.h"

namespace steerbeam {

class Automaton {
 public:
  using StateId = std::int32_t;
  static constexpr StateId kDead = -1;

  // `grammar` and `writable` must outlive it.
  Automaton(const Grammar& grammar, const Ranges& writable);

  // These throw std::length_error where the states would take too much memory.
  StateId start(std::int32_t entry);
  StateId next(StateId id, std::uint8_t byte) {
    const StateId known = rows_[id][byte];
    return known == kUnknown ? compute(id, byte) : known;
  }
  // A state that no token of `reach` bytes can tell from this one. Large budgets are all alike.
  StateId alike(StateId id, std::size_t reach);

  std::size_t size() const { return states_.size(); }
  bool accepts(StateId id) const { return states_[id]->accepts && states_[id]->skipped == 0; }
  // Whether it accepts, and nothing may follow.
  bool is_closed(StateId id) const { return accepts(id) && states_[id]->threads.empty(); }
  // How many plain characters may follow, whatever they are, if no longer run of them may. Otherwise -1.
  std::int32_t plain_room(StateId id) const;
  // The first byte of a lightest way to finish. It depends on the text alone, not on what else has been matched.
  std::uint8_t finishing_byte(StateId id) const;

 private:
  static constexpr StateId kUnknown = -2;

  // One reading of the text so far.
  struct Thread {
    std::int32_t state;
    std::int32_t budget;
    std::int32_t stack;  // Among `frames_`.

    auto operator<=>(const Thread&) const = default;
  };

  struct Frame {
    Thread resumed;
    std::int32_t cost;  // To finish this call's caller, and all of its callers.
  };

  struct State {
    std::vector<Thread> threads;  // Ascending. Each has a character to read.
    Partial partial;
    // Where all the characters that a partial one may become lead the same way, the threads have read it, and this many
    // continuation bytes are still to come.
    std::int32_t skipped = 0;
    bool accepts = false;

    bool operator==(const State& other) const;
  };

  struct Hash {
    std::size_t operator()(const State& state) const;
  };

  std::int32_t cost_of(const Thread& thread) const;
  // Nothing, if the text could not be finished from there.
  std::optional<Thread> along(const Thread& thread, const Edge& edge) const;
  std::int32_t push(const Thread& resumed);
  StateId compute(StateId id, std::uint8_t byte);
  StateId read_part(const State& state, const Partial& partial);
  StateId read(const State& state, std::int32_t code_point, std::int32_t skipped);
  StateId close(std::vector<Thread> threads, std::int32_t skipped);
  StateId intern(State state);

  // Calls `visit(thread, edge)` for each character edge.
  template <typename Visit>
  void for_each_edge(const State& state, Visit visit) const {
    for (const Thread& thread : state.threads) {
      for (const Edge& edge : grammar_[thread.state].edges) {
        if (edge.kind == Edge::kCharacter) visit(thread, edge);
      }
    }
  }

  const Grammar& grammar_;
  const Ranges& writable_;
  std::vector<Frame> frames_;  // The first is the empty stack.
  std::map<Thread, std::int32_t> frame_ids_;
  std::unordered_map<State, StateId, Hash> ids_;
  std::vector<const State*> states_;
  std::deque<std::array<StateId, 256>> row_store_;
  std::vector<StateId*> rows_;
  std::size_t threads_held_ = 0;
};

}  // namespace steerbeam
