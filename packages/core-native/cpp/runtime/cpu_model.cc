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

void CpuModel::lay_out(const Sequences& sequences, std::span<TreeCache* const> trees) {
  state_.segments.clear();
  state_.paths = {};
  state_.between_layers = nullptr;
  for (std::size_t i = 0, first = 0; i < sequences.lengths.size(); first += sequences.lengths[i++]) {
    const std::size_t length = sequences.lengths[i];
    TreeCache* tree = trees.empty() ? nullptr : trees[i];
    if (length > 0) state_.segments.push_back({first, length, tree, tree ? tree->tokens_read : 0});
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

Values CpuModel::read(std::span<TreeCache* const> trees, const Sequences& parts, Names wanted) {
  std::vector<std::int32_t> positions;
  for (std::size_t i = 0; i < trees.size(); ++i) {
    const std::size_t first = trees[i]->tokens_read, end = first + parts.lengths[i];
    if (end > trees[i]->context_tokens()) throw std::invalid_argument("A part goes past the end of its prompt.");
    trees[i]->make_room(end);
    for (std::size_t position = first; position < end; ++position) positions.push_back(static_cast<int>(position));
  }
  if (positions.empty()) return {};
  lay_out(parts, trees);
  if (!decoder_.prompt) state_.between_layers = between_layers;
  // The nodes that store the context lead to `result`, so it is asked for, last.
  std::vector<const char*> names(wanted.begin(), wanted.end());
  names.push_back(kResult[0]);
  Values encoded = run(sequence_session_, {parts.tokens, positions}, names);
  for (std::size_t i = 0; i < trees.size(); ++i) trees[i]->tokens_read += parts.lengths[i];
  return encoded;
}

Values CpuModel::open(Numbers trees, const Sequences& contexts, Names wanted) {
  check_opening(trees, contexts, decoder_);
  std::vector<TreeCache> caches;
  for (const std::int32_t length : contexts.lengths) caches.emplace_back(state_.cache, length, decoder_.prompt);
  std::vector<TreeCache*> pointers;
  for (TreeCache& cache : caches) pointers.push_back(&cache);
  Values encoded = read(pointers, contexts, wanted);
  for (std::size_t i = 0; i < trees.size(); ++i) trees_.insert_or_assign(trees[i], std::move(caches[i]));
  return encoded;
}

void CpuModel::start_prompt(std::int32_t tree, std::size_t length, std::int32_t donor, std::size_t shared) {
  if (!decoder_.prompt) throw std::invalid_argument("This model takes no prompt.");
  check_position(length, decoder_);
  TreeCache cache(state_.cache, length, true);
  if (shared > 0) cache.share(open_tree(trees_, donor), shared, state_.workspace.pool);
  trees_.insert_or_assign(tree, std::move(cache));
}

void CpuModel::read_prompts(Numbers trees, const Sequences& parts) {
  if (!decoder_.prompt) throw std::invalid_argument("This model takes no prompt.");
  check_opening(trees, parts, decoder_);
  std::vector<TreeCache*> caches;
  for (const std::int32_t tree : trees) {
    TreeCache* cache = &open_tree(trees_, tree);
    if (std::ranges::count(caches, cache) > 0) throw std::invalid_argument("A tree has two parts in one pass.");
    caches.push_back(cache);
  }
  read(caches, parts, {});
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
  state_.between_layers = nullptr;
  std::vector<std::int32_t> tokens(count), positions(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Numbers row = rows.subspan(i * kRowWidth, kRowWidth);
    TreeCache& tree = open_tree(trees_, row[0]);
    if (tree.tokens_read < tree.context_tokens()) throw std::invalid_argument("A tree's prompt has not all been read.");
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
