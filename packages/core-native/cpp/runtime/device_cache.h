// The keys and values of one kind of attention, for all of a model's trees, on a device. Each layer has a table of keys
// and one of values, [pages, heads, kPageTokens, head size], and a page has the same number in all of them.
//
// Attention multiplies the tables where they lie, so the pages in use are kept together: when a tree closes, the last
// pages move into its places. Page 0 and those past the last in use hold zeros, since a masked value must be finite.
#pragma once

#include <list>

#include "kernels/tensor/tree_cache.h"
#include "runtime/device_session.h"

namespace steerbeam {

using Indices = std::vector<std::int64_t>;

// As in decoding/src/runtime/backends/cuda/paged-attention.ts.
constexpr std::size_t kPageTokens = 64;

// What the caches of one model share: the graphs that copy pages, and a count of their memory.
struct CacheStore {
  // With `float_keys`, keys are floats even where values are fp16.
  CacheStore(const ort::Provider& provider, const std::string& folder, const CacheShape& cache, bool float_keys,
             std::size_t most_bytes);

  // The tables of keys, and those of values.
  struct Kind {
    ort::DeviceSession resize;
    int type;
    std::size_t page_bytes;
  };

  Kind kinds[2];
  ort::DeviceSession move;
  CacheShape shape;
  std::size_t limit;  // To hold more bytes than this counts as running out of memory.
  std::size_t held = 0;
};

class DeviceCache {
 public:
  // The numbers of one tree's pages, in its own order. The cache rewrites them when it moves pages, and takes them back
  // once nothing else holds the list.
  using Pages = std::shared_ptr<Indices>;

  explicit DeviceCache(CacheStore& store);

  Pages open();
  // Asks for pages until there is room for `tokens`. They get their numbers from `settle`.
  static void extend(const Pages& pages, std::size_t tokens);
  // Closes the gaps that closed trees have left, and grows the tables if they are too small. With `tight`, the tables
  // keep no spare page. After a failure the open trees are unharmed, and it may be called again.
  void settle(bool tight, ort::Traffic& traffic);

  // Adds the pages from `first` to `end` of each table to `bindings`, as `<name>.<table>`.
  void bind(const std::string& name, std::size_t first, std::size_t end, std::vector<ort::Binding>& bindings) const;

  // Pages up to here may be read, whether or not a tree has them.
  std::size_t capacity() const { return tables_.front().capacity; }

  // Over all the tables.
  std::size_t page_bytes() const {
    return store_.shape.layers * (store_.kinds[0].page_bytes + store_.kinds[1].page_bytes);
  }

 private:
  struct Table {
    CacheStore::Kind* kind;
    ort::DeviceMemory memory = {};
    std::size_t capacity = 0;
  };

  ort::Shape shape_of_pages(std::size_t count) const;
  ort::Binding view(std::string name, const Table& table, std::size_t first, std::size_t end) const;
  void close_gaps(ort::Traffic& traffic);
  void copy_pages(const Indices& from, const Indices& to, std::size_t end, ort::Traffic& traffic);
  void resize(Table& table, std::size_t capacity, ort::Traffic& traffic);

  CacheStore& store_;
  std::vector<Table> tables_;
  std::list<Pages> trees_;
  std::size_t used_ = 1;   // The end of the pages that have been given out.
  std::size_t dirty_ = 1;  // The end of those that may hold anything but zeros.
};

}  // namespace steerbeam
