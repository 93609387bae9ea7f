#include <cstdlib>

#include "bindings/exports.h"

namespace steerbeam::bindings {
namespace {

void disable_telemetry(const Napi::CallbackInfo&) {
  constexpr const char* kName = "ORT_DISABLE_TELEMETRY";
  if (std::getenv(kName) != nullptr) return;
#ifdef _WIN32
  _putenv_s(kName, "1");
#else
  setenv(kName, "1", 0);
#endif
}

}  // namespace

void export_telemetry(Napi::Env env, Napi::Object exports) {
  exports.Set("disableTelemetry", Napi::Function::New(env, disable_telemetry));
}

}  // namespace steerbeam::bindings
