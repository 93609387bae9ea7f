// The CUDA backend: a model whose weights, keys, values and logits stay on a device. Its graphs, which
// decoding/src/runtime/backends/cuda/ writes, have stock operators only. A step is one run for all its trees: the host
// says which pages of the cache each row reads, and which tokens of those it may see.
#pragma once

#include <unordered_map>

#include "runtime/device_cache.h"
#include "runtime/model.h"

namespace steerbeam {

struct DeviceModelOptions {
  std::string folder;  // Of the graphs and their weights.
  ort::Provider provider;
  CacheShape cache;  // No layers for an encoder.
  bool float_keys;
  std::size_t cache_limit;  // In bytes.
  DecoderShape decoder;
  std::size_t width;  // Of a row of logits, or of an encoder's output.
};

class DeviceModel final : public Model {
 public:
  explicit DeviceModel(const DeviceModelOptions& options);

  // `encode` gives a row for each of `inputs.picked` or, if there is none, for each token.
  std::vector<float> encode(Numbers lengths, const GraphInputs& inputs) override;
  Values open(Numbers trees, const Sequences& contexts, Names wanted) override;
  std::vector<Answer> step(Numbers rows, Numbers outputs, std::span<const double> queries, StepReport& report) override;
  Values advance(Numbers rows, Numbers outputs, Names wanted, StepReport& report) override;
  void close(std::int32_t tree) override;
  Workspace& workspace() override { return workspace_; }

 private:
  struct Tree {
    // A slot is a token of `pages`. A prompt takes the first slots, and the caller's follow them.
    DeviceCache::Pages pages, source;
    std::int32_t context = 0;  // Tokens of the prompt or the source.
    TreeCache links{{}, 0};    // It holds no keys or values.
  };
  struct Row {
    Tree* tree;
    std::int32_t token, slot, parent;
  };

  Values read_sources(std::span<Tree> trees, const Sequences& sources, Names wanted);
  void read_prompts(std::span<Tree> trees, const Sequences& prompts);
  std::vector<Row> rows_of(Numbers rows, Numbers outputs);
  // Runs the step graph, which writes the logits of the `picked` rows to `outputs` or gives them as `wanted`.
  Values run_rows(std::span<const Row> rows, Numbers picked, std::vector<ort::Binding> outputs, Names wanted);
  // Room for the step graph's result. It stays in one place, as a replay needs.
  ort::Binding logits(std::size_t picked);
  void settle();
  void describe(StepReport& report) const;
  // Gives the result of `work`. If memory runs out, the next call first gives back all that the caches can spare.
  template <typename Work>
  auto noting_shortage(const Work& work);

  DecoderShape decoder_;
  std::size_t width_;
  Workspace workspace_;
  std::optional<ort::DeviceSession> encoder_graph_, step_graph_, select_graph_;
  ort::DeviceMemory logits_;
  std::size_t logit_bytes_ = 0;
  std::optional<CacheStore> store_;
  std::optional<DeviceCache> tree_cache_, source_cache_;
  std::unordered_map<std::int32_t, Tree> trees_;
  bool short_ = false;
  ort::Traffic traffic_;
  std::size_t bytes_read_ = 0;
};

}  // namespace steerbeam
