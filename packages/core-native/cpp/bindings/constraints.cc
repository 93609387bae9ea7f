#include <stdexcept>

#include "bindings/arguments.h"
#include "bindings/exports.h"
#include "kernels/search/banks.h"
#include "kernels/search/phrase_matcher.h"

namespace steerbeam::bindings {
namespace {

constexpr std::int32_t kMostBanks = 1 << 20;

// allocateBanks(scores, banks, bankCount, width)
Napi::Value allocate_banks_binding(const Napi::CallbackInfo& info) {
  const auto scores = borrow<const double>(info[0], "scores");
  const auto banks = borrow<const std::int32_t>(info[1], "banks");
  const auto chosen =
      allocate_banks(scores, banks, integer(info[2], "bankCount", 1, kMostBanks), integer(info[3], "width"));
  return to_typed_array<std::int32_t>(info.Env(), chosen);
}

// `fields` is [patterns, 5]: length in bytes, group, bounded start, bounded end, lead. `bytes` has each pattern twice:
// as typed, then folded.
std::vector<Pattern> read_patterns(std::span<const std::uint8_t> bytes, std::span<const std::int32_t> fields) {
  std::vector<Pattern> patterns;
  for (; fields.size() >= 5; fields = fields.subspan(5)) {
    const auto length = static_cast<std::size_t>(fields[0]);
    if (length > bytes.size() / 2) throw std::invalid_argument("The patterns' lengths exceed their bytes.");
    const auto middle = bytes.begin() + length;
    patterns.push_back({{bytes.begin(), middle},
                        {middle, middle + length},
                        fields[1],
                        fields[2] != 0,
                        fields[3] != 0,
                        static_cast<std::uint8_t>(fields[4])});
    bytes = bytes.subspan(2 * length);
  }
  return patterns;
}

// `fields` is [groups, 2]: need, ordered.
std::vector<Group> read_groups(std::span<const std::int32_t> fields) {
  std::vector<Group> groups;
  for (; fields.size() >= 2; fields = fields.subspan(2)) groups.push_back({fields[0], fields[1] != 0});
  return groups;
}

Alphabet read_alphabet(std::span<const std::int32_t> word_ranges, std::span<const std::int32_t> folds) {
  Alphabet alphabet{{word_ranges.begin(), word_ranges.end()}, {}};
  for (; folds.size() >= 2; folds = folds.subspan(2)) alphabet.folds.emplace(folds[0], folds[1]);
  return alphabet;
}

class PhraseMatcherBinding final : public Napi::ObjectWrap<PhraseMatcherBinding> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(env, "PhraseMatcher",
                       {InstanceMethod("advance", &PhraseMatcherBinding::advance),
                        InstanceMethod("confirmed", &PhraseMatcherBinding::confirmed),
                        InstanceMethod("describe", &PhraseMatcherBinding::describe)});
  }

  // new PhraseMatcher(bytes, fields, groups, wordRanges, folds)
  explicit PhraseMatcherBinding(const Napi::CallbackInfo& info)
      : ObjectWrap(info),
        matcher_(
            read_patterns(borrow<const std::uint8_t>(info[0], "bytes"), borrow<const std::int32_t>(info[1], "fields")),
            read_groups(borrow<const std::int32_t>(info[2], "groups")),
            read_alphabet(borrow<const std::int32_t>(info[3], "wordRanges"),
                          borrow<const std::int32_t>(info[4], "folds"))) {}

 private:
  // advance(state, bytes, start, end)
  Napi::Value advance(const Napi::CallbackInfo& info) {
    const auto bytes = borrow<const std::uint8_t>(info[1], "bytes");
    const auto end =
        integer(info[3], "end", 0, static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), INT32_MAX)));
    const auto start = integer(info[2], "start", 0, end);
    return Napi::Number::New(info.Env(),
                             matcher_.advance(integer(info[0], "state"), bytes.subspan(start, end - start)));
  }

  Napi::Value confirmed(const Napi::CallbackInfo& info) {
    return to_typed_array<std::int32_t>(info.Env(), matcher_.confirmed(integer(info[0], "state")));
  }

  Napi::Value describe(const Napi::CallbackInfo& info) {
    return to_typed_array<std::int32_t>(info.Env(), matcher_.describe(integer(info[0], "state")));
  }

  PhraseMatcher matcher_;
};

}  // namespace

void export_constraints(Napi::Env env, Napi::Object exports) {
  exports.Set("allocateBanks", Napi::Function::New(env, allocate_banks_binding));
  exports.Set("PhraseMatcher", PhraseMatcherBinding::define(env));
}

}  // namespace steerbeam::bindings
