// The addon's entry. It keeps no static JavaScript handle, so each worker thread may load it afresh.
#include <napi.h>

#include "bindings/exports.h"

namespace {

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  using namespace steerbeam::bindings;
  export_constraints(env, exports);
  export_copier(env, exports);
  export_cpu(env, exports);
  export_grammar(env, exports);
  export_limits(env, exports);
  export_model(env, exports);
  export_select(env, exports);
  export_telemetry(env, exports);
  export_text(env, exports);
  return exports;
}

}  // namespace

NODE_API_MODULE(steerbeam, initialise)
