#include "runtime/device_select.h"

#include <algorithm>

#include "kernels/search/select.h"

namespace steerbeam {
namespace {

using ort::shape_of;

// The graph's stand-in for -infinity, which CUDA's TopK ranks below its own padding.
constexpr float kBanned = -1e30f;
constexpr std::size_t kTotals = 3;

// The graph's inputs, but for the logits and the count of candidates.
struct Request {
  Request(std::span<const Query> queries, std::size_t vocabulary) {
    const bool noisy = std::ranges::any_of(queries, draws_from_all);
    noise.resize(queries.size() * (noisy ? vocabulary : 1));
    const bool masked = std::ranges::any_of(queries, [](const Query& query) { return query.mask != nullptr; });
    allowed.resize(queries.size() * (masked ? vocabulary : 1), true);
    for (const Query& query : queries) scored_width = std::max(scored_width, query.scored.size());
    scored.resize(queries.size() * scored_width);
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
  }

  void add_edit(std::size_t place, double penalty, double bias) {
    places.push_back(static_cast<std::int64_t>(place));
    penalties.push_back(static_cast<float>(penalty));
    biases.push_back(static_cast<float>(std::max<double>(bias, 2 * kBanned)));
  }

  std::size_t scored_width = 1;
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

std::vector<Answer> answer(ort::DeviceSession& graph, OrtValue* logits, std::size_t vocabulary,
                           std::span<const Query> queries, std::size_t count, ort::Traffic& traffic) {
  const std::size_t size = queries.size();
  Request request(queries, vocabulary);
  Reply reply(size, std::min(count, vocabulary), request.scored_width);
  std::vector<std::int64_t> counts = shape_of(reply.count);
  graph.run({{"logits", logits},
             {"count", counts},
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
            {{"bestTokens", reply.tokens, shape_of(size, reply.count)},
             {"chosenScores", reply.scores, shape_of(size, reply.width)},
             {"chosenLogits", reply.logits, shape_of(size, reply.width)},
             {"totals", reply.totals, shape_of(size, kTotals)}},
            traffic);

  // A wide nucleus, or a long run of ties, needs more candidates. Only those queries are asked again.
  std::vector<Answer> answers(size);
  std::vector<Query> again;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < size; ++i) {
    if (auto found = select(reply.excerpt(i, queries[i], vocabulary), queries[i])) {
      answers[i] = std::move(*found);
    } else {
      again.push_back(queries[i]);
      places.push_back(i);
    }
  }
  if (again.empty()) return answers;
  std::vector<Answer> late = answer(graph, logits, vocabulary, again, 4 * count, traffic);
  for (std::size_t i = 0; i < late.size(); ++i) answers[places[i]] = std::move(late[i]);
  return answers;
}

}  // namespace

std::vector<Answer> select_on_device(ort::DeviceSession& graph, OrtValue* logits, std::size_t vocabulary,
                                     std::span<const Query> queries, ort::Traffic& traffic) {
  std::size_t count = 0;
  for (const Query& query : queries) count = std::max(count, usual_excerpt(query));
  return queries.empty() ? std::vector<Answer>() : answer(graph, logits, vocabulary, queries, count, traffic);
}

}  // namespace steerbeam
