#include "kernels/search/select.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace steerbeam {
namespace {

// A nucleus is nearly always small, so a few tokens are looked at before many are sorted.
constexpr std::size_t kUsualNucleus = 32;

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

// Of scores that come best first, over the temperature.
double log_mass_of(std::span<const Scored> ranked, const Query& query) {
  double sum = 0;
  for (const Scored& each : ranked) sum += std::exp((each.score - ranked[0].score) / query.temperature);
  return ranked[0].score / query.temperature + std::log(sum);
}

// The length of the prefix that min-p (Nguyen et al., 2025) leaves, if it removes any.
std::optional<std::size_t> likely_size(std::span<const Scored> ranked, const Query& query) {
  for (std::size_t i = query.keep; query.min_p > 0 && i < ranked.size(); ++i) {
    if (std::exp((ranked[i].score - ranked[0].score) / query.temperature) < query.min_p) return i;
  }
  return std::nullopt;
}

// The tokens that top-k, top-p and min-p leave, best first.
template <typename Row>
std::vector<Scored> likeliest(Row& row, const Query& query) {
  const bool limited = query.top_k > 0;
  const double whole_mass = !limited && query.top_p < 1 ? row.log_mass(query.temperature) : 0;
  const std::size_t usual = query.top_p < 1 || query.min_p > 0 ? kUsualNucleus : row.size();
  for (std::size_t count = limited ? std::max(query.top_k, query.keep) : usual;; count *= 4) {
    auto ranked = row.best(count, limited);
    if (ranked.empty()) return ranked;
    auto size = likely_size(ranked, query);
    if (query.top_p < 1) {
      const auto nucleus = nucleus_size(ranked, limited ? log_mass_of(ranked, query) : whole_mass, query);
      if (nucleus) size = std::min(*nucleus, size.value_or(*nucleus));
    }
    if (size) ranked.resize(*size);
    if (size || limited || count >= row.size()) return ranked;
  }
}

// Keeps the tokens whose surprise is nearest the entropy, until they hold `typical_p` (Meister et al., 2023).
void keep_typical(std::vector<Scored>& ranked, const Query& query) {
  const double log_mass = log_mass_of(ranked, query);
  const auto surprise = [&](const Scored& each) { return log_mass - each.score / query.temperature; };
  double entropy = 0, mass = 0;
  for (const Scored& each : ranked) entropy += std::exp(-surprise(each)) * surprise(each);
  const auto distance = [&](const Scored& each) { return std::abs(surprise(each) - entropy); };
  std::ranges::stable_sort(ranked, {}, distance);
  std::size_t last = 0;
  while (last + 1 < ranked.size() && (mass += std::exp(-surprise(ranked[last]))) < query.typical_p) ++last;
  const auto end = std::ranges::upper_bound(ranked, distance(ranked[last]), {}, distance);
  ranked.resize(std::min<std::size_t>(ranked.size(), std::max<std::ptrdiff_t>(end - ranked.begin(), query.keep)));
}

// The tokens that the filters leave, in transformers' order. At least one is in force.
template <typename Row>
std::vector<Scored> shortlist(Row& row, const Query& query) {
  auto ranked = likeliest(row, query);
  if (query.typical_p < 1 && !ranked.empty()) keep_typical(ranked, query);
  return ranked;
}

// Draws without replacement: the largest of score / temperature + Gumbel noise. The results hold those keys.
template <typename Row>
std::vector<Scored> draw(Row& row, const Query& query) {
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
  if (!draws_from_all(query)) {
    for (const Scored& each : shortlist(row, query)) offer(each.token, each.score);
  } else {
    constexpr double kLargestNoise = 23;
    row.for_each_above([&] { return (weakest - kLargestNoise) * query.temperature; }, offer);
  }
  std::ranges::sort_heap(drawn, outranks);
  return drawn;
}

// An excerpt, read as an `EditedRow` is. It notes when it is asked for more than it is sure of.
class PartialRow {
 public:
  explicit PartialRow(const Excerpt& excerpt) : excerpt_(excerpt) {
    for (const auto& [token, score, logit] : excerpt.best) {
      if (score > kImpossible) ranked_.push_back({token, score});
    }
    std::ranges::sort(ranked_, outranks);
    whole_ = ranked_.size() < excerpt.best.size() || ranked_.size() == size();
    for (const auto* list : {&excerpt.best, &excerpt.scored}) known_.insert(known_.end(), list->begin(), list->end());
    std::ranges::sort(known_, {}, &Excerpt::Token::token);
  }

  bool fell_short() const { return short_; }

  std::size_t size() const { return excerpt_.vocabulary; }
  double log_sum_exp() const { return excerpt_.log_sum_exp; }
  double log_prob(TokenId token) const { return find(token).logit - log_sum_exp(); }
  double score(TokenId token) const { return find(token).score; }
  double log_mass(double temperature) const {
    return temperature == 1 ? excerpt_.log_mass : excerpt_.tempered_log_mass;
  }

  std::vector<Scored> best(std::size_t count, bool ties = false) {
    // Tokens that tie with the excerpt's last may have been left out of it.
    if (!whole_ && (count > ranked_.size() || ranked_[count - 1].score == ranked_.back().score)) short_ = true;
    count = std::min(count, ranked_.size());
    while (ties && count < ranked_.size() && ranked_[count].score == ranked_[count - 1].score) ++count;
    return {ranked_.begin(), ranked_.begin() + count};
  }

  // Only a draw from all tokens calls this, and then the excerpt holds the winners.
  template <typename Floor, typename Visit>
  void for_each_above(Floor, Visit visit) const {
    for (const Scored& each : ranked_) visit(each.token, each.score);
  }

 private:
  const Excerpt::Token& find(TokenId token) const {
    return *std::ranges::lower_bound(known_, token, {}, &Excerpt::Token::token);
  }

  const Excerpt& excerpt_;
  std::vector<Scored> ranked_;
  std::vector<Excerpt::Token> known_;
  bool whole_;  // Whether it has every token that is possible.
  bool short_ = false;
};

template <typename Row>
Answer answer_from(Row& row, const Query& query) {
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

}  // namespace

Answer select(std::span<const float> logits, const Query& query, Isa isa) {
  const EditedRow row(logits, query, isa);
  return answer_from(row, query);
}

std::optional<Answer> select(const Excerpt& excerpt, const Query& query) {
  if (!std::isfinite(excerpt.log_sum_exp))
    throw std::domain_error("The model gave logits that are not finite numbers.");
  PartialRow row(excerpt);
  Answer answer = answer_from(row, query);
  if (row.fell_short()) return std::nullopt;
  return answer;
}

std::size_t usual_excerpt(const Query& query) {
  // Room for a few ties.
  constexpr std::size_t kSpare = 4;
  if (query.count == 0 || !query.sample || draws_from_all(query)) return query.count + kSpare;
  return (query.top_k > 0 ? std::max(query.top_k, query.keep) : 4 * kUsualNucleus) + kSpare;
}

bool draws_from_all(const Query& query) {
  return query.sample && query.top_k == 0 && query.top_p == 1 && query.min_p == 0 && query.typical_p == 1;
}

void write_noise(const Query& query, std::span<float> noise) {
  for (TokenId token = 0; token < std::ssize(noise); ++token)
    noise[token] = static_cast<float>(query.temperature * gumbel(uniform(query.seed, token)));
}

}  // namespace steerbeam
