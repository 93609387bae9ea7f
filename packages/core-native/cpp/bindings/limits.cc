#include "kernels/cpu/limits.h"

#include "bindings/arguments.h"
#include "bindings/exports.h"

namespace steerbeam::bindings {
namespace {

// measureLimits(threads, bytes, precision)
Napi::Value measure_limits(const Napi::CallbackInfo& info) {
  const std::size_t threads = integer(info[0], "threads", 1, 1024), bytes = integer(info[1], "bytes", 1, 1 << 30);
  const std::string precision = text(info[2], "precision");
  if (precision != "int8" && precision != "fp32") {
    throw Napi::RangeError::New(info.Env(), "precision must be int8 or fp32.");
  }
  ThreadPool pool(threads);
  // Only the 8-bit kernels follow STEERBEAM_ISA. ONNX Runtime's take the fastest set.
  const Isa fastest = supported_isas().back();
  auto limits = Napi::Object::New(info.Env());
  limits.Set("bytesPerSecond", read_bandwidth(pool, fastest, bytes));
  limits.Set("operationsPerSecond", precision == "int8" ? byte_peak(pool, default_isa()) : float_peak(pool, fastest));
  return limits;
}

}  // namespace

void export_limits(Napi::Env env, Napi::Object exports) {
  exports.Set("measureLimits", Napi::Function::New(env, measure_limits));
}

}  // namespace steerbeam::bindings
