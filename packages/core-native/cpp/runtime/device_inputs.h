// The index tensors that the device's graphs take. decoding/src/runtime/backends/cuda/ says what each one means.
#pragma once

#include "runtime/device_cache.h"
#include "runtime/model.h"

namespace steerbeam {

// For the encoder's graph, whose attention pads the sequences of a pass to the longest.
class SequenceInputs {
 public:
  SequenceInputs(Numbers lengths, const GraphInputs& given);

  std::vector<ort::Binding> bind();

 private:
  std::vector<Indices> lists_;
  std::size_t sequences_, longest_;
  Indices grouped_, places_;
  std::vector<float> mask_;
};

// Repeats the last row, of `width` values, until there are `rows`. A repeat writes the same values to the same place as
// its original, so it changes nothing.
template <typename T>
void pad_rows(std::vector<T>& values, std::size_t width, std::size_t rows) {
  const std::size_t given = values.size();
  values.resize(rows * width);
  for (std::size_t i = given; i < values.size(); ++i) values[i] = values[i - width];
}

// The rows of one tree in a step, and the pages that they attend to.
struct PagedGroup {
  std::size_t first, count;
  const Indices* pages;
};

// The run of pages that holds all those of some trees.
struct PageRange {
  // It is padded to a usual size, as far as `capacity`.
  PageRange(std::span<const PagedGroup> groups, std::size_t capacity);

  // Appends where a token of a tree lies in the range: its page, a head of 0, and its place in the page.
  void locate(const Indices& pages, std::size_t token, Indices& places) const;

  std::size_t first = SIZE_MAX, end = 0;
};

// For one kind of attention in a step. A row's columns are the tokens of its tree's pages, in the tree's own order.
class PagedInputs {
 public:
  PagedInputs(std::span<const PagedGroup> groups, std::size_t capacity);

  std::size_t columns() const { return row_width_ * kPageTokens; }
  // Which columns a row attends to. At first, none.
  std::span<std::uint8_t> visible(std::size_t row) { return std::span(visible_).subspan(row * columns(), columns()); }

  // Pads the rows to `rows`.
  void bind(const std::string& kind, std::size_t rows, ort::Bindings& inputs);

  const PageRange range;

 private:
  std::size_t rows_ = 0, group_rows_ = 0, row_width_ = 0;
  Indices page_rows_, page_places_, row_pages_, row_places_, group_rows_tensor_, row_width_tensor_;
  std::vector<std::uint8_t> visible_;
  std::vector<float> owned_;
};

}  // namespace steerbeam
