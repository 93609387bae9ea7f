#include "runtime/cpu_model.h"

#include <chrono>
#include <stdexcept>

#include "kernels/search/select.h"

namespace steerbeam {
namespace {

// The outputs of the two graphs. Those after the first are there for copying, and only an encoder-decoder has them.
constexpr const char* kSequenceOutputs[] = {"result", "sourceStates", "sourceMemory"};
constexpr const char* kStepOutputs[] = {"result", "sourceQueries", "decoderStates", "decoderInputs"};

using Values = std::vector<ort::Owned<OrtValue>>;

Values run(ort::Session& session, const GraphInputs& given, std::span<const char* const> outputs, bool copying) {
  const ort::Input inputs[] = {{"tokens", given.tokens},
                               {"positions", given.positions},
                               {"types", given.types},
                               {"shiftedTokens", given.shifted_tokens},
                               {"picked", given.picked}};
  return session.run(inputs, copying ? outputs : outputs.first(1));
}

// The row `row` of a step, which is its output number `output`.
DecoderRow decoder_row(const Values& step, std::size_t row, std::size_t output) {
  const auto part = [&](std::size_t index) { return ort::view<const float>(step[index].get()); };
  return {part(1).slice(row), part(2).slice(output), part(3).slice(row)};
}

}  // namespace

CpuModel::CpuModel(const CpuModelOptions& options)
    : state_{MappedFile(options.weights), Workspace(options.isa, options.threads), options.cache},
      domain_("steerbeam", make_operators(state_)),
      sequence_session_(options.sequence_graph, domain_.get(),
                        options.profile_prefix.empty() ? "" : options.profile_prefix + "-sequence"),
      decoder_(options.decoder),
      source_scale_(options.source_scale) {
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
  const auto output = run(sequence_session_, inputs, kSequenceOutputs, false);
  const auto values = ort::view<const float>(output[0].get()).values();
  return {values.begin(), values.end()};
}

void CpuModel::open(Numbers trees, const Sequences& contexts, std::span<const Gate> gates) {
  check_opening(trees, contexts, decoder_);
  if (!gates.empty() && gates.size() != trees.size()) throw std::invalid_argument("Each tree needs a gate, or none.");
  const bool copying = std::ranges::any_of(gates, &Gate::has_value);
  if (copying && decoder_.trunk) throw std::invalid_argument("Copying needs an encoder.");
  std::vector<TreeCache> caches;
  std::vector<std::int32_t> positions;
  for (std::size_t i = 0; i < trees.size(); ++i) {
    caches.emplace_back(state_.cache, contexts.lengths[i]);
    for (std::int32_t position = 0; position < contexts.lengths[i]; ++position) positions.push_back(position);
  }
  Values encoded;
  if (!positions.empty()) {
    lay_out(contexts, caches);
    encoded = run(sequence_session_, {contexts.tokens, positions}, kSequenceOutputs, copying);
  }
  std::unordered_map<std::int32_t, Copier> copiers;
  for (std::size_t i = 0; i < gates.size(); ++i) {
    if (!gates[i]) continue;
    const std::size_t first = state_.segments[i].first, count = state_.segments[i].count;
    const auto part = [&](std::size_t index) {
      return ort::view<const float>(encoded[index].get()).slice(first, count);
    };
    const CopySource source{contexts.tokens.subspan(first, count), part(1), part(2), state_.cache.heads, source_scale_};
    copiers.try_emplace(trees[i], source, *gates[i]);
  }
  for (std::size_t i = 0; i < trees.size(); ++i) {
    close(trees[i]);
    trees_.emplace(trees[i], std::move(caches[i]));
  }
  copiers_.merge(copiers);
}

void CpuModel::close(std::int32_t tree) {
  trees_.erase(tree);
  copiers_.erase(tree);
}

std::vector<double> CpuModel::step(Numbers rows, Numbers outputs, std::span<const double> queries, StepReport& report) {
  check_step(rows, outputs);
  if (step_session_ && rows.empty()) return answer({.width = 1}, queries);
  const Values results = advance(rows, outputs);
  const auto start = std::chrono::steady_clock::now();
  if (results.size() > 1) {
    const auto logits = ort::view<float>(results[0].get());
    state_.workspace.pool.for_each(outputs.size(), [&](std::size_t i, std::size_t) {
      if (const auto found = copiers_.find(rows[outputs[i] * kRowWidth]); found != copiers_.end())
        found->second.mix(decoder_row(results, outputs[i], i), logits.slice(i), state_.workspace.isa);
    });
  }
  std::vector<double> packed = answer(ort::view<const float>(results[0].get()), queries);
  report.select_ms = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  return packed;
}

std::vector<float> CpuModel::observe(Numbers source, Numbers tokens) {
  if (tokens.size() < 2) throw std::invalid_argument("There is no token to observe.");
  const std::int32_t tree = -1, length = static_cast<std::int32_t>(source.size());
  const Gate none(std::in_place);
  open({&tree, 1}, {{&length, 1}, source}, {&none, 1});
  std::vector<std::int32_t> rows, outputs;
  for (std::int32_t slot = 0; slot + 1 < std::ssize(tokens); ++slot) {
    rows.insert(rows.end(), {tree, tokens[slot], slot, slot - 1});
    outputs.push_back(slot);
  }
  const Values results = advance(rows, outputs);
  const auto logits = ort::view<const float>(results[0].get());
  std::vector<float> observed;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    copiers_.at(tree).observe(decoder_row(results, i, i), logits.slice(i), tokens[i + 1], state_.workspace.isa,
                              observed);
  close(tree);
  return observed;
}

Values CpuModel::advance(Numbers rows, Numbers outputs) {
  if (!step_session_) throw std::invalid_argument("This model has no decoder.");
  const std::size_t count = rows.size() / kRowWidth;
  bool copying = false;
  std::vector<Segment>& segments = state_.segments;
  segments.clear();
  state_.paths = {};
  std::vector<std::int32_t> tokens(count), positions(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Numbers row = rows.subspan(i * kRowWidth, kRowWidth);
    TreeCache& tree = open_tree(trees_, row[0]);
    if (segments.empty() || segments.back().tree != &tree) {
      segments.push_back({i, 0, &tree});
      copying |= copiers_.contains(row[0]);
    }
    ++segments.back().count;
    tree.attach(row[2], row[3], state_.paths);
    tokens[i] = row[1];
    positions[i] = static_cast<std::int32_t>((decoder_.trunk ? tree.context_tokens() : 0) + state_.paths[i].size() - 1);
    check_position(positions[i], decoder_);
  }
  return run(*step_session_, {.tokens = tokens, .positions = positions, .picked = outputs}, kStepOutputs, copying);
}

std::vector<double> CpuModel::answer(const ort::Matrix<const float>& logits, std::span<const double> queries) {
  const std::vector<Query> unpacked = unpack_queries(queries, logits.rows, logits.width);
  std::vector<Answer> answers(unpacked.size());
  state_.workspace.pool.for_each(unpacked.size(), [&](std::size_t i, std::size_t) {
    answers[i] = select(logits.values().subspan(unpacked[i].row * logits.width, logits.width), unpacked[i],
                        state_.workspace.isa);
  });
  std::vector<double> packed;
  for (const Answer& each : answers) pack_answer(each, packed);
  return packed;
}

}  // namespace steerbeam
