// Steerbeam's operators, in the ONNX domain "steerbeam". docs/runtime.md lists their inputs and attributes.
//
// Only activations pass along a graph's edges. Weights are named by their offsets in one mapped file, and keys and
// values stay in their trees, so ONNX Runtime copies neither.
#pragma once

#include <functional>
#include <list>
#include <vector>

#include "kernels/tensor/attention.h"
#include "kernels/tensor/packed_matrix.h"
#include "runtime/custom_op.h"

namespace steerbeam {

// A graph runs its nodes in the same order each time, so a product learns which one follows it.
struct Product {
  PackedMatrix matrix;
  const Product* next = nullptr;
};

// What the operators of one model share.
struct OperatorState {
  MappedFile weights;
  Workspace workspace;
  CacheShape cache;
  // The run in progress.
  std::vector<Segment> segments = {};
  Paths paths = {};
  // If set, it is called between an encoder's layers, and may run a step.
  std::function<void()> between_layers = {};
  std::list<Product> products = {};
  Product* last_product = nullptr;
};

// The operators check every size against `state`, so no graph can make them read or write out of bounds.
std::vector<ort::Operator> make_operators(OperatorState& state);

}  // namespace steerbeam
