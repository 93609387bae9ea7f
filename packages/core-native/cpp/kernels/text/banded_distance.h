// Edit distance within a band around the table's diagonal, as sacreBLEU's TER computes it. The band is a heuristic
// that can overestimate the distance, so its exact shape is part of the metric.
#pragma once

#include <vector>

#include "kernels/text/text.h"

namespace steerbeam::text {

// Row i of the table follows the first i words of the candidate, and column j the first j words of the reference.
class BandedDistance {
 public:
  struct Alignment {
    std::vector<std::uint32_t> row_after;       // By reference word: the candidate words consumed along with it.
    std::vector<std::uint8_t> candidate_wrong;  // By word: 0 if it is aligned with an equal word.
    std::vector<std::uint8_t> reference_wrong;
  };

  // Neither text may be empty. Both must stay valid, and unchanged, during the calls below.
  std::int32_t solve(Symbols candidate, Symbols reference);
  // The result is valid until the next call.
  const Alignment& align();
  // The distance if `words` replaced as many of the candidate's, from `start` on. It computes only their rows, and
  // joins the last of them to the costs of finishing from there.
  std::int32_t distance_with(std::size_t start, Symbols words);

 private:
  // The cells of a row that are in the band.
  struct Row {
    std::int32_t* cells;
    std::size_t first;
    std::size_t end;

    std::int32_t operator[](std::size_t column) const;
  };
  struct Band {
    std::size_t first;
    std::size_t end;
    std::size_t offset;  // In a table.
  };

  void lay_out_band();
  Row row_of(std::vector<std::int32_t>& table, std::size_t row) const;
  void step_forward(Row above, Symbol word, Row row) const;
  void fill_backward();

  Symbols candidate_;
  Symbols reference_;
  std::vector<Band> band_;              // By row.
  std::vector<std::int32_t> forward_;   // The cost of reaching each cell.
  std::vector<std::int32_t> backward_;  // The cost of finishing from each cell. Empty until it is needed.
  std::vector<std::int32_t> trial_;     // As forward_, for `distance_with`.
  Alignment alignment_;
};

}  // namespace steerbeam::text
