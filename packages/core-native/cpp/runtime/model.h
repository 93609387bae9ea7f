// A loaded model: its graphs and its open trees. Each backend is one kind of these. One call at a time.
// Bad arguments throw std::invalid_argument, and a lack of memory throws std::bad_alloc.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/search/query.h"
#include "kernels/tensor/workspace.h"
#include "runtime/ort.h"

namespace steerbeam {

using Numbers = std::span<const std::int32_t>;
// Outputs of a graph by name, and their values in the host's memory.
using Names = std::span<const char* const>;
using Values = std::vector<ort::Owned<OrtValue>>;

// An encoder's inputs. Those that it does not read may be empty.
struct GraphInputs {
  Numbers tokens;  // [rows], as are the next three.
  Numbers positions;
  Numbers types = {};
  Numbers shifted_tokens = {};
  Numbers picked = {};  // The rows whose outputs are wanted.
};

// Sequences, one after another. Only a prompt may be empty.
struct Sequences {
  Numbers lengths;
  Numbers tokens;
};

struct DecoderShape {
  bool prompt;            // Whether a tree's context is a prompt, which its positions follow, and not a source.
  std::size_t positions;  // That the decoder has.
};

// A row of a step is a tree, a token, a slot and a parent.
constexpr std::size_t kRowWidth = 4;

struct StepReport {
  double select_ms = 0;  // The part of the step that went on choosing candidates from the logits.
  std::size_t bytes_to_device = 0;
  std::size_t bytes_from_device = 0;
  std::size_t replays = 0;           // Runs that were one launch of a CUDA graph.
  std::size_t cache_bytes = 0;       // That the K/V tables take on the device.
  std::size_t cache_bytes_read = 0;  // Of those, what attention read.
};

class Model {
 public:
  virtual ~Model() = default;

  virtual std::vector<float> encode(Numbers lengths, const GraphInputs& inputs) = 0;

  // Opens a tree for each sequence, replacing any of that number, in one pass over the weights. If that fails, it opens
  // none. Gives the `wanted` outputs of the encoder.
  virtual Values open(Numbers trees, const Sequences& contexts, Names wanted) = 0;
  // rows: [count, kRowWidth]. Queries are packed as in kernels/search/query.h.
  virtual std::vector<Answer> step(Numbers rows, Numbers outputs, std::span<const double> queries,
                                   StepReport& report) = 0;
  // A step that gives the `wanted` outputs of the decoder in place of answers.
  virtual Values advance(Numbers rows, Numbers outputs, Names wanted, StepReport& report) = 0;
  virtual void close(std::int32_t tree) = 0;

  // Called between an encoder's layers as `open` runs, by a backend that can. It may call `step`.
  std::function<void()> between_layers;

  // For work on the host.
  virtual Workspace& workspace() = 0;
  // Answers packed queries about logits in the host's memory, and about those that earlier calls put on shelves.
  std::vector<Answer> answer(const ort::Matrix<const float>& logits, std::span<const double> queries);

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
  static constexpr std::size_t kShelves = 64;

  [[noreturn]] static void refuse_tree(std::int32_t tree);

  std::size_t vocabulary_ = 1;
  std::array<std::vector<float>, kShelves> shelves_;
};

// Gives the result of `work`, and counts its time as the step's selection.
template <typename Work>
std::vector<Answer> selecting(StepReport& report, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<Answer> answers = work();
  report.select_ms = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  return answers;
}

}  // namespace steerbeam
