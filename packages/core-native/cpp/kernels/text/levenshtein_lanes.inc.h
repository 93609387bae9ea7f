// Included once for each vector width, in a namespace that defines kLanes.

using Words = std::uint64_t __attribute__((vector_size(kLanes * 8)));

// Scalar loads, which beat the gather instructions.
template <std::size_t... kLane>
inline Words matches_at(const std::uint64_t* masks, const Symbol* const* columns, std::size_t column,
                        std::index_sequence<kLane...>) {
  return Words{masks[columns[kLane][column] * kLanes + kLane]...};
}

// Solves up to kLanes pairs, which come in ascending order of their columns.
void solve_group(std::span<EditPair* const> group, std::size_t symbol_limit, Levenshtein::Scratch& scratch) {
  const Symbols widest = group.back()->columns;
  const std::size_t carry_lines = widest.size() * 2 * sizeof(Words) / sizeof(Levenshtein::CacheLine) + 1;
  if (scratch.masks.size() < symbol_limit * kLanes) scratch.masks.resize(symbol_limit * kLanes);
  if (scratch.carries.size() < carry_lines) scratch.carries.resize(carry_lines);
  std::uint64_t* const masks = scratch.masks.data();
  Words* const carries = reinterpret_cast<Words*>(scratch.carries.data());

  // The table's top row counts up from 0. The distance is its last value plus the differences down the last column.
  for (std::size_t column = 0; column < widest.size(); ++column) {
    carries[2 * column] = Words{} + 1;
    carries[2 * column + 1] = Words{};
  }
  std::size_t height = 0;
  for (EditPair* pair : group) {
    pair->distance = pair->columns.size();
    height = std::max(height, pair->rows.size());
  }

  for (std::size_t top = 0; top < height; top += kRows) {
    // A lane with no pair, or past its pair's last column, reads the widest pair's columns and is ignored.
    const Symbol* columns[kLanes];
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      columns[lane] = lane < group.size() ? group[lane]->columns.data() : widest.data();
    }
    for (std::size_t lane = 0; lane < group.size(); ++lane) {
      std::uint64_t bit = 1;
      for (const Symbol symbol : stripe_of(*group[lane], top)) {
        masks[symbol * kLanes + lane] |= bit;
        bit <<= 1;
      }
    }
    // Where a cell is one more, or one less, than the cell above it.
    Words down_plus = ~Words{};
    Words down_minus = {};
    std::size_t column = 0;
    for (std::size_t lane = 0; lane < group.size(); ++lane) {
      EditPair& pair = *group[lane];
      for (const std::size_t end = pair.columns.size(); column < end; ++column) {
        const Words plus_in = carries[2 * column];
        const Words minus_in = carries[2 * column + 1];
        const Words matches = matches_at(masks, columns, column, std::make_index_sequence<kLanes>{}) | minus_in;
        const Words level = (((matches & down_plus) + down_plus) ^ down_plus) | (matches | down_minus);
        const Words across_plus = down_minus | ~(level | down_plus);
        const Words across_minus = level & down_plus;
        carries[2 * column] = across_plus >> 63;
        carries[2 * column + 1] = across_minus >> 63;
        const Words shifted_plus = across_plus << 1 | plus_in;
        down_plus = (across_minus << 1 | minus_in) | ~(level | shifted_plus);
        down_minus = shifted_plus & level;
      }
      columns[lane] = widest.data();
      const Symbols stripe = stripe_of(pair, top);
      if (stripe.empty()) continue;
      const Words last[] = {down_plus << (kRows - stripe.size()), down_minus << (kRows - stripe.size())};
      pair.distance +=
          static_cast<std::size_t>(__builtin_popcountll(last[0][lane]) - __builtin_popcountll(last[1][lane]));
      for (const Symbol symbol : stripe) masks[symbol * kLanes + lane] = 0;
    }
  }
}
