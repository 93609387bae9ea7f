#include "runtime/device_cache.h"

#include <algorithm>
#include <numeric>

namespace steerbeam {
namespace {

using ort::shape_of;

// The number of a page that a tree has asked for, until the tables have room for it.
constexpr std::int64_t kUnplaced = -1;
// A copy goes through a tensor of its own size, which this keeps small.
constexpr std::size_t kPagesAtOnce = 64;

// Growing copies a table, so it takes an eighth more than is needed.
std::size_t with_room(std::size_t pages) { return pages + std::max<std::size_t>(pages / 8, 2); }

CacheStore::Kind kind_of(const ort::Provider& provider, const std::string& folder, const CacheShape& shape,
                         bool floats) {
  return {ort::DeviceSession(provider, folder, floats ? "resize-float32" : "resize-float16"),
          floats ? ort::kFloat : ort::kFloat16, shape.heads * kPageTokens * shape.head_size * (floats ? 4 : 2)};
}

}  // namespace

CacheStore::CacheStore(const ort::Provider& provider, const std::string& folder, const CacheShape& cache,
                       bool float_keys, std::size_t most_bytes)
    : kinds{kind_of(provider, folder, cache, cache.floats || float_keys),
            kind_of(provider, folder, cache, cache.floats)},
      move(provider, folder, "move"),
      shape(cache),
      limit(most_bytes) {}

DeviceCache::DeviceCache(CacheStore& store) : store_(store) {
  for (std::size_t i = 0; i < 2 * store.shape.layers; ++i) tables_.push_back({&store.kinds[i % 2]});
}

DeviceCache::Pages DeviceCache::open() { return trees_.emplace_back(std::make_shared<Indices>()); }

void DeviceCache::extend(const Pages& pages, std::size_t tokens) {
  if (tokens > pages->size() * kPageTokens) pages->resize(divide_up(tokens, kPageTokens), kUnplaced);
}

void DeviceCache::settle(bool tight, ort::Traffic& traffic) {
  trees_.remove_if([](const Pages& pages) { return pages.use_count() == 1; });
  close_gaps(traffic);
  std::size_t needed = 1;
  for (const Pages& pages : trees_) needed += pages->size();

  // One table at a time, so that only one is ever held twice. A failure may have left them of two sizes.
  const auto [smallest, largest] = std::ranges::minmax_element(tables_, {}, &Table::capacity);
  if (tight || smallest->capacity < needed || smallest->capacity != largest->capacity) {
    const std::size_t capacity = tight ? needed : with_room(needed);
    for (Table& table : tables_) resize(table, capacity, traffic);
    dirty_ = std::min(dirty_, capacity);
  }
  Indices emptied(dirty_ - used_);
  std::iota(emptied.begin(), emptied.end(), static_cast<std::int64_t>(used_));
  copy_pages(Indices(emptied.size()), emptied, dirty_, traffic);

  for (const Pages& pages : trees_) {
    for (std::int64_t& page : *pages) {
      if (page == kUnplaced) page = static_cast<std::int64_t>(used_++);
    }
  }
  dirty_ = used_;
}

void DeviceCache::close_gaps(ort::Traffic& traffic) {
  std::vector<std::int64_t*> owners(used_);
  std::size_t kept = 1;
  for (const Pages& pages : trees_) {
    for (std::int64_t& page : *pages) {
      if (page == kUnplaced) continue;
      owners[page] = &page;
      ++kept;
    }
  }
  Indices from, to;
  for (std::size_t gap = 1, last = kept; gap < kept; ++gap) {
    if (owners[gap]) continue;
    while (!owners[last]) ++last;
    from.push_back(static_cast<std::int64_t>(last++));
    to.push_back(static_cast<std::int64_t>(gap));
  }
  copy_pages(from, to, used_, traffic);
  for (std::size_t i = 0; i < from.size(); ++i) *owners[from[i]] = to[i];
  used_ = kept;
}

void DeviceCache::copy_pages(const Indices& from, const Indices& to, std::size_t end, ort::Traffic& traffic) {
  for (std::size_t first = 0; first < from.size(); first += kPagesAtOnce) {
    const std::size_t count = std::min(kPagesAtOnce, from.size() - first);
    Indices sources(&from[first], &from[first] + count), targets(&to[first], &to[first] + count);
    std::vector<ort::Binding> inputs = {{"from", sources}, {"to", targets, shape_of(count, 1)}}, outputs;
    bind("table", 0, end, inputs);
    bind("updated", 0, end, outputs);
    store_.move.run(inputs, outputs, traffic);
  }
}

void DeviceCache::resize(Table& table, std::size_t capacity, ort::Traffic& traffic) {
  if (table.capacity == capacity) return;
  auto& [graph, type, page_bytes] = *table.kind;
  const std::size_t held = store_.held - table.capacity * page_bytes + capacity * page_bytes;
  if (held > store_.limit && capacity > table.capacity) throw std::bad_alloc();
  Table resized{table.kind, graph.reserve(capacity * page_bytes), capacity};
  // The first table grows from a blank page on the host.
  std::vector<std::byte> blank(table.memory ? 0 : page_bytes);
  const ort::Binding old = table.memory ? view("table", table, 0, used_)
                                        : ort::Binding("table", blank.data(), blank.size(), type, shape_of_pages(1));
  Indices padding = shape_of(0, 0, 0, 0, capacity - used_, 0, 0, 0);
  graph.run({old, {"padding", padding}}, {view("result", resized, 0, capacity)}, traffic);
  table = std::move(resized);
  store_.held = held;
}

void DeviceCache::bind(const std::string& name, std::size_t first, std::size_t end,
                       std::vector<ort::Binding>& bindings) const {
  for (std::size_t i = 0; i < tables_.size(); ++i)
    bindings.push_back(view(name + "." + std::to_string(i), tables_[i], first, end));
}

ort::Shape DeviceCache::shape_of_pages(std::size_t count) const {
  return shape_of(count, store_.shape.heads, kPageTokens, store_.shape.head_size);
}

ort::Binding DeviceCache::view(std::string name, const Table& table, std::size_t first, std::size_t end) const {
  const auto& [graph, type, page_bytes] = *table.kind;
  return {std::move(name),
          table.memory.get() + first * page_bytes,
          (end - first) * page_bytes,
          type,
          shape_of_pages(end - first),
          ort::Binding::Place::kDevice};
}

}  // namespace steerbeam
