// The copying kernel by itself, for the test against its twin. Models use it through runtime/copying.h.
#include "kernels/search/copier.h"

#include "bindings/arguments.h"
#include "bindings/exports.h"

namespace steerbeam::bindings {
namespace {

// From the first three arguments.
DecoderRow decoder_row(const Napi::CallbackInfo& info) {
  return {borrow<const float>(info[0], "query"), borrow<const float>(info[1], "state"),
          borrow<const float>(info[2], "input")};
}

class CopierBinding final : public Napi::ObjectWrap<CopierBinding> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(
        env, "Copier",
        {InstanceMethod("mix", &CopierBinding::mix), InstanceMethod("observe", &CopierBinding::observe)});
  }

  // new Copier(tokens, states, memory, heads, scale, gate)
  explicit CopierBinding(const Napi::CallbackInfo& info)
      : ObjectWrap(info),
        copier_({borrow<const TokenId>(info[0], "tokens"), borrow<const float>(info[1], "states"),
                 borrow<const float>(info[2], "memory"),
                 static_cast<std::size_t>(integer(info[3], "heads", 1, 1 << 12)), real(info[4], "scale")},
                borrow<const float>(info[5], "gate")) {}

 private:
  // mix(query, state, input, logits, isa?)
  void mix(const Napi::CallbackInfo& info) {
    copier_.mix(decoder_row(info), borrow<float>(info[3], "logits"), instruction_set(info[4]));
  }

  // observe(query, state, input, logits, next)
  Napi::Value observe(const Napi::CallbackInfo& info) {
    std::vector<float> observed;
    copier_.observe(decoder_row(info), borrow<const float>(info[3], "logits"), integer(info[4], "next"), default_isa(),
                    observed);
    return to_typed_array<float>(info.Env(), observed);
  }

  Copier copier_;
};

}  // namespace

void export_copier(Napi::Env env, Napi::Object exports) { exports.Set("Copier", CopierBinding::define(env)); }

}  // namespace steerbeam::bindings
