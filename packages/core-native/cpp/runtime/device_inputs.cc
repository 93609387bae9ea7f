#include "runtime/device_inputs.h"

#include <algorithm>

namespace steerbeam {

using ort::shape_of;

SequenceInputs::SequenceInputs(Numbers lengths, const GraphInputs& given)
    : sequences_(lengths.size()), longest_(std::ranges::max(lengths)) {
  // Finite, so that a row of padding still gives numbers.
  constexpr float kHidden = -1e30f;
  for (const Numbers list : {given.tokens, given.positions, given.types, given.shifted_tokens, given.picked})
    lists_.emplace_back(list.begin(), list.end());
  // A sequence is padded with its own first row, so that no other's overflow can reach it.
  for (std::int64_t first = 0; const std::int64_t length : lengths) {
    for (std::int64_t at = 0; at < static_cast<std::int64_t>(longest_); ++at) {
      if (at < length) places_.push_back(std::ssize(grouped_));
      grouped_.push_back(at < length ? first + at : first);
      mask_.push_back(at < length ? 0 : kHidden);
    }
    first += length;
  }
}

std::vector<ort::Binding> SequenceInputs::bind() {
  return {{"tokens", lists_[0]},
          {"positions", lists_[1]},
          {"types", lists_[2]},
          {"shiftedTokens", lists_[3]},
          {"picked", lists_[4]},
          {"places", places_},
          {"grouped", grouped_, shape_of(sequences_, longest_)},
          {"mask", mask_, shape_of(sequences_, 1, 1, longest_)}};
}

PageRange::PageRange(std::span<const PagedGroup> groups, std::size_t capacity) {
  for (const PagedGroup& group : groups) {
    for (const std::size_t page : *group.pages) {
      first = std::min(first, page);
      end = std::max(end, page + 1);
    }
  }
  end = std::min(first + ort::usual_size(end - first), capacity);
}

void PageRange::locate(const Indices& pages, std::size_t token, Indices& places) const {
  const Indices place = shape_of(pages[token / kPageTokens] - first, 0, token % kPageTokens);
  places.insert(places.end(), place.begin(), place.end());
}

PagedInputs::PagedInputs(std::span<const PagedGroup> groups, std::size_t capacity) : range(groups, capacity) {
  for (const PagedGroup& group : groups) {
    rows_ += group.count;
    group_rows_ = std::max(group_rows_, group.count);
    row_width_ = std::max(row_width_, group.pages->size());
  }
  row_width_ = ort::usual_size(row_width_);
  // A page of a tree that is not in the step, and the padding of a tree's rows, get row 0. Nothing reads their results.
  page_rows_.resize((range.end - range.first) * group_rows_);
  page_places_.resize(range.end - range.first);
  visible_.resize(rows_ * columns());
  for (const auto& [first, count, pages] : groups) {
    for (std::size_t row = 0; row < count; ++row) {
      row_places_.push_back(static_cast<std::int64_t>(row));
      for (std::size_t place = 0; place < row_width_; ++place) {
        // A tree's list is padded with its own first page, so that no other's overflow can reach it.
        const bool own = place < pages->size();
        const std::size_t page = (*pages)[own ? place : 0] - range.first;
        row_pages_.push_back(static_cast<std::int64_t>(page));
        owned_.push_back(own);
        if (!own) continue;
        page_rows_[page * group_rows_ + row] = static_cast<std::int64_t>(first + row);
        page_places_[page] = static_cast<std::int64_t>(place);
      }
    }
  }
  group_rows_tensor_ = shape_of(group_rows_);
  row_width_tensor_ = shape_of(row_width_);
}

void PagedInputs::bind(const std::string& kind, std::size_t rows, ort::Bindings& inputs) {
  rows_ = rows;
  pad_rows(row_pages_, row_width_, rows);
  pad_rows(row_places_, 1, rows);
  pad_rows(owned_, row_width_, rows);
  pad_rows(visible_, columns(), rows);
  const std::size_t pages = page_places_.size();
  inputs.insert(inputs.end(),
                {{kind + ".pageRows", page_rows_, shape_of(pages, 1, group_rows_)},
                 {kind + ".pagePlaces", page_places_, shape_of(pages, 1, 1)},
                 {kind + ".rowPages", row_pages_, shape_of(rows_, 1, row_width_)},
                 {kind + ".rowPlaces", row_places_, shape_of(rows_, 1, 1)},
                 {kind + ".mostRows", group_rows_tensor_},
                 {kind + ".mostPages", row_width_tensor_},
                 {kind + ".owned", owned_, shape_of(rows_, 1, row_width_)},
                 {kind + ".visible", visible_.data(), visible_.size(), ort::kBool, shape_of(rows_, 1, columns())}});
}

}  // namespace steerbeam
