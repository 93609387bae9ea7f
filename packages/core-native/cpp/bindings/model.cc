// The calls of a model. Each copies its arguments, runs on Node's thread pool and returns a promise. Node lets
// such work finish before it ends a worker thread or the process, and an idle model holds nothing that keeps either
// alive.
#include <functional>
#include <mutex>
#include <variant>

#include "bindings/arguments.h"
#include "bindings/exports.h"
#include "kernels/tensor/float_linear.h"
#include "runtime/copying.h"
#include "runtime/cpu_model.h"
#include "runtime/device_model.h"
#include "runtime/turns.h"

namespace steerbeam::bindings {
namespace {

// Calls in flight share this with the JavaScript handle, so the handle may be collected at any time.
struct ModelSlot {
  Turns turns;
  std::unique_ptr<Model> model;
  std::optional<Copying> copying;  // Over `model`.
  std::mutex report_mutex;         // The report is read while the next call may hold the other.
  StepReport report;

  Model& loaded() {
    if (!model) throw std::invalid_argument("The model is not loaded, or has been disposed of.");
    return *model;
  }
  CpuModel& prompts() {
    if (auto* own = dynamic_cast<CpuModel*>(&loaded())) return *own;
    throw std::invalid_argument("This backend reads a prompt whole.");
  }
  Copying& trees() { return loaded(), *copying; }

  void unload() {
    copying.reset();
    model.reset();
  }
};
using Handle = std::shared_ptr<ModelSlot>;
constexpr napi_type_tag kHandleTag{0x6b1f0c9e52d74a83, 0xa94e37c1d08b25f6};

const Handle& handle_of(const Napi::Value& value) {
  if (!value.IsExternal() || !value.As<Napi::External<Handle>>().CheckTypeTag(&kHandleTag)) {
    throw Napi::TypeError::New(value.Env(), "handle must come from createModel.");
  }
  return *value.As<Napi::External<Handle>>().Data();
}

using Result = std::variant<std::monostate, std::vector<float>, std::vector<double>>;
using Work = std::function<Result(ModelSlot&)>;

class ModelCall final : public Napi::AsyncWorker {
 public:
  // `info[0]` is the handle.
  static Napi::Value start(const Napi::CallbackInfo& info, Work work, Turns::Kind kind = Turns::Kind::kWhole) {
    // A worker deletes itself once it has reported.
    auto* call = new ModelCall(info.Env(), handle_of(info[0]), std::move(work), kind);
    call->Queue();
    return call->deferred_.Promise();
  }

 private:
  ModelCall(Napi::Env env, Handle slot, Work work, Turns::Kind kind)
      : AsyncWorker(env, "steerbeam"), slot_(std::move(slot)), work_(std::move(work)), kind_(kind), deferred_(env) {}

  void Execute() override {
    try {
      result_ = slot_->turns.take(kind_, [&] { return work_(*slot_); });
    } catch (const std::invalid_argument&) {
      bad_argument_ = true;
      throw;
    } catch (const std::bad_alloc&) {
      out_of_memory_ = true;
      throw;
    }
  }

  void OnOK() override {
    deferred_.Resolve(std::visit([&](const auto& result) { return convert(result); }, result_));
  }
  void OnError(const Napi::Error& error) override {
    if (out_of_memory_) error.Value().Set("code", "ENOMEM");
    deferred_.Reject(bad_argument_ ? Napi::RangeError::New(Env(), error.Message()).Value() : error.Value());
  }

  Napi::Value convert(std::monostate) { return Env().Undefined(); }
  template <typename T>
  Napi::Value convert(const std::vector<T>& values) {
    return to_typed_array<T>(Env(), values);
  }

