#include "runtime/cpu_model.h"

#include <stdexcept>

namespace steerbeam {
namespace {

constexpr const char* kResult[] = {"result"};

Values run(ort::Session& session, const GraphInputs& given, Names outputs = kResult) {
  const ort::Input inputs[] = {{"tokens", given.tokens},
                               {"positions", given.positions},
                               {"types", given.types},
                               {"shiftedTokens", given.shifted_tokens},
                               {"picked", given.picked}};
  return session.run(inputs, outputs);
}

}  // namespace

CpuModel::CpuModel(const CpuModelOptions& options)
    : state_{MappedFile(options.weights), Workspace(options.isa, options.threads), options.cache},
      domain_("steerbeam", make_operators(state_)),
      sequence_session_(options.sequence_graph, domain_.get(),
                        options.profile_prefix.empty() ? "" : options.profile_prefix + "-sequence"),
      decoder_(options.decoder) {
  if (options.step_graph.empty()) return;
  step_session_.emplace(options.step_graph, domain_.get(),
                        options.profile_prefix.empty() ? "" : options.profile_prefix + "-step");
}

void CpuModel::lay_out(const Sequences& sequences, std::span<TreeCache> trees) {
  state_.segments.clear();
  state_.paths = {};
  for (std::size_t i = 0, first = 0; i < sequences.lengths.size(); first += sequences.lengths[i++]) {
    const std::size_t length = sequences.lengths[i];
    if (length > 0) state_.segments.push_back({first, length, trees.empty() ? nullptr : &trees[i]});
  }
}

std::vector<float> CpuModel::encode(Numbers lengths, const GraphInputs& inputs) {
  check_encoding(lengths, inputs);
  if (lengths.empty()) return {};
  lay_out({lengths, inputs.tokens}, {});
  const auto output = run(sequence_session_, inputs);
  const auto values = ort::view<const float>(output[0].get()).values();
  return {values.begin(), values.end()};
}

Values CpuModel::open(Numbers trees, const Sequences& contexts, Names wanted) {
  check_opening(trees, contexts, decoder_);
  std::vector<TreeCache> caches;
  std::vector<std::int32_t> positions;
  for (std::size_t i = 0; i < trees.size(); ++i) {
    caches.emplace_back(state_.cache, contexts.lengths[i]);
    for (std::int32_t position = 0; position < contexts.lengths[i]; ++position) positions.push_back(position);
  }
  Values encoded;
  if (!positions.empty()) {
    lay_out(contexts, caches);
    // The nodes that store the context lead to `result`, so it is asked for, last.
    std::vector<const char*> names(wanted.begin(), wanted.end());
    names.push_back(kResult[0]);
    encoded = run(sequence_session_, {contexts.tokens, positions}, names);
  }
  for (std::size_t i = 0; i < trees.size(); ++i) trees_.insert_or_assign(trees[i], std::move(caches[i]));
  return encoded;
}

void CpuModel::close(std::int32_t tree) { trees_.erase(tree); }

std::vector<Answer> CpuModel::step(Numbers rows, Numbers outputs, std::span<const double> queries, StepReport& report) {
  if (step_session_ && rows.empty() && outputs.empty()) return answer({.width = 1}, queries);
  const Values results = advance(rows, outputs, kResult, report);
  return selecting(report, [&] { return answer(ort::view<const float>(results[0].get()), queries); });
}

Values CpuModel::advance(Numbers rows, Numbers outputs, Names wanted, StepReport&) {
  if (!step_session_) throw std::invalid_argument("This model has no decoder.");
  check_step(rows, outputs);
  const std::size_t count = rows.size() / kRowWidth;
  std::vector<Segment>& segments = state_.segments;
  segments.clear();
  state_.paths = {};
  std::vector<std::int32_t> tokens(count), positions(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Numbers row = rows.subspan(i * kRowWidth, kRowWidth);
    TreeCache& tree = open_tree(trees_, row[0]);
    if (segments.empty() || segments.back().tree != &tree) segments.push_back({i, 0, &tree});
    ++segments.back().count;
    tree.attach(row[2], row[3], state_.paths);
    tokens[i] = row[1];
    positions[i] =
        static_cast<std::int32_t>((decoder_.prompt ? tree.context_tokens() : 0) + state_.paths[i].size() - 1);
    check_position(positions[i], decoder_);
  }
  return run(*step_session_, {.tokens = tokens, .positions = positions, .picked = outputs}, wanted);
}

}  // namespace steerbeam
