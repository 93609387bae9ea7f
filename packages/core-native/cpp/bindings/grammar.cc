#include "bindings/arguments.h"
#include "bindings/exports.h"
#include "kernels/grammar/token_matcher.h"

namespace steerbeam::bindings {
namespace {

using Trie = std::shared_ptr<const TokenTrie>;
constexpr napi_type_tag kTrieTag{0x3d8a51e7c2f9406b, 0x91c64b0fa7e2d538};

// createTokenTrie(bytes, offsets, size, ends)
Napi::Value create_token_trie(const Napi::CallbackInfo& info) {
  auto trie = std::make_shared<const TokenTrie>(borrow<const std::uint8_t>(info[0], "bytes"),
                                                borrow<const std::int32_t>(info[1], "offsets"),
                                                integer(info[2], "size"), borrow<const std::int32_t>(info[3], "ends"));
  auto handle =
      Napi::External<Trie>::New(info.Env(), new Trie(std::move(trie)), [](Napi::Env, Trie* owned) { delete owned; });
  handle.TypeTag(&kTrieTag);
  return handle;
}

const Trie& trie_of(const Napi::Value& value) {
  if (!value.IsExternal() || !value.As<Napi::External<Trie>>().CheckTypeTag(&kTrieTag)) {
    throw Napi::TypeError::New(value.Env(), "trie must come from createTokenTrie.");
  }
  return *value.As<Napi::External<Trie>>().Data();
}

class TokenMatcherBinding final : public Napi::ObjectWrap<TokenMatcherBinding> {
 public:
  static Napi::Function define(Napi::Env env) {
    using Self = TokenMatcherBinding;
    return DefineClass(env, "TokenMatcher",
                       {InstanceMethod("weight", &Self::weight), InstanceMethod("start", &Self::start),
                        InstanceMethod("advance", &Self::advance), InstanceMethod("alike", &Self::alike),
                        InstanceMethod("isClosed", &Self::is_closed), InstanceMethod("owed", &Self::owed),
                        InstanceMethod("finishingToken", &Self::finishing_token), InstanceMethod("mask", &Self::mask),
                        InstanceMethod("run", &Self::run), InstanceMethod("size", &Self::size)});
  }

  // new TokenMatcher(trie, sets, edges)
  explicit TokenMatcherBinding(const Napi::CallbackInfo& info)
      : ObjectWrap(info),
        matcher_(trie_of(info[0]), borrow<const std::int32_t>(info[1], "sets"),
                 borrow<const std::int32_t>(info[2], "edges")) {}

  void Finalize(Napi::BasicEnv env) override { Napi::MemoryManagement::AdjustExternalMemory(env, -reported_); }

 private:
  static constexpr std::int64_t kStateBytes = 1200;

  static std::int32_t state(const Napi::CallbackInfo& info) { return integer(info[0], "state"); }
  static Napi::Value number(const Napi::CallbackInfo& info, double value) {
    return Napi::Number::New(info.Env(), value);
  }

  Napi::Value weight(const Napi::CallbackInfo& info) {
    const std::int32_t weight = matcher_.weight(integer(info[0], "entry"));
    return number(info, weight == Grammar::kNever ? INFINITY : static_cast<double>(weight));
  }

  Napi::Value start(const Napi::CallbackInfo& info) { return number(info, matcher_.start(integer(info[0], "entry"))); }

  Napi::Value advance(const Napi::CallbackInfo& info) {
    return number(info, matcher_.advance(state(info), integer(info[1], "token")));
  }

  Napi::Value alike(const Napi::CallbackInfo& info) { return number(info, matcher_.alike(state(info))); }

  Napi::Value is_closed(const Napi::CallbackInfo& info) {
    return Napi::Boolean::New(info.Env(), matcher_.is_closed(state(info)));
  }

  Napi::Value owed(const Napi::CallbackInfo& info) {
    const std::int32_t tokens = matcher_.way(state(info)).tokens;
    return number(info, tokens == TokenMatcher::kNoWay ? INFINITY : static_cast<double>(tokens));
  }

  Napi::Value finishing_token(const Napi::CallbackInfo& info) { return number(info, matcher_.way(state(info)).first); }

  Napi::Value mask(const Napi::CallbackInfo& info) {
    const std::int32_t room = info[1].IsUndefined() ? TokenMatcher::kAnyRoom : integer(info[1], "room", 0, 1 << 30);
    const std::int32_t id = state(info);
    auto words = Napi::Uint32Array::New(info.Env(), matcher_.trie().mask_words());
    matcher_.fill_mask(id, room, {words.Data(), words.ElementLength()});
    report(info.Env());
    return words;
  }

  Napi::Value run(const Napi::CallbackInfo& info) {
    const auto [bytes, settled] = matcher_.run(state(info));
    auto result = Napi::Array::New(info.Env());
    result.DefineProperties({Napi::PropertyDescriptor::Value("0", to_typed_array<std::uint8_t>(info.Env(), bytes)),
                             Napi::PropertyDescriptor::Value("1", number(info, static_cast<double>(settled)))});
    return result;
  }

  Napi::Value size(const Napi::CallbackInfo& info) { return number(info, static_cast<double>(matcher_.size())); }

  // So that the collector knows what a matcher that nobody uses is holding.
  void report(Napi::Env env) {
    const std::int64_t grown = static_cast<std::int64_t>(matcher_.size()) * kStateBytes - reported_;
    if (grown == 0) return;
    reported_ += grown;
    Napi::MemoryManagement::AdjustExternalMemory(env, grown);
  }

  TokenMatcher matcher_;
  std::int64_t reported_ = 0;
};

}  // namespace

void export_grammar(Napi::Env env, Napi::Object exports) {
  exports.Set("createTokenTrie", Napi::Function::New(env, create_token_trie));
  exports.Set("TokenMatcher", TokenMatcherBinding::define(env));
}

}  // namespace steerbeam::bindings