  Handle slot_;
  Work work_;
  Turns::Kind kind_;
  Result result_;
  bool bad_argument_ = false;
  bool out_of_memory_ = false;
  Napi::Promise::Deferred deferred_;
};

template <typename T = std::int32_t>
std::vector<T> copy(const Napi::Value& value, const std::string& name) {
  const auto borrowed = borrow<const T>(value, name);
  return {borrowed.begin(), borrowed.end()};
}

Napi::Value create_model(const Napi::CallbackInfo& info) {
  auto handle = Napi::External<Handle>::New(info.Env(), new Handle(std::make_shared<ModelSlot>()),
                                            [](Napi::Env, Handle* owned) { delete owned; });
  handle.TypeTag(&kHandleTag);
  return handle;
}

// The options that both kinds of model take.
class LoadOptions {
 public:
  explicit LoadOptions(const Napi::Value& value) {
    if (!value.IsObject()) throw Napi::TypeError::New(value.Env(), "options must be an object.");
    given_ = value.As<Napi::Object>();
  }

  Napi::Value operator[](const char* name) const { return given_.Get(name); }
  std::string path(const char* name) const { return text(given_.Get(name), name); }
  std::size_t size(const char* name, std::int32_t min, std::int32_t max) const {
    return integer(given_.Get(name), name, min, max);
  }

  std::size_t threads() const { return size("threads", 1, 1024); }
  CacheShape cache() const {
    return {size("layers", 0, 1 << 10), size("keyHeads", 0, 1 << 12), size("headSize", 0, 1 << 12),
            given_.Get("floats").ToBoolean()};
  }
  DecoderShape decoder() const { return {given_.Get("prompt").ToBoolean(), size("maxPositions", 0, INT32_MAX)}; }

