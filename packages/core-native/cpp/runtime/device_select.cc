#include "runtime/device_select.h"

#include <algorithm>
#include <bit>

#include "kernels/search/select.h"
#include "runtime/device_inputs.h"

namespace steerbeam {
namespace {

using ort::shape_of;

// The graph's stand-in for -infinity, which CUDA's TopK ranks below its own padding.
constexpr float kBanned = -1e30f;
constexpr std::size_t kTotals = 3;
constexpr std::size_t kFewestEdits = 32;

// The graph's inputs, but for the logits and the count of candidates. They are padded to usual sizes.
struct Request {
  Request(std::span<const Query> queries, std::size_t vocabulary) : size(ort::usual_size(queries.size())) {
    const bool noisy = std::ranges::any_of(queries, draws_from_all);
    noise.resize(size * (noisy ? vocabulary : 1));
    const bool masked = std::ranges::any_of(queries, [](const Query& query) { return query.mask != nullptr; });
    allowed.resize(size * (masked ? vocabulary : 1), true);
    for (const Query& query : queries) scored_width = std::max(scored_width, query.scored.size());
    scored_width = ort::usual_size(scored_width);
    scored.resize(size * scored_width);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      const Query& query = queries[i];
      rows.push_back(query.row);
      normalise.push_back(query.normalise);
      temperatures.push_back(static_cast<float>(query.temperature));
      std::ranges::copy(query.scored, scored.begin() + i * scored_width);
      if (draws_from_all(query)) write_noise(query, std::span(noise).subspan(i * vocabulary, vocabulary));
      for (std::size_t token = 0; query.mask && token < vocabulary; ++token)
        allowed[i * vocabulary + token] = query.allows(token);
      for (const Edit& edit : query.edits)
        add_edit(i * vocabulary + edit.token, edit.penalised ? query.penalty : 1, edit.bias);
    }
    // No tensor is empty.
    if (places.empty()) add_edit(0, 1, 0);
    const std::size_t edits = std::bit_ceil(std::max(places.size(), kFewestEdits));
    pad_rows(places, 1, edits);
    pad_rows(rows, 1, size);
    for (auto* values : {&penalties, &biases}) pad_rows(*values, 1, edits);
    for (auto* values : {&normalise, &temperatures}) pad_rows(*values, 1, size);
  }

  void add_edit(std::size_t place, double penalty, double bias) {
    places.push_back(static_cast<std::int64_t>(place));
    penalties.push_back(static_cast<float>(penalty));
    biases.push_back(static_cast<float>(std::max<double>(bias, 2 * kBanned)));
  }

  std::size_t size, scored_width = 1;
  std::vector<std::int64_t> rows, scored, places;
  std::vector<std::uint8_t> allowed;
  std::vector<float> normalise, temperatures, noise, penalties, biases;
};

// What comes back: for each query, `count` candidates and then the scored tokens.
struct Reply {
  Reply(std::size_t queries, std::size_t candidates, std::size_t scored_width)
      : count(candidates),
        width(count + scored_width),
        tokens(queries * count),
        scores(queries * width),
        logits(queries * width),
        totals(queries * kTotals) {}

  Excerpt excerpt(std::size_t index, const Query& query, std::size_t vocabulary) const {
    const float* total = &totals[index * kTotals];
    const auto mass = [&](float value) { return total[1] <= kBanned ? kImpossible : value; };
    Excerpt row{vocabulary, total[0], mass(total[1]), mass(total[2])};
    for (std::size_t i = 0; i < count + query.scored.size(); ++i) {
      const float score = scores[index * width + i];
      (i < count ? row.best : row.scored)
          .push_back({i < count ? static_cast<TokenId>(tokens[index * count + i]) : query.scored[i - count],
                      score <= kBanned ? kImpossible : score, logits[index * width + i]});
    }
    return row;
  }

  std::size_t count, width;
  std::vector<std::int64_t> tokens;
  std::vector<float> scores, logits, totals;
};

std::vector<Answer> answer(ort::DeviceSession& graph, const ort::Binding& logits, std::span<const Query> queries,
                           std::size_t wanted, ort::Traffic& traffic) {
  const std::size_t vocabulary = logits.shape[1], count = std::min(wanted, vocabulary);
  Request request(queries, vocabulary);
  const std::size_t size = request.size;
  Reply reply(size, count, request.scored_width);
  std::vector<std::int64_t> counts = shape_of(count);
  graph.run({logits,
             {"count", counts, {}, ort::Binding::Place::kSetting},
             {"rows", request.rows},
             {"normalise", request.normalise, shape_of(size, 1)},
             {"temperatures", request.temperatures, shape_of(size, 1)},
             {"noise", request.noise, shape_of(size, request.noise.size() / size)},
             {"allowed", request.allowed.data(), request.allowed.size(), ort::kBool,
              shape_of(size, request.allowed.size() / size)},
             {"scored", request.scored, shape_of(size, request.scored_width)},
             {"places", request.places},
             {"penalties", request.penalties},
             {"biases", request.biases}},
            {{"bestTokens", reply.tokens, shape_of(size, count)},
             {"chosenScores", reply.scores, shape_of(size, reply.width)},
             {"chosenLogits", reply.logits, shape_of(size, reply.width)},
             {"totals", reply.totals, shape_of(size, kTotals)}},
            traffic);

  // A wide nucleus, or a long run of ties, needs more candidates. Only those queries are asked again.
  std::vector<Answer> answers(queries.size());
  std::vector<Query> again;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    if (auto found = select(reply.excerpt(i, queries[i], vocabulary), queries[i])) {
      answers[i] = std::move(*found);
    } else {
      again.push_back(queries[i]);
      places.push_back(i);
    }
  }
  if (again.empty()) return answers;
  std::vector<Answer> late = answer(graph, logits, again, 4 * count, traffic);
  for (std::size_t i = 0; i < late.size(); ++i) answers[places[i]] = std::move(late[i]);
  return answers;
}

}  // namespace

std::vector<Answer> select_on_device(ort::DeviceSession& graph, ort::Binding logits, std::span<const Query> queries,
                                     ort::Traffic& traffic) {
  logits.name = "logits";
  std::size_t count = 0;
  for (const Query& query : queries) count = std::max(count, usual_excerpt(query));
  return queries.empty() ? std::vector<Answer>() : answer(graph, logits, queries, count, traffic);
}

}  // namespace steerbeam
