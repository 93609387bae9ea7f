// Included once for each vector width, in a namespace that defines kLanes and these:
//   load(text)              its units, and then zeros up to kShortUnits
//   places_of(unit, units)  a bit for each of the units that is equal to it
//   top_five_bits(units)    of each, shifted down

using Words = std::uint32_t __attribute__((vector_size(kLanes * 4)));

inline bool has_surrogate(const Units& units) { return places_of(0xD800 >> 11, top_five_bits(units)) != 0; }

inline void solve_group(std::span<const ShortPair> group, Words* matches, std::uint32_t* distances) {
  Words widths = {};
  std::size_t widest = 0;
  for (std::size_t lane = 0; lane < group.size(); ++lane) {
    const auto [rows, columns] = group[lane];
    const Units units = load(rows);
    // The zeros past the last row may match, but a row has no effect on those above it.
#pragma GCC unroll 8
    for (std::size_t column = 0; column < columns.size(); ++column) {
      matches[column][lane] = places_of(columns[column], units);
    }
    distances[lane] = has_surrogate(units) || has_surrogate(load(columns)) ? kUnsolved : 0;
    widths[lane] = static_cast<std::uint32_t>(columns.size());
    widest = std::max(widest, columns.size());
  }

  // The differences down the current column, and down each lane's last.
  Words plus = ~Words{}, minus = {};
  Words last_plus = plus, last_minus = minus;
  for (std::uint32_t column = 0; column < widest; ++column) {
    const Words level = (((matches[column] & plus) + plus) ^ plus) | (matches[column] | minus);
    const Words across_plus = (minus | ~(level | plus)) << 1 | 1;
    plus = (level & plus) << 1 | ~(level | across_plus);
    minus = across_plus & level;
    last_plus = widths > column ? plus : last_plus;
    last_minus = widths > column ? minus : last_minus;
  }

  for (std::size_t lane = 0; lane < group.size(); ++lane) {
    const auto height = static_cast<unsigned>(group[lane].rows.size());
    const int descent = __builtin_popcount(_bzhi_u32(last_plus[lane], height)) -
                        __builtin_popcount(_bzhi_u32(last_minus[lane], height));
    distances[lane] |= widths[lane] + static_cast<std::uint32_t>(descent);
  }
}

void solve(std::span<const ShortPair> pairs, std::uint32_t* distances) {
  Words matches[kShortUnits] = {};  // By column. Past a lane's last column they are stale, and ignored.
  for (std::size_t first = 0; first < pairs.size(); first += kLanes) {
    solve_group(pairs.subspan(first, std::min(kLanes, pairs.size() - first)), matches, distances + first);
  }
}
