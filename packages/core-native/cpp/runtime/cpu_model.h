// The native backend: a model in int8 or fp32, run by our own operators on our own threads.
#pragma once

#include <unordered_map>

#include "runtime/model.h"
#include "runtime/operators.h"

namespace steerbeam {

// Each graph declares all of `GraphInputs`, and has the output `result`.
struct CpuModelOptions {
  std::string weights;
  std::vector<std::uint8_t> sequence_graph;  // Reads whole sequences: an encoder, or what makes a tree's context.
  std::vector<std::uint8_t> step_graph;      // Empty for an encoder.
  CacheShape cache;
  DecoderShape decoder;
  std::size_t threads;
  Isa isa;
  std::string profile_prefix;  // Empty for no profile.
};

class CpuModel final : public Model {
 public:
  explicit CpuModel(const CpuModelOptions& options);

  std::vector<float> encode(Numbers lengths, const GraphInputs& inputs) override;
  Values open(Numbers trees, const Sequences& contexts, Names wanted) override;
  std::vector<Answer> step(Numbers rows, Numbers outputs, std::span<const double> queries, StepReport& report) override;
  Values advance(Numbers rows, Numbers outputs, Names wanted, StepReport& report) override;
  void close(std::int32_t tree) override;
  Workspace& workspace() override { return state_.workspace; }

  // A prompt may be read in parts. This opens a tree for `length` tokens, and takes the first `shared` from `donor`.
  void start_prompt(std::int32_t tree, std::size_t length, std::int32_t donor, std::size_t shared);
  // Reads the next tokens of some trees' prompts, in one pass over the weights.
  void read_prompts(Numbers trees, const Sequences& parts);
  // Frees a tree's slots, and leaves its prompt to be shared.
  void keep_prompt(std::int32_t tree) { open_tree(trees_, tree).drop_slots(); }

 private:
  // Sets a segment for each sequence that has tokens.
  void lay_out(const Sequences& sequences, std::span<TreeCache* const> trees);
  Values read(std::span<TreeCache* const> trees, const Sequences& parts, Names wanted);

  OperatorState state_;
  ort::Domain domain_;
  ort::Session sequence_session_;
  std::optional<ort::Session> step_session_;
  DecoderShape decoder_;
  std::unordered_map<std::int32_t, TreeCache> trees_;
};

}  // namespace steerbeam
