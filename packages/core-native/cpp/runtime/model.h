// A loaded model of the bound runtime: its graphs, its threads and its open trees. One call at a time.
// Bad arguments throw std::invalid_argument.
#pragma once

#include <optional>
#include <unordered_map>

#include "kernels/search/copier.h"
#include "runtime/operators.h"

namespace steerbeam {

using Numbers = std::span<const std::int32_t>;
// The weights of a tree's copy gate, if it copies.
using Gate = std::optional<std::vector<float>>;

struct ModelOptions {
  std::string weights;
  std::vector<std::uint8_t> sequence_graph;  // Reads whole sequences: an encoder, or what makes a tree's context.
  std::vector<std::uint8_t> step_graph;      // Empty for an encoder.
  CacheShape cache;
  bool trunk;             // Whether a tree's positions follow those of its context.
  std::size_t positions;  // That the decoder has.
  float source_scale;     // Of the last cross-attention's scores, for copying.
  std::size_t threads;
  Isa isa;
  std::string profile_prefix;  // Empty for no profile.
};

// Every graph declares all of these, and has the output `result`. Those that it does not read may be empty.
struct GraphInputs {
  Numbers tokens;  // [rows], as are the next three.
  Numbers positions;
  Numbers types = {};
  Numbers shifted_tokens = {};
  Numbers picked = {};  // The rows whose outputs are wanted.
};

// Sequences, one after another. None is empty, unless it is a trunk.
struct Sequences {
  Numbers lengths;
  Numbers tokens;
};

class Model {
 public:
  explicit Model(const ModelOptions& options);

  std::vector<float> encode(Numbers lengths, const GraphInputs& inputs);

  // Opens a tree for each sequence, replacing any of that number, in one pass over the weights. If that fails, it opens
  // none. `gates` is empty, or has one for each tree.
  void open(Numbers trees, const Sequences& contexts, std::span<const Gate> gates);
  // rows: [count, 4], each a tree, token, slot and parent. Queries and answers are packed as in kernels/search/query.h.
  std::vector<double> step(Numbers rows, Numbers outputs, std::span<const double> queries);
  void close(std::int32_t tree);
  // What `Copier::observe` gives as the decoder reads each of `tokens` but the last. It uses the tree numbered -1.
  std::vector<float> observe(Numbers source, Numbers tokens);

  // The part of the latest step that went on choosing candidates from the logits.
  double select_ms() const { return select_ms_; }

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
  bool trunk_;
  std::size_t positions_;
  float source_scale_;
  std::unordered_map<std::int32_t, TreeCache> trees_;
  std::unordered_map<std::int32_t, Copier> copiers_;
  double select_ms_ = 0;
};

}  // namespace steerbeam
