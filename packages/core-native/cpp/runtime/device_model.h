// A model whose weights, keys, values and logits stay on a device. Its graphs, which decoding/src/graph/device/ writes,
// have stock operators only. A step is one run for all its trees: the host says which entries of the cache each tree
// reads, and which of those each row may see.
#pragma once

#include <unordered_map>

#include "runtime/device_cache.h"
#include "runtime/model.h"

namespace steerbeam {

struct DeviceModelOptions {
  std::string folder;  // Of the graphs and their weights.
  ort::Provider provider;
  int type;          // Of keys and values.
  CacheShape cache;  // No layers for an encoder.
  DecoderShape decoder;
  std::size_t width;  // Of a row of logits, or of an encoder's output.
};

class DeviceModel final : public Model {
 public:
  explicit DeviceModel(const DeviceModelOptions& options);

  // Gives a row for each of `inputs.picked` or, if there is none, for each token.
  std::vector<float> encode(Numbers lengths, const GraphInputs& inputs) override;
  void open(Numbers trees, const Sequences& contexts, std::span<const Gate> gates) override;
  std::vector<double> step(Numbers rows, Numbers outputs, std::span<const double> queries, StepReport& report) override;
  void close(std::int32_t tree) override;
  std::vector<float> observe(Numbers source, Numbers tokens) override;

 private:
  struct Tree {
    std::vector<std::int64_t> source;   // Entries.
    std::vector<std::int64_t> entries;  // By slot. A prompt takes the first slots, and the caller's follow them.
    std::int32_t trunk = 0;
    TreeCache links{{}, 0};  // It holds no keys or values.
  };
  struct Row {
    Tree* tree;
    std::int32_t token, slot, parent;
  };

  void read_sources(std::span<Tree> trees, const Sequences& sources);
  void read_prompts(std::span<Tree> trees, const Sequences& prompts);
  // Runs the step graph, and gives the logits of the `picked` rows.
  ort::Owned<OrtValue> advance(std::span<const Row> rows, Numbers picked);
  void release(const Tree& tree);

  DecoderShape decoder_;
  std::size_t width_;
  std::optional<ort::DeviceSession> encoder_graph_, step_graph_, select_graph_;
  std::optional<DeviceCache> cache_;
  std::unordered_map<std::int32_t, Tree> trees_;
  ort::Traffic traffic_;
};

}  // namespace steerbeam
