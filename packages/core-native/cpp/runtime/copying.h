// Copy gates over any model. A backend only hands over a few outputs by name, and the mixture is made on the host.
#pragma once

#include <unordered_map>

#include "kernels/search/copier.h"
#include "runtime/model.h"

namespace steerbeam {

// The weights of a tree's copy gate, if it copies.
using Gate = std::optional<std::vector<float>>;

class Copying {
 public:
  // `heads` and `scale` are those of the last cross-attention.
  Copying(Model& model, std::size_t heads, float scale) : model_(model), heads_(heads), scale_(scale) {}

  // These three do as the model's own. `gates` is empty, or has one for each tree.
  void open(Numbers trees, const Sequences& contexts, std::span<const Gate> gates);
  std::vector<Answer> step(Numbers rows, Numbers outputs, std::span<const double> queries, StepReport& report);
  void close(std::int32_t tree);

  // What `Copier::observe` gives as the decoder reads each of `tokens` but the last. It uses the tree numbered -1.
  std::vector<float> observe(Numbers source, Numbers tokens);

 private:
  Model& model_;
  std::size_t heads_;
  float scale_;
  std::unordered_map<std::int32_t, Copier> copiers_;
};

}  // namespace steerbeam
