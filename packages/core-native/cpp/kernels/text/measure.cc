#include "kernels/text/measure.h"

#include <algorithm>
#include <atomic>
#include <future>

namespace steerbeam::text {

void Measure::score_all(std::span<const Item> items, std::span<double> rows) {
  const std::size_t size = width();
  for (std::size_t i = 0; i < items.size(); ++i) {
    prepare(items[i].subspan(1));
    score(items[i].front(), rows.subspan(i * size, size));
  }
}

std::vector<double> measure_items(const MeasureFactory& make, std::span<const Item> items, std::size_t threads) {
  const auto own = make();
  const std::size_t width = own->width();
  std::vector<double> rows(items.size() * width);
  threads = std::min(threads, items.size());
  // Items differ in cost, so threads take several short runs each.
  const std::size_t run = threads > 1 ? items.size() / (threads * 4) + 1 : items.size();
  std::atomic<std::size_t> next = 0;
  const auto work = [&](Measure& measure) {
    for (std::size_t first; (first = next.fetch_add(run)) < items.size();) {
      const std::size_t count = std::min(run, items.size() - first);
      measure.score_all(items.subspan(first, count), std::span(rows).subspan(first * width, count * width));
    }
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < threads) others.push_back(std::async(std::launch::async, [&] { work(*make()); }));
  work(*own);
  for (auto& other : others) other.get();
  return rows;
}

}  // namespace steerbeam::text
