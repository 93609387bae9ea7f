// Included once for each vector width, in a namespace that defines kLanes.

using Words = std::uint64_t __attribute__((vector_size(kLanes * 8)));

// Differences between neighbouring cells: a bit where a cell is one more than its neighbour, and where it is one less.
struct Steps {
  Words plus;
  Words minus;
};

// masks: [symbol, kLanes], from the lane's own column.
inline void fill_masks(std::uint64_t* masks, Symbols stripe) {
  std::size_t row = 0;
  // Reading four symbols ahead of the writes keeps each read from waiting to learn where the last write went.
  for (std::uint64_t bit = 1; row + 4 <= stripe.size(); row += 4) {
    const Symbol four[] = {stripe[row], stripe[row + 1], stripe[row + 2], stripe[row + 3]};
    for (const Symbol symbol : four) {
      masks[symbol * kLanes] |= bit;
      bit <<= 1;
    }
  }
  for (; row < stripe.size(); ++row) masks[stripe[row] * kLanes] |= std::uint64_t{1} << row;
}

// Takes a stripe's differences `down` a column from column `from` to column `to`. With kCarries, `carries` has the
// differences along the row above the stripe, and is left with those along its last row; without, the stripe is the
// whole table. Not inlined, so that the lanes' pointers all get registers.
template <bool kCarries, std::size_t... kLane>
[[gnu::noinline]] void advance(Steps& down, const std::uint64_t* masks, const Symbol* const* columns, Steps* carries,
                               std::size_t from, std::size_t to, std::index_sequence<kLane...>) {
  const Symbol* const symbols[] = {columns[kLane]...};
  auto [plus, minus] = down;
  for (std::size_t column = from; column < to; ++column) {
    const Steps above = kCarries ? carries[column] : Steps{Words{} + 1, Words{}};
    // Scalar loads, which beat the gather instructions.
    const Words matches = Words{masks[symbols[kLane][column] * kLanes + kLane]...} | above.minus;
    const Words level = (((matches & plus) + plus) ^ plus) | (matches | minus);
    const Steps across = {minus | ~(level | plus), level & plus};
    if constexpr (kCarries) carries[column] = {across.plus >> 63, across.minus >> 63};
    const Words shifted_plus = across.plus << 1 | above.plus;
    plus = (across.minus << 1 | above.minus) | ~(level | shifted_plus);
    minus = shifted_plus & level;
  }
  down = {plus, minus};
}

// Solves up to kLanes pairs, which come in ascending order of their columns.
void solve_group(std::span<EditPair* const> group, std::size_t symbol_limit, Levenshtein::Scratch& scratch) {
  const Symbols widest = group.back()->columns;
  std::size_t height = 0;
  // The table's top row counts up from 0. The distance is its last value plus the differences down the last column.
  for (EditPair* pair : group) {
    pair->distance = pair->columns.size();
    height = std::max(height, pair->rows.size());
  }
  const std::size_t carried = height > kRows ? widest.size() : 0;
  const std::size_t carry_lines = carried * sizeof(Steps) / sizeof(Levenshtein::CacheLine) + 1;
  if (scratch.masks.size() < symbol_limit * kLanes) scratch.masks.resize(symbol_limit * kLanes);
  if (scratch.carries.size() < carry_lines) scratch.carries.resize(carry_lines);
  std::uint64_t* const masks = scratch.masks.data();
  Steps* const carries = reinterpret_cast<Steps*>(scratch.carries.data());
  for (std::size_t column = 0; column < carried; ++column) carries[column] = {Words{} + 1, Words{}};
  constexpr auto kEachLane = std::make_index_sequence<kLanes>{};

  for (std::size_t top = 0; top < height; top += kRows) {
    // A lane with no pair, or past its pair's last column, reads the widest pair's columns and is ignored.
    const Symbol* columns[kLanes];
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      columns[lane] = lane < group.size() ? group[lane]->columns.data() : widest.data();
      if (lane < group.size()) fill_masks(masks + lane, stripe_of(*group[lane], top));
    }
    Steps down = {~Words{}, Words{}};
    std::size_t column = 0;
    for (std::size_t lane = 0; lane < group.size(); ++lane) {
      EditPair& pair = *group[lane];
      if (const std::size_t end = pair.columns.size(); column < end) {
        carried > 0 ? advance<true>(down, masks, columns, carries, column, end, kEachLane)
                    : advance<false>(down, masks, columns, carries, column, end, kEachLane);
        column = end;
      }
      columns[lane] = widest.data();
      const Symbols stripe = stripe_of(pair, top);
      if (stripe.empty()) continue;
      const std::size_t unused = kRows - stripe.size();
      pair.distance += static_cast<std::size_t>(__builtin_popcountll(down.plus[lane] << unused) -
                                                __builtin_popcountll(down.minus[lane] << unused));
    }
    // A small alphabet is cleared faster whole.
    if (symbol_limit <= group.size() * std::min(height - top, kRows)) {
      std::fill_n(masks, symbol_limit * kLanes, 0);
      continue;
    }
    for (std::size_t lane = 0; lane < group.size(); ++lane) {
      for (const Symbol symbol : stripe_of(*group[lane], top)) masks[symbol * kLanes + lane] = 0;
    }
  }
}
