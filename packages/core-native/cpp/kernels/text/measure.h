// A measure turns a candidate and its references into a row of statistics that add up over a corpus.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/cpu/isa.h"
#include "kernels/text/text.h"
#include "kernels/text/tokenizer.h"

namespace steerbeam::text {

// A candidate, then at least one reference.
using Item = std::span<const Text>;

// Owns its working memory and reuses it, so each thread needs its own.
class Measure {
 public:
  virtual ~Measure() = default;

  // The length of a row.
  virtual std::size_t width() const = 0;
  // Does the work that depends on the references alone. They must outlive the calls of `score`.
  virtual void prepare(std::span<const Text> references) = 0;
  virtual void score(Text candidate, std::span<double> row) = 0;
  // rows: [items, width].
  virtual void score_all(std::span<const Item> items, std::span<double> rows);
};

using MeasureFactory = std::function<std::unique_ptr<Measure>()>;

// Returns [items, width], computed on up to `threads` threads, of which the caller's is one.
std::vector<double> measure_items(const MeasureFactory& make, std::span<const Item> items, std::size_t threads);

// Row: precision, recall and F1 for each order and then, with `subsequences`, for L and Lsum, each against the
// reference with the best F1; last, 1 if the tokeniser dropped letters.
struct RougeSettings {
  Splitting splitting;
  bool stem;
  std::size_t orders;
  bool subsequences;
};
std::unique_ptr<Measure> make_measure(const RougeSettings& settings);

// Row: the candidate's length, the closest reference's, matches for each order, n-grams for each order; and, with
// `rouge_l`, coco-caption's ROUGE-L.
struct BleuSettings {
  Splitting splitting;
  std::size_t orders;
  bool rouge_l;
};
std::unique_ptr<Measure> make_measure(const BleuSettings& settings);

// Row: for each character order and then each word order, the candidate's n-grams, the best reference's, and matches.
struct ChrfSettings {
  std::size_t character_orders;
  std::size_t word_orders;
  double beta;
  bool whitespace;
};
std::unique_ptr<Measure> make_measure(const ChrfSettings& settings);

// Row: the score against the best reference. The texts are in lower case. With `synonyms`, a candidate begins with a
// line for each of its tokens, which lists the synonyms of its stem between spaces, and then a NUL.
struct MeteorSettings {
  Splitting splitting;
  bool synonyms;
};
std::unique_ptr<Measure> make_measure(const MeteorSettings& settings);

// Row: the fewest edits and shifts to a reference, and the references' mean length. Words end at white space.
struct TerSettings {};
std::unique_ptr<Measure> make_measure(const TerSettings& settings);

// Row: the least distance to a reference; the greatest 1 - distance / longer length; and 1 if a text may be blank.
struct EditSettings {
  bool words;
  Isa isa;
};
std::unique_ptr<Measure> make_measure(const EditSettings& settings);

}  // namespace steerbeam::text
