// The metrics' entry points. src/text.ts describes the arguments.
#include "kernels/text/text.h"

#include "bindings/arguments.h"
#include "bindings/exports.h"
#include "kernels/text/measure.h"
#include "kernels/text/ngrams.h"
#include "kernels/text/resample.h"

namespace steerbeam::bindings {
namespace {

using namespace steerbeam::text;

std::size_t count(const Napi::Value& value, const std::string& name, std::int32_t min, std::int32_t max = INT32_MAX) {
  return static_cast<std::size_t>(integer(value, name, min, max));
}

std::u16string utf16(const Napi::Value& value, const std::string& name) {
  if (!value.IsString()) throw Napi::TypeError::New(value.Env(), name + " must be a string.");
  return value.As<Napi::String>().Utf16Value();
}

Splitting splitting_named(const Napi::Value& value) {
  const std::string name = bindings::text(value, "splitting");
  if (name == "whitespace") return Splitting::kWhitespace;
  if (name == "characters") return Splitting::kCharacters;
  if (name == "13a") return Splitting::k13a;
  if (name == "zh") return Splitting::kZh;
  if (name == "rouge") return Splitting::kRouge;
  if (name == "rouge-unicode") return Splitting::kRougeUnicode;
  throw Napi::RangeError::New(value.Env(), "There is no splitting named " + name + ".");
}

MeasureFactory read_measure(const Napi::Value& value) {
  if (!value.IsObject()) throw Napi::TypeError::New(value.Env(), "measure must be an object.");
  const auto object = value.As<Napi::Object>();
  const auto flag = [&](const char* name) { return object.Get(name).ToBoolean().Value(); };
  const auto orders = [&](const char* name, int min) { return count(object.Get(name), name, min, kMaxOrder); };
  const auto splitting = [&] { return splitting_named(object.Get("splitting")); };
  const auto factory = [](auto settings) -> MeasureFactory { return [settings] { return make_measure(settings); }; };

  const std::string kind = bindings::text(object.Get("kind"), "kind");
  if (kind == "rouge")
    return factory(RougeSettings{splitting(), flag("stem"), orders("orders", 1), flag("subsequences")});
  if (kind == "bleu") return factory(BleuSettings{splitting(), orders("orders", 1), flag("rougeL")});
  if (kind == "chrf") {
    const double beta = object.Get("beta").ToNumber().DoubleValue();
    return factory(ChrfSettings{orders("characterOrders", 1), orders("wordOrders", 0), beta, flag("whitespace")});
  }
  if (kind == "meteor") return factory(MeteorSettings{splitting(), flag("synonyms")});
  if (kind == "ter") return factory(TerSettings{});
  if (kind == "edits") return factory(EditSettings{flag("words"), instruction_set(object.Get("isa"))});
  throw Napi::RangeError::New(value.Env(), "There is no measure named " + kind + ".");
}

// A copy of packed items, which any thread may read.
class Batch {
 public:
  Batch(const Napi::Value& pieces, const Napi::Value& layout) {
    const auto borrowed = borrow<const std::int32_t>(layout, "layout");
    layout_.assign(borrowed.begin(), borrowed.end());
    copy_pieces(pieces);
    check_layout(pieces.Env());
  }

  // The views last as long as this batch.
  std::span<const Item> items() {
    texts_.resize(layout_.size() - item_count_);
    items_.reserve(item_count_);
    const char16_t* unit = units_.get();
    Text* next = texts_.data();
    for (auto at = layout_.begin(); at != layout_.end();) {
      const auto size = static_cast<std::size_t>(*at++);
      items_.emplace_back(next, size);
      for (std::size_t i = 0; i < size; ++i, unit += *at++) *next++ = {unit, static_cast<std::size_t>(*at)};
    }
    return items_;
  }

 private:
  void copy_pieces(const Napi::Value& value) {
    const Napi::Env env = value.Env();
    if (!value.IsArray()) throw Napi::TypeError::New(env, "pieces must be an array.");
    const auto array = value.As<Napi::Array>();
    std::vector<Napi::Value> pieces;
    for (std::uint32_t i = 0, size = array.Length(); i < size; ++i) {
      std::size_t length = 0;
      if (napi_get_value_string_utf16(env, pieces.emplace_back(array.Get(i)), nullptr, 0, &length) != napi_ok) {
        throw Napi::TypeError::New(env, "pieces must hold strings.");
      }
      unit_count_ += length;
    }
    if (unit_count_ >= INT32_MAX) throw Napi::RangeError::New(env, "pieces must hold under 2^31 code units.");
    units_.reset(new char16_t[unit_count_ + 1]);  // Left unfilled. Node ends each copy with a NUL.
    std::size_t copied = 0;
    for (const Napi::Value& piece : pieces) {
      std::size_t length = 0;
      NAPI_THROW_IF_FAILED_VOID(
          env, napi_get_value_string_utf16(env, piece, &units_[copied], unit_count_ + 1 - copied, &length));
      copied += length;
    }
  }

