#include "runtime/copying.h"

#include <stdexcept>

namespace steerbeam {
namespace {

// Only an encoder-decoder's graphs have these.
constexpr const char* kSourceOutputs[] = {"sourceStates", "sourceMemory"};
constexpr const char* kStepOutputs[] = {"result", "sourceQueries", "decoderStates", "decoderInputs"};

ort::Matrix<const float> part(const Values& values, std::size_t index) {
  return ort::view<const float>(values.at(index).get());
}

// The row `row` of a step, which is its output number `output`.
DecoderRow decoder_row(const Values& step, std::size_t row, std::size_t output) {
  return {part(step, 1).slice(row), part(step, 2).slice(output), part(step, 3).slice(row)};
}

}  // namespace

void Copying::open(Numbers trees, const Sequences& contexts, std::span<const Gate> gates) {
  if (!gates.empty() && gates.size() != trees.size()) throw std::invalid_argument("Each tree needs a gate, or none.");
  const bool any = std::ranges::any_of(gates, [](const Gate& gate) { return gate.has_value(); });
  const Values encoded = model_.open(trees, contexts, any ? Names(kSourceOutputs) : Names());
  for (const std::int32_t tree : trees) copiers_.erase(tree);
  try {
    for (std::size_t i = 0, first = 0; i < gates.size(); first += contexts.lengths[i++]) {
      if (!gates[i]) continue;
      const std::size_t count = contexts.lengths[i];
      const CopySource source{contexts.tokens.subspan(first, count), part(encoded, 0).slice(first, count),
                              part(encoded, 1).slice(first, count), heads_, scale_};
      copiers_.try_emplace(trees[i], source, *gates[i]);
    }
  } catch (...) {
    for (const std::int32_t tree : trees) close(tree);
    throw;
  }
}

std::vector<Answer> Copying::step(Numbers rows, Numbers outputs, std::span<const double> queries, StepReport& report) {
  bool any = false;
  for (std::size_t at = 0; at < rows.size(); at += kRowWidth) any |= copiers_.contains(rows[at]);
  if (!any) return model_.step(rows, outputs, queries, report);

  const Values results = model_.advance(rows, outputs, kStepOutputs, report);
  return selecting(report, [&] {
    const auto logits = ort::view<float>(results[0].get());
    model_.workspace().pool.for_each(outputs.size(), [&](std::size_t i, std::size_t) {
      if (const auto found = copiers_.find(rows[outputs[i] * kRowWidth]); found != copiers_.end())
        found->second.mix(decoder_row(results, outputs[i], i), logits.slice(i), model_.workspace().isa);
    });
    return model_.answer(part(results, 0), queries);
  });
}

void Copying::close(std::int32_t tree) {
  model_.close(tree);
  copiers_.erase(tree);
}

std::vector<float> Copying::observe(Numbers source, Numbers tokens) {
  if (tokens.size() < 2) throw std::invalid_argument("There is no token to observe.");
  const std::int32_t tree = -1, length = static_cast<std::int32_t>(source.size());
  const Gate none(std::in_place);
  open({&tree, 1}, {{&length, 1}, source}, {&none, 1});
  std::vector<std::int32_t> rows, outputs;
  for (std::int32_t slot = 0; slot + 1 < std::ssize(tokens); ++slot) {
    rows.insert(rows.end(), {tree, tokens[slot], slot, slot - 1});
    outputs.push_back(slot);
  }
  StepReport report;
  const Values results = model_.advance(rows, outputs, kStepOutputs, report);
  std::vector<float> observed;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    copiers_.at(tree).observe(decoder_row(results, i, i), part(results, 0).slice(i), tokens[i + 1],
                              model_.workspace().isa, observed);
  }
  close(tree);
  return observed;
}

}  // namespace steerbeam
