// A model in int8, run by our own operators on our own threads.
#pragma once

#include <unordered_map>

#include "kernels/search/copier.h"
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
  float source_scale;  // Of the last cross-attention's scores, for copying.
  std::size_t threads;
  Isa isa;
  std::string profile_prefix;  // Empty for no profile.
};

class CpuModel final : public Model {
 public:
  explicit CpuModel(const CpuModelOptions& options);

  std::vector<float> encode(Numbers lengths, const GraphInputs& inputs) override;
  void open(Numbers trees, const Sequences& contexts, std::span<const Gate> gates) override;
  std::vector<double> step(Numbers rows, Numbers outputs, std::span<const double> queries, StepReport& report) override;
  void close(std::int32_t tree) override;
  std::vector<float> observe(Numbers source, Numbers tokens) override;

 private:
  // Sets a segment for each sequence that has tokens.
  void lay_out(const Sequences& sequences, std::span<TreeCache> trees);
  // Runs the step graph. Gives the logits and, if a tree of the step copies, what a `DecoderRow` is made of.
  std::vector<ort::Owned<OrtValue>> advance(Numbers rows, Numbers outputs);
  std::vector<double> answer(const ort::Matrix<const float>& logits, std::span<const double> queries);

  OperatorState state_;
  ort::Domain domain_;
  ort::Session sequence_session_;
  std::optional<ort::Session> step_session_;
  DecoderShape decoder_;
  float source_scale_;
  std::unordered_map<std::int32_t, TreeCache> trees_;
  std::unordered_map<std::int32_t, Copier> copiers_;
};

}  // namespace steerbeam