 private:
  Napi::Object given_;
};

template <typename Kind, typename Options>
Napi::Value start_loading(const Napi::CallbackInfo& info, const LoadOptions& given, Options options) {
  const Napi::Value source_scale = given["sourceScale"];
  const float scale = source_scale.IsUndefined() ? 1 : real(source_scale, "sourceScale");
  return ModelCall::start(info,
                          [library = given.path("library"), scale, options = std::move(options)](ModelSlot& slot) {
                            ort::load(library);
                            slot.unload();
                            slot.model = std::make_unique<Kind>(options);
                            slot.copying.emplace(*slot.model, options.cache.heads, scale);
                            return Result();
                          });
}

// loadModel(handle, options)
Napi::Value load_model(const Napi::CallbackInfo& info) {
  const LoadOptions given(info[1]);
  CpuModelOptions options{.weights = given.path("weights"),
                          .sequence_graph = copy<std::uint8_t>(given["sequenceGraph"], "sequenceGraph"),
                          .step_graph = copy<std::uint8_t>(given["stepGraph"], "stepGraph"),
                          .cache = given.cache(),
                          .decoder = given.decoder(),
                          .threads = given.threads(),
                          .isa = instruction_set(given["isa"]),
                          .profile_prefix = given.path("profilePrefix")};
  return start_loading<CpuModel>(info, given, std::move(options));
}

// loadDeviceModel(handle, options)
Napi::Value load_device_model(const Napi::CallbackInfo& info) {
  const LoadOptions given(info[1]);
  DeviceModelOptions options{
      .folder = given.path("folder"),
      .provider = {given["cuda"].ToBoolean(), given.threads(), given.path("profilePrefix")},
      .cache = given.cache(),
      .float_keys = given["floatKeys"].ToBoolean(),
      .cache_limit = given["cacheLimit"].IsUndefined() ? SIZE_MAX : given.size("cacheLimit", 0, INT32_MAX),
      .decoder = given.decoder(),
      .width = given.size("width", 1, 1 << 24)};
  return start_loading<DeviceModel>(info, given, std::move(options));
}

// loadLibrary(handle, library)
Napi::Value load_library(const Napi::CallbackInfo& info) {
  return ModelCall::start(info, [library = text(info[1], "library")](ModelSlot&) {
    ort::load(library);
    return Result();
  });
}

// probeCuda(handle, library, graph)
Napi::Value probe_cuda(const Napi::CallbackInfo& info) {
  return ModelCall::start(
      info, [library = text(info[1], "library"), graph = copy<std::uint8_t>(info[2], "graph")](ModelSlot&) {
        ort::load(library);
        ort::probe({.cuda = true, .threads = 1, .profile_prefix = ""}, graph);
        return Result();
      });
}

// encode(handle, lengths, inputs)
Napi::Value encode(const Napi::CallbackInfo& info) {
  if (!info[2].IsObject()) throw Napi::TypeError::New(info.Env(), "inputs must be an object.");
  const auto given = info[2].As<Napi::Object>();
  const auto input = [&](const char* name) { return copy(given.Get(name), name); };
  return ModelCall::start(
      info, [lengths = copy(info[1], "lengths"), tokens = input("tokens"), positions = input("positions"),
             types = input("types"), shifted = input("shiftedTokens"), picked = input("picked")](ModelSlot& slot) {
        return Result(slot.loaded().encode(lengths, {tokens, positions, types, shifted, picked}));
      });
}

std::vector<Gate> copy_gates(const Napi::Value& value) {
  if (value.IsUndefined()) return {};
  if (!value.IsArray()) throw Napi::TypeError::New(value.Env(), "gates must be an array.");
  const auto given = value.As<Napi::Array>();
  std::vector<Gate> gates(integer(given.Get("length"), "gates.length", 0, 1 << 16));
  for (std::uint32_t i = 0; i < gates.size(); ++i) {
    if (const Napi::Value gate = given.Get(i); !gate.IsUndefined()) gates[i] = copy<float>(gate, "gate");
  }
  return gates;
}

// openTrees(handle, trees, lengths, tokens, gates?)
Napi::Value open_trees(const Napi::CallbackInfo& info) {
  return ModelCall::start(info, [trees = copy(info[1], "trees"), lengths = copy(info[2], "lengths"),
                                 tokens = copy(info[3], "tokens"), gates = copy_gates(info[4])](ModelSlot& slot) {
    slot.loaded().between_layers = [&slot] { slot.turns.give_way(); };
    slot.trees().open(trees, {lengths, tokens}, gates);
    return Result();
  });
}

// startPrompt(handle, tree, length, donor, shared)
Napi::Value start_prompt(const Napi::CallbackInfo& info) {
  return ModelCall::start(info,
                          [tree = integer(info[1], "tree"), length = integer(info[2], "length", 0, 1 << 17),
                           donor = integer(info[3], "donor"), shared = integer(info[4], "shared")](ModelSlot& slot) {
                            slot.prompts().start_prompt(tree, length, donor, shared);
                            return Result();
                          });
}

// readPrompts(handle, trees, lengths, tokens)
Napi::Value read_prompts(const Napi::CallbackInfo& info) {
  return ModelCall::start(info, [trees = copy(info[1], "trees"), lengths = copy(info[2], "lengths"),
                                 tokens = copy(info[3], "tokens")](ModelSlot& slot) {
    slot.prompts().read_prompts(trees, {lengths, tokens});
    return Result();
  });
}

// keepPrompt(handle, tree)
Napi::Value keep_prompt(const Napi::CallbackInfo& info) {
  return ModelCall::start(info, [tree = integer(info[1], "tree")](ModelSlot& slot) {
    slot.prompts().keep_prompt(tree);
    return Result();
  });
}

// step(handle, rows, outputs, queries)
Napi::Value step(const Napi::CallbackInfo& info) {
  return ModelCall::start(
      info,
      [rows = copy(info[1], "rows"), outputs = copy(info[2], "outputs"),
       queries = copy<double>(info[3], "queries")](ModelSlot& slot) {
        StepReport report;
        std::vector<double> packed;
        for (const Answer& answer : slot.trees().step(rows, outputs, queries, report)) pack_answer(answer, packed);
        const std::lock_guard lock(slot.report_mutex);
        slot.report = report;
        return Result(std::move(packed));
      },
      Turns::Kind::kBrief);
}

// observe(handle, source, tokens)
Napi::Value observe(const Napi::CallbackInfo& info) {
  return ModelCall::start(info, [source = copy(info[1], "source"), tokens = copy(info[2], "tokens")](ModelSlot& slot) {
    return Result(slot.trees().observe(source, tokens));
  });
}

// stepReport(handle)
Napi::Value step_report(const Napi::CallbackInfo& info) {
  ModelSlot& slot = *handle_of(info[0]);
  const StepReport report = (static_cast<void>(std::lock_guard(slot.report_mutex)), slot.report);
  auto result = Napi::Object::New(info.Env());
  result.Set("selectMs", report.select_ms);
  result.Set("bytesToDevice", static_cast<double>(report.bytes_to_device));
  result.Set("bytesFromDevice", static_cast<double>(report.bytes_from_device));
  result.Set("replays", static_cast<double>(report.replays));
  result.Set("cacheBytes", static_cast<double>(report.cache_bytes));
  result.Set("cacheBytesRead", static_cast<double>(report.cache_bytes_read));
  return result;
}

// closeTree(handle, tree)
Napi::Value close_tree(const Napi::CallbackInfo& info) {
  return ModelCall::start(info, [tree = integer(info[1], "tree", INT32_MIN)](ModelSlot& slot) {
    slot.trees().close(tree);
    return Result();
  });
}

Napi::Value dispose_model(const Napi::CallbackInfo& info) {
  return ModelCall::start(info, [](ModelSlot& slot) {
    slot.unload();
    return Result();
  });
}

// packMatrix(weights, outputs, inputs, biases, bits)
Napi::Value pack_matrix_binding(const Napi::CallbackInfo& info) {
  const PackedMatrix shape(integer(info[1], "outputs"), integer(info[2], "inputs"), integer(info[4], "bits"));
  const auto weights = borrow<const float>(info[0], "weights");
  const auto biases = borrow<const float>(info[3], "biases");
  if (weights.size() != shape.outputs * shape.inputs || (!biases.empty() && biases.size() != shape.outputs)) {
    throw Napi::RangeError::New(info.Env(), "weights must be [outputs, inputs], and biases [outputs] or empty.");
  }
  if (shape.bytes() > INT32_MAX) throw Napi::RangeError::New(info.Env(), "The packed matrix would be over 2 GB.");
  auto packed = Napi::Uint8Array::New(info.Env(), shape.bytes());
  pack_matrix(shape, weights, biases, reinterpret_cast<std::byte*>(packed.Data()));
  return packed;
}

// packFloats(weights, outputs, inputs)
Napi::Value pack_floats_binding(const Napi::CallbackInfo& info) {
  const FloatMatrix shape{static_cast<std::size_t>(integer(info[1], "outputs", 1)),
                          static_cast<std::size_t>(integer(info[2], "inputs", 1))};
  const auto weights = borrow<const float>(info[0], "weights");
  if (weights.size() != shape.outputs * shape.inputs)
    throw Napi::RangeError::New(info.Env(), "weights must be [outputs, inputs].");
  if (shape.size() > INT32_MAX / sizeof(float))
    throw Napi::RangeError::New(info.Env(), "The packed matrix would be over 2 GB.");
  auto packed = Napi::Float32Array::New(info.Env(), shape.size());
  pack_matrix(shape, weights, packed.Data());
  return packed;
}

}  // namespace

void export_model(Napi::Env env, Napi::Object exports) {
  exports.Set("packMatrix", Napi::Function::New(env, pack_matrix_binding));
  exports.Set("packFloats", Napi::Function::New(env, pack_floats_binding));
  exports.Set("createModel", Napi::Function::New(env, create_model));
  exports.Set("loadModel", Napi::Function::New(env, load_model));
  exports.Set("loadDeviceModel", Napi::Function::New(env, load_device_model));
  exports.Set("loadLibrary", Napi::Function::New(env, load_library));
  exports.Set("probeCuda", Napi::Function::New(env, probe_cuda));
  exports.Set("encode", Napi::Function::New(env, encode));
  exports.Set("openTrees", Napi::Function::New(env, open_trees));
  exports.Set("startPrompt", Napi::Function::New(env, start_prompt));
  exports.Set("readPrompts", Napi::Function::New(env, read_prompts));
  exports.Set("keepPrompt", Napi::Function::New(env, keep_prompt));
  exports.Set("step", Napi::Function::New(env, step));
  exports.Set("observe", Napi::Function::New(env, observe));
  exports.Set("stepReport", Napi::Function::New(env, step_report));
  exports.Set("closeTree", Napi::Function::New(env, close_tree));
  exports.Set("disposeModel", Napi::Function::New(env, dispose_model));
}

}  // namespace steerbeam::bindings
