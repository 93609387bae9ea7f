#include "kernels/search/select.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/search/edited_row.h"

namespace steerbeam {
namespace {

// A number in (0, 1) that depends on the seed and the token alone: output `token` of the SplitMix64 generator.
double uniform(std::uint64_t seed, TokenId token) {
  std::uint64_t bits = seed + (static_cast<std::uint64_t>(token) + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return (static_cast<double>((bits ^ (bits >> 31)) >> 32) + 0.5) * 0x1p-32;
}

double gumbel(double u) { return -std::log(-std::log(u)); }

// The length of the shortest prefix that holds `top_p` of the mass, if there is one.
std::optional<std::size_t> nucleus_size(std::span<const Scored> ranked, double log_mass, const Query& query) {
  double mass = 0;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    mass += std::exp(ranked[i].score / query.temperature - log_mass);
    if (mass >= query.top_p && i + 1 >= static_cast<std::size_t>(query.keep)) return i + 1;
  }
  return std::nullopt;
}

// The tokens that top-k and then top-p leave. At least one of the two is in force.
std::vector<Scored> shortlist(const EditedRow& row, const Query& query) {
  if (query.top_k > 0) {
    auto ranked = row.best(std::max(query.top_k, query.keep), true);
    if (query.top_p == 1 || ranked.empty()) return ranked;
    double sum = 0;
    for (const Scored& each : ranked) sum += std::exp((each.score - ranked[0].score) / query.temperature);
    const double log_mass = ranked[0].score / query.temperature + std::log(sum);
    ranked.resize(nucleus_size(ranked, log_mass, query).value_or(ranked.size()));
    return ranked;
  }
  // A nucleus is nearly always small, so look at a few tokens before sorting many.
  const double log_mass = row.log_mass(query.temperature);
  for (std::size_t count = 32;; count *= 4) {
    auto ranked = row.best(count);
    const auto size = nucleus_size(ranked, log_mass, query);
    if (size) ranked.resize(*size);
    if (size || count >= row.size()) return ranked;
  }
}

// Draws without replacement: the largest of score / temperature + Gumbel noise. The results hold those keys.
std::vector<Scored> draw(const EditedRow& row, const Query& query) {
  const auto count = static_cast<std::size_t>(query.count);
  std::vector<Scored> drawn;  // A heap with the weakest in front.
  double weakest = kImpossible;
  const auto offer = [&](TokenId token, double score) {
    const double u = uniform(query.seed, token);
    const double tempered = score / query.temperature;
    // The noise is below -ln(1 - u), and so below ln 2 times the magnitude of its binary exponent.
    if (tempered - std::ilogb(1 - u) * 0.6932 < weakest) return;
    drawn.push_back({token, tempered + gumbel(u)});
    std::ranges::push_heap(drawn, outranks);
    if (drawn.size() > count) {
      std::ranges::pop_heap(drawn, outranks);
      drawn.pop_back();
    }
    if (drawn.size() == count) weakest = drawn.front().score;
  };
  if (query.top_k > 0 || query.top_p < 1) {
    for (const Scored& each : shortlist(row, query)) offer(each.token, each.score);
  } else {
    constexpr double kLargestNoise = 23;
    row.for_each_above([&] { return (weakest - kLargestNoise) * query.temperature; }, offer);
  }
  std::ranges::sort_heap(drawn, outranks);
  return drawn;
}

}  // namespace

Answer select(std::span<const float> logits, const Query& query, Isa isa) {
  const EditedRow row(logits, query, isa);
  Answer answer{.log_sum_exp = row.log_sum_exp(), .log_mass = row.log_mass(1), .ranked = {}, .scored = {}};
  const auto candidate = [&](TokenId token, double key) {
    return Candidate{token, row.score(token), row.log_prob(token), key};
  };
  if (query.count > 0) {
    for (const Scored& each : query.sample ? draw(row, query) : row.best(query.count)) {
      answer.ranked.push_back(candidate(each.token, each.score));
    }
  }
  for (const TokenId token : query.scored) answer.scored.push_back(candidate(token, row.score(token)));
  return answer;
}

}  // namespace steerbeam
