#include "kernels/search/query.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>

namespace steerbeam {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kSmallest = 1e-6;
constexpr double kLargest = 1e30;

class Reader {
 public:
  explicit Reader(std::span<const double> values) : values_(values) {}

  bool done() const { return values_.empty(); }

  double real(const char* name, double min, double max) {
    if (done()) throw std::invalid_argument(std::string("A packed query ends before its ") + name + ".");
    const double value = values_.front();
    values_ = values_.subspan(1);
    if (!(value >= min && value <= max)) {
      throw std::invalid_argument(std::string("A query's ") + name + " is out of range: " + std::to_string(value));
    }
    return value;
  }

  std::int32_t below(const char* name, std::size_t limit = INT32_MAX) {
    return static_cast<std::int32_t>(real(name, 0, static_cast<double>(limit) - 1));
  }

 private:
  std::span<const double> values_;
};

// Sorts by token, and folds the edits of one token into one.
void merge_edits(std::vector<Edit>& edits) {
  std::ranges::stable_sort(edits, {}, &Edit::token);
  std::size_t size = 0;
  for (const Edit& edit : edits) {
    if (size > 0 && edits[size - 1].token == edit.token) {
      edits[size - 1].penalised |= edit.penalised;
      edits[size - 1].bias += edit.bias;
    } else {
      edits[size++] = edit;
    }
  }
  edits.resize(size);
}

using Masks = std::vector<decltype(Query::mask)>;

Masks::value_type read_mask(Reader& in, std::size_t vocabulary, Masks& masks) {
  const std::size_t number = in.below("mask", masks.size() + 1);
  if (number < masks.size()) return masks[number];
  const double size = static_cast<double>((vocabulary + 31) / 32);
  std::vector<std::uint32_t> words(static_cast<std::size_t>(in.real("mask's length", size, size)));
  for (std::uint32_t& word : words) word = static_cast<std::uint32_t>(in.real("mask", 0, UINT32_MAX));
  return masks.emplace_back(std::make_shared<const std::vector<std::uint32_t>>(std::move(words)));
}

Query read_query(Reader& in, std::size_t rows, std::size_t vocabulary, std::size_t shelves, Masks& masks) {
  Query query;
  query.row = static_cast<std::int32_t>(in.real("row", -static_cast<double>(shelves), static_cast<double>(rows) - 1));
  query.shelf = in.below("shelf", query.row < 0 ? 1 : shelves + 1) - 1;
  if (query.shelf >= 0) return query;
  query.count = in.below("count");
  query.normalise = in.below("normalise", 2);
  query.penalty = in.real("penalty", kSmallest, 1 / kSmallest);
  query.sample = in.below("sample", 2);
  query.temperature = in.real("temperature", kSmallest, 1 / kSmallest);
  query.top_k = in.below("topK");
  query.top_p = in.real("topP", 0, 1);
  query.min_p = in.real("minP", 0, 1);
  query.typical_p = in.real("typicalP", 0, 1);
  query.keep = in.below("keep");
  query.seed = static_cast<std::uint64_t>(in.real("seed", 0, 0x1p53));
  for (auto left = in.below("penalised tokens"); left > 0; --left) {
    query.edits.push_back({in.below("penalised token", vocabulary), true, 0});
  }
  for (auto left = in.below("banned tokens"); left > 0; --left) {
    query.edits.push_back({in.below("banned token", vocabulary), false, -kInfinity});
  }
  for (auto left = in.below("biases"); left > 0; --left) {
    const TokenId token = in.below("biased token", vocabulary);
    query.edits.push_back({token, false, in.real("bias", -kInfinity, kLargest)});
  }
  for (auto left = in.below("scored tokens"); left > 0; --left) {
    query.scored.push_back(in.below("scored token", vocabulary));
  }
  query.mask = read_mask(in, vocabulary, masks);
  merge_edits(query.edits);
  return query;
}

}  // namespace

std::vector<Query> unpack_queries(std::span<const double> packed, std::size_t rows, std::size_t vocabulary,
                                  std::size_t shelves) {
  std::vector<Query> queries;
  Masks masks(1);
  for (Reader in(packed); !in.done();) queries.push_back(read_query(in, rows, vocabulary, shelves, masks));
  return queries;
}

void pack_answer(const Answer& answer, std::vector<double>& packed) {
  packed.insert(packed.end(), {answer.log_sum_exp, answer.log_mass});
  for (const auto* list : {&answer.ranked, &answer.scored}) {
    packed.push_back(static_cast<double>(list->size()));
    for (const Candidate& each : *list) {
      packed.insert(packed.end(), {static_cast<double>(each.token), each.score, each.log_prob, each.key});
    }
  }
}

}  // namespace steerbeam
