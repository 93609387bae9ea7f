// Each binding file adds its functions to the addon's exports.
#pragma once

#include <napi.h>

namespace steerbeam::bindings {

void export_constraints(Napi::Env env, Napi::Object exports);
void export_copier(Napi::Env env, Napi::Object exports);
void export_cpu(Napi::Env env, Napi::Object exports);
void export_grammar(Napi::Env env, Napi::Object exports);
void export_limits(Napi::Env env, Napi::Object exports);
void export_model(Napi::Env env, Napi::Object exports);
void export_select(Napi::Env env, Napi::Object exports);
void export_telemetry(Napi::Env env, Napi::Object exports);
void export_text(Napi::Env env, Napi::Object exports);

}  // namespace steerbeam::bindings
