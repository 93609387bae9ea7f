// Checks and converts JavaScript arguments. Each function throws a TypeError or RangeError that names the argument.
#pragma once

#include <napi.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>

#include "kernels/cpu/isa.h"

namespace steerbeam::bindings {

struct ArrayKind {
  napi_typedarray_type type;
  const char* name;
};

constexpr ArrayKind array_kind(std::uint8_t) { return {napi_uint8_array, "a Uint8Array"}; }
constexpr ArrayKind array_kind(std::int32_t) { return {napi_int32_array, "an Int32Array"}; }
constexpr ArrayKind array_kind(float) { return {napi_float32_array, "a Float32Array"}; }
constexpr ArrayKind array_kind(double) { return {napi_float64_array, "a Float64Array"}; }

// Borrows the buffer for this call only. Copy it before handing it to another thread, and run no JavaScript (a getter
// included) while holding it: that could detach the buffer.
template <typename T>
std::span<T> borrow(const Napi::Value& value, const std::string& name) {
  constexpr ArrayKind kind = array_kind(std::remove_const_t<T>{});
  if (!value.IsTypedArray() || value.As<Napi::TypedArray>().TypedArrayType() != kind.type) {
    throw Napi::TypeError::New(value.Env(), name + " must be " + kind.name + ".");
  }
  auto array = value.As<Napi::TypedArrayOf<std::remove_const_t<T>>>();
  return {array.Data(), array.ElementLength()};
}

template <typename T>
Napi::TypedArrayOf<T> to_typed_array(Napi::Env env, std::span<const T> values) {
  auto array = Napi::TypedArrayOf<T>::New(env, values.size());
  std::ranges::copy(values, array.Data());
  return array;
}

inline std::int32_t integer(const Napi::Value& value, const std::string& name, std::int32_t min = 0,
                            std::int32_t max = INT32_MAX) {
  if (!value.IsNumber()) throw Napi::TypeError::New(value.Env(), name + " must be a number.");
  const double number = value.As<Napi::Number>().DoubleValue();
  if (!(number >= min && number <= max) || number != std::floor(number)) {
    throw Napi::RangeError::New(
        value.Env(), name + " must be a whole number from " + std::to_string(min) + " to " + std::to_string(max) + ".");
  }
  return static_cast<std::int32_t>(number);
}

inline float real(const Napi::Value& value, const std::string& name) {
  if (!value.IsNumber()) throw Napi::TypeError::New(value.Env(), name + " must be a number.");
  return value.As<Napi::Number>().FloatValue();
}

inline std::string text(const Napi::Value& value, const std::string& name) {
  if (!value.IsString()) throw Napi::TypeError::New(value.Env(), name + " must be a string.");
  return value.As<Napi::String>().Utf8Value();
}

// The named instruction set, or the default one for `undefined`.
inline Isa instruction_set(const Napi::Value& value) {
  if (value.IsUndefined()) return default_isa();
  const auto isa = isa_named(text(value, "isa"));
  if (!isa || *isa > supported_isas().back()) {
    throw Napi::RangeError::New(value.Env(), "isa must be an instruction set that this CPU runs: see supportedIsas.");
  }
  return *isa;
}

}  // namespace steerbeam::bindings
