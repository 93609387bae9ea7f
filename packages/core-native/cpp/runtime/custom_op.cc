#include "runtime/custom_op.h"

#include <stdexcept>

namespace steerbeam::ort {
namespace {

// No exception may cross the C API.
template <typename Work>
OrtStatus* status_of(const Work& work) noexcept {
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    return api().CreateStatus(kFailure, error.what());
  }
}

}  // namespace

std::size_t Attributes::size(const char* name, std::size_t min, std::size_t max) const {
  std::int64_t value = 0;
  check(api().KernelInfoGetAttribute_int64(info_, name, &value));
  const auto size = static_cast<std::size_t>(value);
  if (value < 0 || size < min || size > max) throw std::invalid_argument(std::string(name) + " is out of range.");
  return size;
}

float Attributes::number(const char* name) const {
  float value = 0;
  check(api().KernelInfoGetAttribute_float(info_, name, &value));
  return value;
}

std::string Attributes::text(const char* name) const {
  char value[64];
  std::size_t size = sizeof value;
  check(api().KernelInfoGetAttribute_string(info_, name, value, &size));
  return value;
}

const OrtValue* Call::value(std::size_t index) const {
  const OrtValue* found = nullptr;
  check(api().KernelContext_GetInput(context_, index, &found));
  return found;
}

float* Call::output(std::size_t rows, std::size_t width) const {
  const std::int64_t shape[] = {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(width)};
  OrtValue* tensor = nullptr;
  void* data = nullptr;
  check(api().KernelContext_GetOutput(context_, 0, shape, 2, &tensor));
  if (!tensor) throw std::invalid_argument("A node has no output.");
  check(api().GetTensorMutableData(tensor, &data));
  return static_cast<float*>(data);
}

CustomOp Domain::callbacks() {
  CustomOp op{};
  op.version = kCustomOpVersion;
  op.GetName = [](const CustomOp* self) { return definition_of(self).name; };
  op.GetExecutionProviderType = [](const CustomOp*) { return "CPUExecutionProvider"; };
  op.GetInputTypeCount = [](const CustomOp* self) { return definition_of(self).input_types.size(); };
  op.GetInputType = [](const CustomOp* self, std::size_t index) { return definition_of(self).input_types[index]; };
  op.GetInputCharacteristic = [](const CustomOp* self, std::size_t index) {
    return index < definition_of(self).required_inputs ? kRequired : kOptional;
  };
  op.GetInputMemoryType = [](const CustomOp*, std::size_t) { return kDefaultMemory; };
  op.GetOutputTypeCount = [](const CustomOp*) { return std::size_t{1}; };
  op.GetOutputType = [](const CustomOp*, std::size_t) { return kFloat; };
  op.GetOutputCharacteristic = [](const CustomOp*, std::size_t) { return kRequired; };
  op.CreateKernelV2 = [](const CustomOp* self, const OrtApi*, const OrtKernelInfo* info, void** kernel) {
    return status_of([&] { *kernel = new Kernel(definition_of(self).make_kernel(Attributes(info))); });
  };
  op.KernelComputeV2 = [](void* kernel, OrtKernelContext* context) {
    return status_of([&] { (*static_cast<Kernel*>(kernel))(Call(context)); });
  };
  op.KernelDestroy = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
  return op;
}

Domain::Domain(const char* name, std::vector<Operator> operators)
    : domain_(create(api().ReleaseCustomOpDomain, api().CreateCustomOpDomain, name)) {
  for (Operator& definition : operators) {
    entries_.push_back({callbacks(), std::move(definition)});
    check(api().CustomOpDomain_Add(domain_.get(), &entries_.back()));
  }
}

}  // namespace steerbeam::ort