  void check_layout(Napi::Env env) {
    bool valid = true;
    std::size_t units = 0;
    for (auto at = layout_.begin(); valid && at != layout_.end(); ++item_count_) {
      const std::int32_t size = *at++;
      valid = size >= 2 && size <= layout_.end() - at;
      for (std::int32_t i = 0; valid && i < size; ++i, ++at) {
        valid = *at >= 0;
        units += static_cast<std::size_t>(*at);
      }
    }
    if (!valid || units != unit_count_) throw Napi::RangeError::New(env, "layout does not describe the pieces.");
  }

  std::vector<std::int32_t> layout_;
  std::unique_ptr<char16_t[]> units_;
  std::size_t unit_count_ = 0;
  std::size_t item_count_ = 0;
  std::vector<Text> texts_;
  std::vector<Item> items_;
};

// Runs `work`, which may hold no JavaScript value, on libuv's pool, and resolves to its numbers.
class Computation final : public Napi::AsyncWorker {
 public:
  using Work = std::function<std::vector<double>()>;

  static Napi::Promise start(Napi::Env env, Work work) {
    auto* computation = new Computation(env, std::move(work));  // An AsyncWorker deletes itself when it has settled.
    computation->Queue();
    return computation->deferred_.Promise();
  }

 private:
  Computation(Napi::Env env, Work work) : AsyncWorker(env), deferred_(env), work_(std::move(work)) {}

  void Execute() override { result_ = work_(); }
  void OnOK() override { deferred_.Resolve(to_typed_array<double>(Env(), result_)); }
  void OnError(const Napi::Error& error) override { deferred_.Reject(error.Value()); }

  Napi::Promise::Deferred deferred_;
  Work work_;
  std::vector<double> result_;
};

Napi::Value measure_now(const Napi::CallbackInfo& info) {
  const MeasureFactory make = read_measure(info[0]);
  Batch batch(info[1], info[2]);
  return to_typed_array<double>(info.Env(), measure_items(make, batch.items(), 1));
}

Napi::Value measure_later(const Napi::CallbackInfo& info) {
  return Computation::start(
      info.Env(),
      [make = read_measure(info[0]), batch = std::make_shared<Batch>(info[1], info[2]),
       threads = count(info[3], "threads", 1, 1024)] { return measure_items(make, batch->items(), threads); });
}

Napi::Value prepare_measure(const Napi::CallbackInfo& info) {
  const std::shared_ptr<Measure> measure = read_measure(info[0])();
  const auto batch = std::make_shared<Batch>(info[1], info[2]);
  const auto items = batch->items();
  if (items.size() != 1) throw Napi::RangeError::New(info.Env(), "layout must describe one item.");
  measure->prepare(items.front().subspan(1));
  // The function holds the batch because the measure may keep views of its references.
  return Napi::Function::New(info.Env(), [measure, batch](const Napi::CallbackInfo& call) {
    const std::u16string candidate = utf16(call[0], "candidate");
    auto row = Napi::Float64Array::New(call.Env(), measure->width());
    measure->score(candidate, {row.Data(), row.ElementLength()});
    return row;
  });
}

Napi::Value split_tokens(const Napi::CallbackInfo& info) {
  Tokenizer tokenizer(splitting_named(info[1]));
  auto tokens = tokenizer.split(utf16(info[0], "text"));
  if (info[2].ToBoolean()) tokens = tokenizer.stem_all();
  std::u16string joined;
  for (const Token token : tokens) {
    if (!joined.empty()) joined += u' ';
    for (const char32_t c : token) {
      if (c > 0xFFFF) joined += static_cast<char16_t>(0xD7C0 + (c >> 10));
      joined += static_cast<char16_t>(c > 0xFFFF ? 0xDC00 + (c & 0x3FF) : c);
    }
  }
  return Napi::String::New(info.Env(), joined);
}

Napi::Value resample(const Napi::CallbackInfo& info) {
  const std::size_t width = count(info[1], "width", 1, 1024);
  const auto resampling = info[2].ToBoolean() ? Resampling::kHalves : Resampling::kBootstrap;
  const std::size_t samples = count(info[3], "samples", 1, 1'000'000);
  const std::uint64_t seed = count(info[4], "seed", 0);
  const auto borrowed = borrow<const double>(info[0], "rows");
  return Computation::start(info.Env(), [=, rows = std::vector(borrowed.begin(), borrowed.end())] {
    return resample_sums(rows, width, resampling, samples, seed);
  });
}

}  // namespace

void export_text(Napi::Env env, Napi::Object exports) {
  exports.Set("measureNow", Napi::Function::New<measure_now>(env));
  exports.Set("measureLater", Napi::Function::New<measure_later>(env));
  exports.Set("prepareMeasure", Napi::Function::New<prepare_measure>(env));
  exports.Set("splitTokens", Napi::Function::New<split_tokens>(env));
  exports.Set("resampleSums", Napi::Function::New<resample>(env));
}

}  // namespace steerbeam::bindings
