// The bound runtime's calls. Each copies its arguments, runs on Node's thread pool and returns a promise. Node lets
// such work finish before it ends a worker thread or the process, and an idle model holds nothing that keeps either
// alive.
#include "runtime/model.h"

#include <atomic>
#include <functional>
#include <mutex>
#include <variant>

#include "bindings/arguments.h"
#include "bindings/exports.h"
#include "kernels/tensor/packed_matrix.h"

namespace steerbeam::bindings {
namespace {

// Calls in flight share this with the JavaScript handle, so the handle may be collected at any time.
struct ModelSlot {
  std::mutex mutex;
  std::optional<Model> model;
  std::atomic<double> select_ms = 0;  // Read without the mutex, which the next call may hold.

  Model& loaded() {
    if (!model) throw std::invalid_argument("The model is not loaded, or has been disposed of.");
    return *model;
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
  static Napi::Value start(const Napi::CallbackInfo& info, Work work) {
    // A worker deletes itself once it has reported.
    auto* call = new ModelCall(info.Env(), handle_of(info[0]), std::move(work));
    call->Queue();
    return call->deferred_.Promise();
  }

 private:
  ModelCall(Napi::Env env, Handle slot, Work work)
      : AsyncWorker(env, "steerbeam"), slot_(std::move(slot)), work_(std::move(work)), deferred_(env) {}

  void Execute() override {
    const std::lock_guard lock(slot_->mutex);
    try {
      result_ = work_(*slot_);
    } catch (const std::invalid_argument&) {
      bad_argument_ = true;
      throw;
    }
  }

  void OnOK() override {
    deferred_.Resolve(std::visit([&](const auto& result) { return convert(result); }, result_));
  }
  void OnError(const Napi::Error& error) override {
    deferred_.Reject(bad_argument_ ? Napi::RangeError::New(Env(), error.Message()).Value() : error.Value());
  }

  Napi::Value convert(std::monostate) { return Env().Undefined(); }
  template <typename T>
  Napi::Value convert(const std::vector<T>& values) {
    return to_typed_array<T>(Env(), values);
  }

  Handle slot_;
  Work work_;
  Result result_;
  bool bad_argument_ = false;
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

// loadModel(handle, options)
Napi::Value load_model(const Napi::CallbackInfo& info) {
  if (!info[1].IsObject()) throw Napi::TypeError::New(info.Env(), "options must be an object.");
  const auto given = info[1].As<Napi::Object>();
  const auto size = [&](const char* name, std::int32_t min, std::int32_t max) -> std::size_t {
    return integer(given.Get(name), name, min, max);
  };
  const auto graph = [&](const char* name) { return copy<std::uint8_t>(given.Get(name), name); };
  const auto path = [&](const char* name) { return text(given.Get(name), name); };
  ModelOptions options{
      .weights = path("weights"),
      .sequence_graph = graph("sequenceGraph"),
      .step_graph = graph("stepGraph"),
      .cache = {size("layers", 0, 1 << 10), size("keyHeads", 0, 1 << 12), size("headSize", 0, 1 << 12)},
      .trunk = given.Get("trunk").ToBoolean(),
      .positions = size("maxPositions", 0, INT32_MAX),
      .source_scale = given.Has("sourceScale") ? real(given.Get("sourceScale"), "sourceScale") : 1,
      .threads = size("threads", 1, 1024),
      .isa = instruction_set(given.Get("isa")),
      .profile_prefix = path("profilePrefix")};
  return ModelCall::start(info, [options = std::move(options), library = path("library")](ModelSlot& slot) {
    ort::load(library);
    slot.model.emplace(options);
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
    slot.loaded().open(trees, {lengths, tokens}, gates);
    return Result();
  });
}

// step(handle, rows, outputs, queries)
Napi::Value step(const Napi::CallbackInfo& info) {
  return ModelCall::start(info, [rows = copy(info[1], "rows"), outputs = copy(info[2], "outputs"),
                                 queries = copy<double>(info[3], "queries")](ModelSlot& slot) {
    Result answers(slot.loaded().step(rows, outputs, queries));
    slot.select_ms = slot.loaded().select_ms();
    return answers;
  });
}

// observe(handle, source, tokens)
Napi::Value observe(const Napi::CallbackInfo& info) {
  return ModelCall::start(info, [source = copy(info[1], "source"), tokens = copy(info[2], "tokens")](ModelSlot& slot) {
    return Result(slot.loaded().observe(source, tokens));
  });
}

// selectMs(handle)
Napi::Value select_ms(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), handle_of(info[0])->select_ms);
}

// closeTree(handle, tree)
Napi::Value close_tree(const Napi::CallbackInfo& info) {
  return ModelCall::start(info, [tree = integer(info[1], "tree", INT32_MIN)](ModelSlot& slot) {
    slot.loaded().close(tree);
    return Result();
  });
}

Napi::Value dispose_model(const Napi::CallbackInfo& info) {
  return ModelCall::start(info, [](ModelSlot& slot) {
    slot.model.reset();
    return Result();
  });
}

// packMatrix(weights, outputs, inputs, biases)
Napi::Value pack_matrix_binding(const Napi::CallbackInfo& info) {
  const PackedMatrix shape(integer(info[1], "outputs"), integer(info[2], "inputs"));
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

}  // namespace

void export_model(Napi::Env env, Napi::Object exports) {
  exports.Set("packMatrix", Napi::Function::New(env, pack_matrix_binding));
  exports.Set("createModel", Napi::Function::New(env, create_model));
  exports.Set("loadModel", Napi::Function::New(env, load_model));
  exports.Set("encode", Napi::Function::New(env, encode));
  exports.Set("openTrees", Napi::Function::New(env, open_trees));
  exports.Set("step", Napi::Function::New(env, step));
  exports.Set("observe", Napi::Function::New(env, observe));
  exports.Set("selectMs", Napi::Function::New(env, select_ms));
  exports.Set("closeTree", Napi::Function::New(env, close_tree));
  exports.Set("disposeModel", Napi::Function::New(env, dispose_model));
}

}  // namespace steerbeam::bindings
