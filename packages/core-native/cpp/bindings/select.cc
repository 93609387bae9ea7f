#include "kernels/search/select.h"

#include "bindings/arguments.h"
#include "bindings/exports.h"

namespace steerbeam::bindings {
namespace {

// select(logits, vocabularySize, queries, isa?)
Napi::Value select_binding(const Napi::CallbackInfo& info) {
  const auto logits = borrow<const float>(info[0], "logits");
  const std::size_t vocabulary = integer(info[1], "vocabularySize", 1);
  const auto queries = borrow<const double>(info[2], "queries");
  const Isa isa = instruction_set(info[3]);
  if (logits.size() % vocabulary != 0) {
    throw Napi::RangeError::New(info.Env(), "logits must hold whole rows of vocabularySize values.");
  }
  std::vector<double> packed;
  for (const Query& query : unpack_queries(queries, logits.size() / vocabulary, vocabulary)) {
    pack_answer(select(logits.subspan(query.row * vocabulary, vocabulary), query, isa), packed);
  }
  return to_typed_array<double>(info.Env(), packed);
}

}  // namespace

void export_select(Napi::Env env, Napi::Object exports) {
  exports.Set("select", Napi::Function::New(env, select_binding));
}

}  // namespace steerbeam::bindings
