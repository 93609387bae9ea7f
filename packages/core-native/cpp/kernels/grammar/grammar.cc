#include "kernels/grammar/grammar.h"

#include <algorithm>
#include <queue>
#include <stdexcept>
#include <tuple>

namespace steerbeam {
namespace {

constexpr std::int32_t kMostStates = 1 << 20;
constexpr std::int32_t kMostWeight = 255;
constexpr std::size_t kEdgeWidth = 6;

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// For each state, the numbers of the edges that `touched` lists it for.
template <typename Touched>
auto edges_by_state(std::span<const Edge> edges, std::size_t states, Touched touched) {
  std::vector<std::uint32_t> starts(states + 2);
  for (const Edge& edge : edges) touched(edge, [&](std::int32_t state) { ++starts[state + 2]; });
  for (std::size_t at = 2; at < starts.size(); ++at) starts[at] += starts[at - 1];
  std::vector<const Edge*> listed(starts.back());
  for (const Edge& edge : edges) touched(edge, [&](std::int32_t state) { listed[starts[state + 1]++] = &edge; });
  return [starts = std::move(starts), listed = std::move(listed)](std::int32_t state) {
    return std::span(listed).subspan(starts[state], starts[state + 1] - starts[state]);
  };
}

}  // namespace

std::int32_t filler_rank(std::int32_t code_point) {
  const auto within = [&](char first, char last) { return code_point >= first && code_point <= last; };
  // What closes a value comes first, so that of two ways on that weigh the same, a completion takes the plainer.
  const int group = within('"', '"')   ? 0
                    : within('a', 'z') ? 1
                    : within('0', '9') ? 2
                    : within('A', 'Z') ? 3
                    : within(' ', '~') ? 4
                    : code_point > 127 ? 5
                                       : 6;
  return group * (kLastCodePoint + 1) + code_point;
}

Grammar::Grammar(std::span<const std::int32_t> sets, std::span<const std::int32_t> edges, const Ranges& writable) {
  read_sets(sets, writable);
  read_edges(edges);
  find_costs();
  std::erase_if(edges_, [&](const Edge& edge) { return cost_along(edge) >= kNever; });
  std::ranges::stable_sort(edges_, {}, &Edge::from);
  for (auto first = edges_.begin(); first != edges_.end();) {
    const auto last = std::find_if(first, edges_.end(), [&](const Edge& edge) { return edge.from != first->from; });
    states_[first->from].edges = {first, last};
    states_[first->from].reads_plain = std::any_of(first, last, [&](const Edge& edge) { return reads_plain(edge); });
    first = last;
  }
  find_free(&GrammarState::free);
  find_free(&GrammarState::free_within_budget);
}

void Grammar::read_sets(std::span<const std::int32_t> values, const Ranges& writable) {
  while (!values.empty()) {
    const auto count = static_cast<std::size_t>(values[0]);
    require(count <= (values.size() - 1) / 2, "A set of characters is cut short.");
    CharacterSet set{{}, {}, false, -1};
    for (std::size_t at = 0; at < count; ++at) {
      const Range range{values[1 + 2 * at], values[2 + 2 * at]};
      require(range.first >= 0 && range.first <= range.last && range.last <= kLastCodePoint, "A range is not valid.");
      set.ranges.push_back(range);
    }
    set.ranges = merged(std::move(set.ranges));
    for (const Range& range : plain_characters()) set.has_plain |= first_in(set.ranges, range).has_value();
    set.favourite = first_in_both(set.ranges, writable, {0x80, kLastCodePoint}).value_or(-1);
    for (const Range& range : set.ranges) {
      for (std::int32_t each = range.first; each <= std::min(range.last, 0x7f); ++each) {
        set.ascii.set(each);
        const bool better = set.favourite < 0 || filler_rank(each) < filler_rank(set.favourite);
        if (better && covers(writable, {each, each})) set.favourite = each;
      }
    }
    sets_.push_back(std::move(set));
    values = values.subspan(1 + 2 * count);
  }
}

void Grammar::read_edges(std::span<const std::int32_t> values) {
  require(values.size() % kEdgeWidth == 0, "An edge is cut short.");
  std::int32_t last = kEnd;
  const auto state = [&](std::int32_t value) {
    require(value >= 0 && value < kMostStates, "A state is out of range.");
    last = std::max(last, value);
    return value;
  };
  for (; !values.empty(); values = values.subspan(kEdgeWidth)) {
    const std::int32_t kind = values[2];
    require(kind >= Edge::kCharacter && kind <= Edge::kCall, "An edge's kind is not known.");
    const Edge edge{state(values[0]), state(values[1]), Edge::Kind{kind}, values[3], values[4], values[5]};
    require(edge.from != kEnd && edge.budget >= 0, "An edge leaves the end, or has a negative budget.");
    if (kind == Edge::kCall) state(edge.what);
    if (kind == Edge::kCharacter) {
      require(static_cast<std::size_t>(edge.what) < sets_.size(), "An edge's set is not known.");
      require(edge.budget <= 1 && edge.weight >= 1 && edge.weight <= kMostWeight, "A character's cost is not valid.");
    }
    edges_.push_back(edge);
  }
  states_.assign(last + 1, {{}, kNever, 0, false, false, false});
}

bool Grammar::reads_plain(const Edge& edge) const { return edge.kind == Edge::kCharacter && set_of(edge).has_plain; }

std::int32_t Grammar::cost_along(const Edge& edge) const {
  std::int32_t own = 0;
  if (edge.kind == Edge::kCharacter) own = set_of(edge).favourite < 0 ? kNever : edge.weight;
  if (edge.kind == Edge::kCall) own = states_[edge.what].need > edge.budget ? kNever : states_[edge.what].cost;
  const std::int32_t cost = own + states_[edge.to].cost;
  return cost >= kNever ? kNever : std::min(cost, kTooLong);
}

// Knuth's form of Dijkstra's algorithm: a call is known once both its rule and what follows it are.
void Grammar::find_costs() {
  const auto waiting_on = edges_by_state(edges_, size(), [](const Edge& edge, auto list) {
    list(edge.to);
    if (edge.kind == Edge::kCall) list(edge.what);
  });
  using Offer = std::tuple<std::int32_t, std::int32_t, std::int32_t>;  // Cost, need and state.
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  for (offers.emplace(0, 0, kEnd); !offers.empty();) {
    const auto [cost, need, state] = offers.top();
    offers.pop();
    if (states_[state].cost != kNever) continue;
    states_[state].cost = cost;
    states_[state].need = need;
    most_need_ = std::max(most_need_, need);
    for (const Edge* edge : waiting_on(state)) {
      if (states_[edge->from].cost != kNever || cost_along(*edge) == kNever) continue;
      const std::int32_t spent = edge->kind == Edge::kCharacter ? edge->budget : 0;
      offers.emplace(cost_along(*edge), states_[edge->to].need + spent, edge->from);
    }
  }
}

// A state is free if its edges to free states have every plain character. Those that fail are struck off in turn.
void Grammar::find_free(bool GrammarState::* flag) {
  const bool budgeted = flag == &GrammarState::free_within_budget;
  const auto holds = [&](const GrammarState& state) {
    const auto counts = [&](const Edge& edge) {
      if (edge.kind != Edge::kCharacter || !(states_[edge.to].*flag)) return false;
      if (states_[edge.to].cost > state.cost + kMostWeight) return false;
      return !budgeted || (edge.budget == 1 && states_[edge.to].need <= std::max(0, state.need - 1));
    };
    const auto is_wide = [&](const Edge& edge) { return counts(edge) && set_of(edge).ranges.back().last > 0xffff; };
    if (std::ranges::none_of(state.edges, is_wide)) return false;
    // Any other way on might read plain characters past the budget.
    const auto strays = [&](const Edge& edge) {
      return edge.kind != Edge::kCharacter || (reads_plain(edge) && !counts(edge));
    };
    if (budgeted && std::ranges::any_of(state.edges, strays)) return false;
    Ranges all;
    for (const Edge& edge : state.edges) {
      if (counts(edge)) all.insert(all.end(), set_of(edge).ranges.begin(), set_of(edge).ranges.end());
    }
    all = merged(std::move(all));
    return std::ranges::all_of(plain_characters(), [&](Range range) { return covers(all, range); });
  };
  const auto into = edges_by_state(edges_, size(), [](const Edge& edge, auto list) { list(edge.to); });
  std::vector<std::int32_t> doubted(size());
  for (std::size_t state = 0; state < size(); ++state) {
    states_[state].*flag = true;
    doubted[state] = static_cast<std::int32_t>(state);
  }
  std::vector<bool> listed(size(), true);
  // In rounds, so that a state with many edges is not judged again for each of them.
  for (std::vector<std::int32_t> next; !doubted.empty(); doubted.swap(next), next.clear()) {
    for (const std::int32_t state : doubted) {
      listed[state] = false;
      if (holds(states_[state])) continue;
      states_[state].*flag = false;
      for (const Edge* edge : into(state)) {
        if (listed[edge->from] || !(states_[edge->from].*flag)) continue;
        listed[edge->from] = true;
        next.push_back(edge->from);
      }
    }
  }
}

}  // namespace steerbeam
