#include "bindings/exports.h"
#include "kernels/cpu/isa.h"

namespace steerbeam::bindings {

void export_cpu(Napi::Env env, Napi::Object exports) {
  auto names = Napi::Array::New(env);
  for (const Isa isa : supported_isas()) names.Set(names.Length(), std::string(isa_name(isa)));
  exports.Set("supportedIsas", names);
  exports.Set("defaultIsa", std::string(isa_name(default_isa())));
}

}  // namespace steerbeam::bindings
