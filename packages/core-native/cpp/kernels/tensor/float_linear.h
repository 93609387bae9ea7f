// A linear layer in floats. The layout of its weights is the same for every instruction set, and is stored in the
// cache: a change here needs a new version of the native graphs.
#pragma once

#include <span>

#include "kernels/tensor/linear.h"

namespace steerbeam {

// The weights are [outputs / kTileColumns, slices of the inputs, kTilePanels, the slice's inputs, kPanelColumns], so a
// product reads them from the first to the last. Outputs are padded with zeros.
struct FloatMatrix {
  std::size_t outputs;
  std::size_t inputs;
  const float* weights = nullptr;
  const float* biases = nullptr;  // [outputs]

  std::size_t size() const { return round_up(outputs, kTileColumns) * inputs; }
};

// weights: [outputs, inputs]. Writes `shape.size()` floats. A matrix may be packed in parts, if each but the last has a
// multiple of kTileColumns outputs.
void pack_matrix(const FloatMatrix& shape, std::span<const float> weights, float* packed);

void apply_linear(const FloatMatrix& matrix, const Linear& linear, Workspace& workspace);

}  // namespace steerbeam
