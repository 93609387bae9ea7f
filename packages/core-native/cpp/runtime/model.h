// A loaded model of the bound runtime: its graphs and its open trees. One call at a time.
// Bad arguments throw std::invalid_argument.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace steerbeam {

using Numbers = std::span<const std::int32_t>;
// The weights of a tree's copy gate, if it copies.
using Gate = std::optional<std::vector<float>>;

// An encoder's inputs. Those that it does not read may be empty.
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

struct DecoderShape {
  bool trunk;             // Whether a tree's positions follow those of its context.
  std::size_t positions;  // That the decoder has.
};

// A row of a step is a tree, a token, a slot and a parent.
constexpr std::size_t kRowWidth = 4;

struct StepReport {
  double select_ms = 0;  // The part of the step that went on choosing candidates from the logits.
  std::size_t bytes_to_device = 0;
  std::size_t bytes_from_device = 0;
};

class Model {
 public:
  virtual ~Model() = default;

  virtual std::vector<float> encode(Numbers lengths, const GraphInputs& inputs) = 0;

  // Opens a tree for each sequence, replacing any of that number, in one pass over the weights. If that fails, it opens
  // none. `gates` is empty, or has one for each tree.
  virtual void open(Numbers trees, const Sequences& contexts, std::span<const Gate> gates) = 0;
  // rows: [count, kRowWidth]. Queries and answers are packed as in kernels/search/query.h.
  virtual std::vector<double> step(Numbers rows, Numbers outputs, std::span<const double> queries,
                                   StepReport& report) = 0;
  virtual void close(std::int32_t tree) = 0;
  // What `Copier::observe` gives as the decoder reads each of `tokens` but the last. It uses the tree numbered -1.
  virtual std::vector<float> observe(Numbers source, Numbers tokens) = 0;

 protected:
  static void check_encoding(Numbers lengths, const GraphInputs& inputs);
  static void check_opening(Numbers trees, const Sequences& contexts, const DecoderShape& shape);
  static void check_step(Numbers rows, Numbers outputs);
  static void check_position(std::size_t position, const DecoderShape& shape);

  template <typename Trees>
  static auto& open_tree(Trees& trees, std::int32_t tree) {
    if (!trees.contains(tree)) refuse_tree(tree);
    return trees.at(tree);
  }

 private:
  [[noreturn]] static void refuse_tree(std::int32_t tree);
};

}  // namespace steerbeam
