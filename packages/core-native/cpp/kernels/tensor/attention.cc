#include "kernels/tensor/attention.h"

#include <memory>
#include <utility>

#include "kernels/cpu/simd_convert.h"

namespace steerbeam {
namespace {

struct PathLookup {
  std::span<std::byte* const> slots;
  std::size_t offset;  // From a slot to this head.
  std::size_t ahead;   // From this head to one that is worth prefetching, or 0.
  std::size_t size;
  std::size_t padded_size;
  const float* query;
  float scale;
  float prompt_log_sum_exp;  // -infinity for no prompt.
  float* output;             // On entry, the attention over the prompt.
  float* scores;             // On entry, each slot's bias. Has room for 2 * kMostLanes more.
  float* vector;             // Scratch of the padded size.
};

}  // namespace
}  // namespace steerbeam

#define STEERBEAM_KERNEL "kernels/tensor/path_attention.inc.h"
#include "kernels/cpu/each_isa.inc.h"

namespace steerbeam {
namespace {

// Calls `task(segment, key_head, scratch)`. A thread goes through a segment's heads in order, so that each
// can prefetch the next.
template <typename Task>
void for_each_head(const Attention& attention, std::span<const Segment> segments, Workspace& workspace,
                   const Task& task) {
  workspace.pool.for_each(attention.key_heads * segments.size(), [&](std::size_t index, std::size_t thread) {
    task(segments[index / attention.key_heads], index % attention.key_heads, workspace.scratch[thread]);
  });
}

// The queries that read a key head, `[segment.count, group]`.
std::span<Lookup> lookups_of(const Attention& attention, const Segment& segment, std::size_t key_head,
                             std::size_t visible, Scratch& scratch) {
  const std::size_t group = attention.group();
  Lookup* lookups = scratch.lookups.hold<Lookup>(segment.count * group);
  for (std::size_t row = 0; row < segment.count; ++row) {
    for (std::size_t member = 0; member < group; ++member) {
      const std::size_t column = (key_head * group + member) * attention.head_size;
      lookups[row * group + member] = {attention.queries[segment.first + row] + column,
                                       attention.output[segment.first + row] + column, visible, nullptr};
    }
  }
  return {lookups, segment.count * group};
}

void pack(HeadPages pages, const Attention& attention, const Segment& segment, std::size_t key_head, Isa isa,
          Scratch& scratch, std::size_t offset = 0) {
  const std::size_t column = key_head * attention.head_size, length = pages.front().tokens;
  for (std::size_t row = 0; row < segment.count;) {
    const std::size_t first = (offset + row) % length, count = std::min(length - first, segment.count - row);
    pack_head(pages[(offset + row) / length], {first, first + count}, attention.keys.from(segment.first + row, column),
              attention.values.from(segment.first + row, column), isa, scratch);
    row += count;
  }
}

// A head's biases depend on the offset alone, so each row reads a window of one list.
void add_biases(const Attention& attention, std::size_t key_head, std::span<Lookup> lookups, Scratch& scratch) {
  const std::size_t group = attention.group();
  const std::ptrdiff_t count = lookups.size() / group;
  float* biases = scratch.bias.hold<float>(group * 2 * count);
  for (std::size_t member = 0; member < group; ++member) {
    float* centre = biases + (2 * member + 1) * count;
    for (std::ptrdiff_t offset = -count; offset < count; ++offset)
      centre[offset] = attention.bias.at(key_head * group + member, offset);
    for (std::ptrdiff_t row = 0; row < count; ++row) lookups[row * group + member].bias = centre - row;
  }
}

template <typename Value>
void attend_along_paths_of(const Attention& attention, std::span<const Segment> segments, const Paths& paths,
                           std::size_t layer, bool prompt, Workspace& workspace) {
  const auto store_slot = STEERBEAM_FOR_ISA(workspace.isa, store_slot<Value>);
  const auto attend_to_path = STEERBEAM_FOR_ISA(workspace.isa, attend_to_path<Value>);
  const std::size_t size = attention.head_size, group = attention.group();
  for_each_head(attention, segments, workspace, [&](const Segment& segment, std::size_t key_head, Scratch& scratch) {
    const TreeCache& tree = *segment.tree;
    const std::size_t padded = tree.padded_size(), prompt_tokens = prompt ? tree.context_tokens() : 0;
    const auto lookups = lookups_of(attention, segment, key_head, prompt_tokens, scratch);
    const auto hidden_from = [&](std::size_t i) {
      return attention.hidden_at(prompt_tokens + paths[segment.first + i].size() - 1);
    };
    if (prompt_tokens > 0) {
      // A row whose window has left the prompt looks at its last token, and ignores the result.
      for (std::size_t i = 0; i < lookups.size(); ++i)
        lookups[i].hidden = std::min(hidden_from(i / group), prompt_tokens - 1);
      attend_to_head(tree.context(layer, key_head, scratch.pages), lookups, attention.scale, workspace.isa, scratch,
                     key_head + 1 < attention.key_heads);
    }

    const std::size_t offset = tree.head_offset(layer, key_head);
    const std::size_t ahead = key_head + 1 < attention.key_heads ? tree.head_offset(0, 1) : 0;
    for (std::size_t i = 0; i < segment.count; ++i) {
      const std::size_t row = segment.first + i;
      const auto path = paths.addresses_of(row).subspan(attention.hidden_at(paths[row].size() - 1));
      const std::ptrdiff_t length = std::ssize(path);
      store_slot(attention.keys[row] + key_head * size, size, padded, reinterpret_cast<Value*>(path.back() + offset));
      store_slot(attention.values[row] + key_head * size, size, padded,
                 reinterpret_cast<Value*>(path.back() + offset) + padded);
      float* scores = scratch.bias.hold<float>(length + 2 * kMostLanes);
      for (std::size_t member = 0; member < group; ++member) {
        if (attention.bias.table) {
          attention.bias.up_to_own(key_head * group + member, {scores, path.size()});
        } else {
          std::fill_n(scores, length, 0.0f);
        }
        const Lookup& lookup = lookups[i * group + member];
        attend_to_path({path, offset, member == 0 ? ahead : 0, size, padded, lookup.query, attention.scale,
                        hidden_from(i) < prompt_tokens ? lookup.log_sum_exp : -INFINITY, lookup.output, scores,
                        scratch.floats.hold<float>(padded)});
      }
    }
  });
}

}  // namespace

void attend_within(const Attention& attention, std::span<const Segment> segments, bool causal, Workspace& workspace) {
  for_each_head(attention, segments, workspace, [&](const Segment& segment, std::size_t key_head, Scratch& scratch) {
    PackedHead head{segment.count, attention.head_size, attention.floats};
    head.data = scratch.head.hold<std::byte>(head.bytes());
    pack({&head, 1}, attention, segment, key_head, workspace.isa, scratch);
    const auto lookups = lookups_of(attention, segment, key_head, segment.count, scratch);
    for (std::size_t i = 0; i < lookups.size(); ++i) {
      const std::size_t position = i / attention.group(), ahead = causal ? 1 : attention.window;
      lookups[i].hidden = attention.hidden_at(position);
      if (ahead > 0) lookups[i].visible = std::min(position + ahead, segment.count);
    }
    if (attention.bias.table) add_biases(attention, key_head, lookups, scratch);
    attend_to_head({&head, 1}, lookups, attention.scale, workspace.isa, scratch);
  });
}

void attend_with_positions(const Attention& attention, const PositionTables& tables, std::span<const Segment> segments,
                           Workspace& workspace) {
  for_each_head(attention, segments, workspace, [&](const Segment& segment, std::size_t index, Scratch& scratch) {
    PackedHead head{segment.count, attention.head_size, attention.floats};
    head.data = scratch.head.hold<std::byte>(head.bytes());
    pack({&head, 1}, attention, segment, index, workspace.isa, scratch);
    const std::size_t column = index * attention.head_size;
    const HeadRows rows{index, segment.count, attention.queries.from(segment.first, column),
                        attention.keys.from(segment.first, column)};
    const auto scores = score_positions(tables, rows, attention.scale, workspace.isa, scratch);
    const auto lookups = lookups_of(attention, segment, index, segment.count, scratch);
    for (std::size_t row = 0; row < segment.count; ++row) lookups[row].bias = scores[row];
    attend_to_head({&head, 1}, lookups, attention.scale, workspace.isa, scratch);
  });
}

void keep_context(const Attention& attention, std::span<const Segment> segments, std::size_t layer,
                  Workspace& workspace) {
  for_each_head(attention, segments, workspace, [&](const Segment& segment, std::size_t key_head, Scratch& scratch) {
    pack(segment.tree->context(layer, key_head, scratch.pages), attention, segment, key_head, workspace.isa, scratch,
         segment.offset);
  });
}

void attend_to_context(const Attention& attention, std::span<const Segment> whole, std::size_t layer, bool causal,
                       Workspace& workspace) {
  // A model with few key heads would leave threads idle, so each gets a share of a prompt's rows.
  std::vector<Segment> parts;
  for (const Segment& each : causal ? whole : whole.first(0)) {
    const std::size_t step = round_up(divide_up(each.count, workspace.pool.size()), kTileRows);
    for (std::size_t at = 0; at < each.count; at += step)
      parts.push_back({each.first + at, std::min(step, each.count - at), each.tree, each.offset + at});
  }
  const std::span<const Segment> segments = causal ? parts : whole;
  for_each_head(attention, segments, workspace, [&](const Segment& segment, std::size_t key_head, Scratch& scratch) {
    const HeadPages pages = segment.tree->context(layer, key_head, scratch.pages);
    const auto lookups = lookups_of(attention, segment, key_head, segment.tree->context_tokens(), scratch);
    for (std::size_t i = 0; causal && i < lookups.size(); ++i) {
      const std::size_t position = segment.offset + i / attention.group();
      lookups[i].hidden = attention.hidden_at(position);
      lookups[i].visible = position + 1;
    }
    attend_to_head(pages, lookups, attention.scale, workspace.isa, scratch, key_head + 1 < attention.key_heads);
  });
}

void attend_along_paths(const Attention& attention, std::span<const Segment> segments, const Paths& paths,
                        std::size_t layer, bool prompt, Workspace& workspace) {
  (attention.floats ? attend_along_paths_of<float> : attend_along_paths_of<Half>)(attention, segments, paths, layer,
                                                                                  prompt, workspace);
}

}  // namespace steerbeam
