#include "runtime/model.h"

#include <chrono>
#include <stdexcept>
#include <unordered_set>

#include "kernels/search/select.h"

namespace steerbeam {
namespace {

// Attention's sums of 16-bit values have room for this many tokens.
constexpr std::int32_t kLongestSequence = 1 << 17;
constexpr std::size_t kRowWidth = 4;

ort::Owned<OrtValue> run(ort::Session& session, const GraphInputs& given) {
  const ort::Input inputs[] = {{"tokens", given.tokens},
                               {"positions", given.positions},
                               {"types", given.types},
                               {"shiftedTokens", given.shifted_tokens},
                               {"picked", given.picked}};
  return session.run(inputs, "result");
}

void check_outputs(Numbers outputs, std::size_t rows) {
  for (const std::int32_t row : outputs) {
    if (row < 0 || static_cast<std::size_t>(row) >= rows)
      throw std::invalid_argument("An output is not one of the rows.");
  }
}

void check_lengths(const Sequences& sequences, std::int32_t shortest) {
  std::size_t total = 0;
  for (const std::int32_t length : sequences.lengths) {
    if (length < shortest || length > kLongestSequence) throw std::invalid_argument("A sequence is empty or too long.");
    total += length;
  }
  if (total != sequences.tokens.size())
    throw std::invalid_argument("The lengths do not add up to the count of tokens.");
}

}  // namespace

Model::Model(const ModelOptions& options)
    : state_{MappedFile(options.weights), Workspace(options.isa, options.threads), options.cache},
      domain_("steerbeam", make_operators(state_)),
      sequence_session_(options.sequence_graph, domain_.get(),
                        options.profile_prefix.empty() ? "" : options.profile_prefix + "-sequence"),
      trunk_(options.trunk),
      positions_(options.positions) {
  if (options.step_graph.empty()) return;
  step_session_.emplace(options.step_graph, domain_.get(),
                        options.profile_prefix.empty() ? "" : options.profile_prefix + "-step");
}

void Model::lay_out(const Sequences& sequences, std::span<TreeCache> trees) {
  state_.segments.clear();
  state_.paths = {};
  for (std::size_t i = 0, first = 0; i < sequences.lengths.size(); first += sequences.lengths[i++]) {
    const std::size_t length = sequences.lengths[i];
    if (length > 0) state_.segments.push_back({first, length, trees.empty() ? nullptr : &trees[i]});
  }
}

std::vector<float> Model::encode(Numbers lengths, const GraphInputs& inputs) {
  const Sequences sequences{lengths, inputs.tokens};
  check_lengths(sequences, 1);
  check_outputs(inputs.picked, inputs.tokens.size());
  if (lengths.empty()) return {};
  lay_out(sequences, {});
  const auto output = run(sequence_session_, inputs);
  const auto values = ort::view<const float>(output.get()).values();
  return {values.begin(), values.end()};
}

void Model::open(Numbers trees, const Sequences& contexts) {
  check_lengths(contexts, trunk_ ? 0 : 1);
  if (trees.size() != contexts.lengths.size()) throw std::invalid_argument("Each tree needs a context.");
  std::vector<TreeCache> caches;
  std::vector<std::int32_t> positions;
  for (std::size_t i = 0; i < trees.size(); ++i) {
    caches.emplace_back(state_.cache, contexts.lengths[i]);
    for (std::int32_t position = 0; position < contexts.lengths[i]; ++position) positions.push_back(position);
  }
  if (!positions.empty()) {
    lay_out(contexts, caches);
    run(sequence_session_, {contexts.tokens, positions});
  }
  for (std::size_t i = 0; i < trees.size(); ++i) trees_.insert_or_assign(trees[i], std::move(caches[i]));
}

std::vector<double> Model::step(Numbers rows, Numbers outputs, std::span<const double> queries) {
  if (!step_session_) throw std::invalid_argument("This model has no decoder.");
  if (rows.size() % kRowWidth != 0) throw std::invalid_argument("rows must hold whole rows of four values.");
  const std::size_t count = rows.size() / kRowWidth;
  check_outputs(outputs, count);
  if (count == 0) return answer({.width = 1}, queries);

  std::vector<Segment>& segments = state_.segments;
  segments.clear();
  state_.paths = {};
  std::unordered_set<std::int32_t> seen;
  std::vector<std::int32_t> tokens(count), positions(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Numbers row = rows.subspan(i * kRowWidth, kRowWidth);
    const auto found = trees_.find(row[0]);
    if (found == trees_.end()) throw std::invalid_argument("Tree " + std::to_string(row[0]) + " is not open.");
    TreeCache& tree = found->second;
    if (segments.empty() || segments.back().tree != &tree) {
      if (!seen.insert(row[0]).second) throw std::invalid_argument("A tree's rows must be together.");
      segments.push_back({i, 0, &tree});
    }
    ++segments.back().count;
    tree.attach(row[2], row[3], state_.paths);
    tokens[i] = row[1];
    positions[i] = static_cast<std::int32_t>((trunk_ ? tree.context_tokens() : 0) + state_.paths[i].size() - 1);
    if (static_cast<std::size_t>(positions[i]) >= positions_) {
      throw std::invalid_argument("A row lies past the " + std::to_string(positions_) +
                                  " positions that the model has.");
    }
  }
  const auto logits = run(*step_session_, {.tokens = tokens, .positions = positions, .picked = outputs});
  return answer(ort::view<const float>(logits.get()), queries);
}

std::vector<double> Model::answer(const ort::Matrix<const float>& logits, std::span<const double> queries) {
  const auto start = std::chrono::steady_clock::now();
  const std::vector<Query> unpacked = unpack_queries(queries, logits.rows, logits.width);
  std::vector<Answer> answers(unpacked.size());
  state_.workspace.pool.for_each(unpacked.size(), [&](std::size_t i, std::size_t) {
    answers[i] = select(logits.values().subspan(unpacked[i].row * logits.width, logits.width), unpacked[i],
                        state_.workspace.isa);
  });
  std::vector<double> packed;
  for (const Answer& each : answers) pack_answer(each, packed);
  select_ms_ = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  return packed;
}

}  // namespace steerbeam
