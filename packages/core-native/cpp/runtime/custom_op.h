// Turns plain functions into custom operators of ONNX Runtime.
#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "runtime/ort.h"

namespace steerbeam::ort {

// A node's attributes, all of which are required.
class Attributes {
 public:
  explicit Attributes(const OrtKernelInfo* info) : info_(info) {}

  // Throws std::invalid_argument for a value outside the bounds.
  std::size_t size(const char* name, std::size_t min = 0, std::size_t max = 1 << 24) const;
  bool flag(const char* name) const { return size(name, 0, 1) == 1; }
  float number(const char* name) const;
  std::string text(const char* name) const;

 private:
  const OrtKernelInfo* info_;
};

// One run of a node.
class Call {
 public:
  explicit Call(OrtKernelContext* context) : context_(context) {}

  bool has_input(std::size_t index) const { return value(index) != nullptr; }
  template <typename T = float>
  Matrix<const T> input(std::size_t index) const {
    return view<const T>(value(index));
  }
  float* output(std::size_t rows, std::size_t width) const;

 private:
  const OrtValue* value(std::size_t index) const;

  OrtKernelContext* context_;
};

using Kernel = std::function<void(const Call&)>;

// An operator with one output, of floats. What it or its kernel throws becomes the failure of the session or the run.
struct Operator {
  const char* name;
  std::vector<int> input_types;
  std::size_t required_inputs;
  std::function<Kernel(const Attributes&)> make_kernel;
};

class Domain {
 public:
  Domain(const char* name, std::vector<Operator> operators);

  OrtCustomOpDomain* get() const { return domain_.get(); }

 private:
  struct Entry : CustomOp {
    Operator definition;
  };

  static const Operator& definition_of(const CustomOp* op) { return static_cast<const Entry*>(op)->definition; }
  static CustomOp callbacks();

  std::list<Entry> entries_;  // ONNX Runtime keeps their addresses.
  Owned<OrtCustomOpDomain> domain_;
};

}  // namespace steerbeam::ort
