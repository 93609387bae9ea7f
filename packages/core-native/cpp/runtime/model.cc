#include "runtime/model.h"

#include <stdexcept>
#include <unordered_set>

#include "kernels/search/select.h"

namespace steerbeam {
namespace {

// Attention's sums of 16-bit values have room for this many tokens.
constexpr std::int32_t kLongestSequence = 1 << 17;
constexpr std::size_t kRowWidth = 4;

ort::Owned<OrtValue> run(ort::Session& session, Numbers tokens, Numbers positions, Numbers types, Numbers outputs) {
  const ort::Input inputs[] = {{"tokens", tokens}, {"positions", positions}, {"types", types}, {"outputs", outputs}};
  return session.run(inputs, "output");
}

void check_outputs(Numbers outputs, std::size_t rows) {
  for (const std::int32_t row : outputs) {
    if (row < 0 || static_cast<std::size_t>(row) >= rows) throw std::invalid_argument("An output is not one of the rows.");
  }
}

void check_lengths(const Sequences& sequences, std::int32_t shortest) {
  std::size_t total = 0;
  for (const std::int32_t length : sequences.lengths) {
    if (length < shortest || length > kLongestSequence) throw std::invalid_argument("A sequence is empty or too long.");
    total += length;
  }
  if (total != sequences.tokens.size()) throw std::invalid_argument("The lengths do not add up to the count of tokens.");
}

}  // namespace

Model::Model(const ModelOptions& options)
    : state_{MappedFile(options.weights), Workspace(options.isa, options.threads), options.cache},
      domain_("steerbeam", make_operators(state_)),
      sequence_session_(options.sequence_graph, domain_.get(), options.profile_prefix.empty() ? "" : options.profile_prefix + "-sequence"),
      trunk_(options.trunk) {
  if (options.step_graph.empty()) return;
  step_session_.emplace(options.step_graph, domain_.get(), options.profile_prefix.empty() ? "" : options.profile_prefix + "-step");
}

void Model::lay_out(const Sequences& sequences, std::span<TreeCache> trees) {
  state_.segments.clear();
  state_.paths = {};
  for (std::size_t i = 0, first = 0; i < sequences.lengths.size(); first += sequences.lengths[i++]) {
    const std::size_t length = sequences.lengths[i];
    if (length > 0) state_.segments.push_back({first, length, trees.empty() ? nullptr : &trees[i]});
  }
}

std::vector<float> Model::encode(const Sequences& sequences, Numbers positions, Numbers types, Numbers outputs) {
  const std::size_t rows = sequences.tokens.size();
  check_lengths(sequences, 1);
  check_outputs(outputs, rows);
  if (positions.size() != rows || types.size() != rows) throw std::invalid_argument("Each token needs a position and a type.");
  if (outputs.empty()) return {};
  lay_out(sequences, {});
  const auto output = run(sequence_session_, sequences.tokens, positions, types, outputs);
  const auto values = ort::view<const float>(output.get()).values();
  return {values.begin(), values.end()};
}

void Model::open(Numbers trees, const Sequences& contexts) {
  check_lengths(contexts, trunk_ ? 0 : 1);
  if (trees.size() != contexts.lengths.size()) throw std::invalid_argument("Each tree needs a context.");
  std::unordered_set<std::int32_t> seen;
  std::vector<TreeCache> caches;
  std::vector<std::int32_t> positions;
  for (std::size_t i = 0; i < trees.size(); ++i) {
    if (trees_.contains(trees[i]) || !seen.insert(trees[i]).second) throw std::invalid_argument("A tree is already open.");
    caches.emplace_back(state_.cache, contexts.lengths[i]);
    for (std::int32_t position = 0; position < contexts.lengths[i]; ++position) positions.push_back(position);
  }
  if (!positions.empty()) {
    lay_out(contexts, caches);
    const std::vector<std::int32_t> zeros(positions.size());
    run(sequence_session_, contexts.tokens, positions, zeros, std::span(zeros).first(0));
  }
  for (std::size_t i = 0; i < trees.size(); ++i) trees_.emplace(trees[i], std::move(caches[i]));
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
  std::vector<std::int32_t> tokens(count), positions(count), types(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Numbers row = rows.subspan(i * kRowWidth, kRowWidth);
    const auto found = trees_.find(row[0]);
    if (found == trees_.end()) throw std::invalid_argument("A row's tree is not open.");
    TreeCache& tree = found->second;
    if (segments.empty() || segments.back().tree != &tree) {
      if (!seen.insert(row[0]).second) throw std::invalid_argument("A tree's rows must be together.");
      segments.push_back({i, 0, &tree});
    }
    ++segments.back().count;
    tree.attach(row[2], row[3], state_.paths);
    tokens[i] = row[1];
    positions[i] = static_cast<std::int32_t>((trunk_ ? tree.context_tokens() : 0) + state_.paths[i].size() - 1);
  }
  const auto logits = run(*step_session_, tokens, positions, types, outputs);
  return answer(ort::view<const float>(logits.get()), queries);
}

std::vector<double> Model::answer(const ort::Matrix<const float>& logits, std::span<const double> queries) {
  const std::vector<Query> unpacked = unpack_queries(queries, logits.rows, logits.width);
  std::vector<Answer> answers(unpacked.size());
  state_.workspace.pool.for_each(unpacked.size(), [&](std::size_t i, std::size_t) {
    answers[i] = select(logits.values().subspan(unpacked[i].row * logits.width, logits.width), unpacked[i], state_.workspace.isa);
  });
  std::vector<double> packed;
  for (const Answer& each : answers) pack_answer(each, packed);
  return packed;
}

std::vector<std::string> Model::end_profiling() {
  std::vector<std::string> paths{sequence_session_.end_profiling()};
  if (step_session_) paths.push_back(step_session_->end_profiling());
  std::erase(paths, "");
  return paths;
}

}  // namespace steerbeam
