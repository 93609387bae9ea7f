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

// Scalar loads, which beat the gather instructions.
template <std::size_t... kLane>
inline Words matches_at(const std::uint64_t* masks, const Symbol* const* columns, std::size_t column,
                        std::index_sequence<kLane...>) {
  return Words{masks[columns[kLane][column] * kLanes + kLane]...};
}

// Moves a stripe's differences `down` a column on to the next column. `above` is the difference across the top of that
// column, and the result is the one across its bottom.
inline Steps step(Steps& down, Words matches, Steps above) {
  matches |= above.minus;
  const Words level = (((matches & down.plus) + down.plus) ^ down.plus) | (matches | down.minus);
  const Steps across = {down.minus | ~(level | down.plus), level & down.plus};
  const Words shifted_plus = across.plus << 1 | above.plus;
  down = {(across.minus << 1 | above.minus) | ~(level | shifted_plus), shifted_plus & level};
  return {across.plus >> 63, across.minus >> 63};
}

// The sum of the differences down a lane's first `rows` rows, of which there is at least one.
inline std::size_t descent(const Steps& down, std::size_t lane, std::size_t rows) {
  return static_cast<std::size_t>(__builtin_popcountll(down.plus[lane] << (kRows - rows)) -
                                  __builtin_popcountll(down.minus[lane] << (kRows - rows)));
}

// Steps from column `from` to column `to`. With kCarries, `carries` has the differences along the row above the stripe,
// and is left with those along its last row; without, the stripe is the whole table. Not inlined, so that the lanes'
// pointers all get registers.
template <bool kCarries, std::size_t... kLane>
[[gnu::noinline]] void advance(Steps& down, const std::uint64_t* masks, const Symbol* const* columns, Steps* carries,
                               std::size_t from, std::size_t to, std::index_sequence<kLane...> lanes) {
  const Symbol* const symbols[] = {columns[kLane]...};
  Steps current = down;
  for (std::size_t column = from; column < to; ++column) {
    const Steps above = kCarries ? carries[column] : Steps{Words{} + 1, Words{}};
    const Steps below = step(current, matches_at(masks, symbols, column, lanes), above);
    if constexpr (kCarries) carries[column] = below;
  }
  down = current;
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
      if (!stripe.empty()) pair.distance += descent(down, lane, stripe.size());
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

// Each lane's word moves to the next lane, and `first` enters.
template <std::size_t... kLane>
inline Words pass_down(Words words, std::uint64_t first, std::index_sequence<kLane...>) {
#ifdef __clang__
  return __builtin_shufflevector(words, Words{} + first, (kLane == 0 ? kLanes : kLane - 1)...);
#else
  return __builtin_shuffle(words, Words{} + first, Words{(kLane == 0 ? kLanes : kLane - 1)...});
#endif
}

// Solves one tall pair. The lanes hold consecutive stripes, each a column behind the one above it, whose carries it
// needs. A lane that has not started sees no match and no carry, which changes nothing.
inline void solve_tall(EditPair& pair, std::size_t symbol_limit, Levenshtein::Scratch& scratch) {
  constexpr auto kEachLane = std::make_index_sequence<kLanes>{};
  constexpr std::size_t kLag = kLanes - 1;
  const std::size_t width = pair.columns.size();
  const auto unmatched = static_cast<Symbol>(symbol_limit);
  std::vector<Symbol> padded(width + 2 * kLag, unmatched);
  std::ranges::copy(pair.columns, padded.begin() + kLag);
  const Symbol* columns[kLanes];
  for (std::size_t lane = 0; lane < kLanes; ++lane) columns[lane] = padded.data() + kLag - lane;
  // [kLag + column]: 1 where the row above the stripes rises, and 2 where it falls.
  std::vector<std::uint8_t> carries(padded.size(), 1);
  if (scratch.masks.size() < (symbol_limit + 1) * kLanes) scratch.masks.resize((symbol_limit + 1) * kLanes);
  std::uint64_t* const masks = scratch.masks.data();

  pair.distance = width;
  for (std::size_t top = 0; top < pair.rows.size(); top += kLanes * kRows) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) fill_masks(masks + lane, stripe_of(pair, top + lane * kRows));
    Steps down = {~Words{}, Words{}};
    Steps below = {};
    Steps last_columns[kLanes] = {};
    std::uint8_t* const carry = carries.data();
    for (std::size_t time = 0; time < width + kLag; ++time) {
      const Steps above = {pass_down(below.plus, carry[kLag + time] & 1, kEachLane),
                           pass_down(below.minus, carry[kLag + time] >> 1, kEachLane)};
      below = step(down, matches_at(masks, columns, time, kEachLane), above);
      carry[time] = static_cast<std::uint8_t>((below.plus | below.minus << 1)[kLag]);
      if (time + 1 >= width) last_columns[time + 1 - width] = down;
    }
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const Symbols stripe = stripe_of(pair, top + lane * kRows);
      if (!stripe.empty()) pair.distance += descent(last_columns[lane], lane, stripe.size());
      for (const Symbol symbol : stripe) masks[symbol * kLanes + lane] = 0;
    }
  }
}
