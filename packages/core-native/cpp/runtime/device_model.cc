#include "runtime/device_model.h"

#include <chrono>
#include <cmath>
#include <numeric>

#include "runtime/device_select.h"

namespace steerbeam {
namespace {

using ort::Binding;
using ort::shape_of;
using Indices = std::vector<std::int64_t>;

// Finite, so that a row of padding, which sees nothing, still gives numbers.
constexpr float kHidden = -1e30f;
// A prompt's rows in one run. Scores take memory in proportion to this times the prompt's length.
constexpr std::size_t kPromptRows = 512;
constexpr std::int32_t kMostSlots = 1 << 20;

// Attention runs over groups, each a sequence or a tree. This is a list for each, padded to the length of the longest.
struct Padded {
  Padded(std::span<const Indices> lists, std::int64_t padding) : groups(lists.size()) {
    for (const Indices& list : lists) width = std::max(width, list.size());
    values.resize(groups * width, padding);
    mask.resize(groups * width, kHidden);
    for (std::size_t group = 0; group < groups; ++group) {
      std::ranges::copy(lists[group], values.begin() + group * width);
      std::fill_n(mask.begin() + group * width, lists[group].size(), 0.0f);
    }
  }

  Binding bind(const char* name) { return {name, values, shape_of(groups, width)}; }
  Binding bind_mask(const char* name) { return {name, mask, shape_of(groups, 1, 1, width)}; }

  std::size_t groups;
  std::size_t width = 0;
  Indices values;
  std::vector<float> mask;  // Hides the padding.
};

// The rows of each group. A group is padded with its own first row, so that no other's overflow can reach it.
struct Groups : Padded {
  explicit Groups(std::span<const Indices> rows) : Padded(rows, 0) {
    for (std::size_t at = 0; at < values.size(); ++at) {
      if (mask[at] == 0) {
        places.push_back(static_cast<std::int64_t>(at));
      } else {
        values[at] = values[at - at % width];
      }
    }
  }

  Indices places;  // Of each row among the padded ones.
};

// The encoder graph's inputs.
class SequenceInputs {
 public:
  SequenceInputs(Numbers lengths, const GraphInputs& given) : groups_(rows_of(lengths)) {
    for (const Numbers list : {given.tokens, given.positions, given.types, given.shifted_tokens, given.picked})
      lists_.emplace_back(list.begin(), list.end());
  }

  std::vector<Binding> bind() {
    return {{"tokens", lists_[0]}, {"positions", lists_[1]},   {"types", lists_[2]},    {"shiftedTokens", lists_[3]},
            {"picked", lists_[4]}, {"places", groups_.places}, groups_.bind("grouped"), groups_.bind_mask("mask")};
  }

 private:
  static std::vector<Indices> rows_of(Numbers lengths) {
    std::vector<Indices> rows;
    for (std::int64_t first = 0; const std::int32_t length : lengths) {
      Indices& own = rows.emplace_back(length);
      std::iota(own.begin(), own.end(), first);
      first += length;
    }
    return rows;
  }

  Groups groups_;
  std::vector<Indices> lists_;
};

// What the rows of a step attend to: for each tree, the slots on their paths, each once.
struct Ancestry {
  std::vector<Indices> slots, positions;
  Paths columns;  // For each row, its path as places in its tree's list.

  Ancestry(std::span<const Indices> groups, Paths paths) : columns(std::move(paths)) {
    for (const Indices& rows : groups) {
      Indices& own = slots.emplace_back();
      Indices& depths = positions.emplace_back();
      std::vector<std::int32_t> column_of;
      for (const std::int64_t row : rows) {
        for (std::size_t at = columns.starts[row]; at < columns.starts[row + 1]; ++at) {
          const std::size_t slot = columns.slots[at];
          if (slot >= column_of.size()) column_of.resize(slot + 1, -1);
          if (column_of[slot] < 0) {
            column_of[slot] = static_cast<std::int32_t>(own.size());
            own.push_back(static_cast<std::int64_t>(slot));
            depths.push_back(static_cast<std::int64_t>(at - columns.starts[row]));
          }
          columns.slots[at] = column_of[slot];
        }
      }
    }
  }
};

[[noreturn]] void refuse_copying() { throw std::invalid_argument("A model on a device does not copy."); }

}  // namespace

DeviceModel::DeviceModel(const DeviceModelOptions& options) : decoder_(options.decoder), width_(options.width) {
  if (!decoder_.trunk) encoder_graph_.emplace(options.provider, options.folder, "encoder");
  if (options.cache.layers == 0) return;
  step_graph_.emplace(options.provider, options.folder, "step");
  select_graph_.emplace(options.provider, options.folder, "select");
  cache_.emplace(options.provider, options.folder, options.cache, options.type);
}

std::vector<float> DeviceModel::encode(Numbers lengths, const GraphInputs& inputs) {
  if (cache_ || !encoder_graph_) throw std::invalid_argument("This model is not an encoder.");
  check_encoding(lengths, inputs);
  if (lengths.empty()) return {};
  const std::size_t rows = (inputs.picked.empty() ? inputs.tokens : inputs.picked).size();
  std::vector<float> result(rows * width_);
  encoder_graph_->run(SequenceInputs(lengths, inputs).bind(), {{"result", result, shape_of(rows, width_)}}, traffic_);
  if (!std::ranges::all_of(result, [](float value) { return std::isfinite(value); }))
    throw std::domain_error("The model gave values that are not finite numbers.");
  return result;
}

void DeviceModel::open(Numbers trees, const Sequences& contexts, std::span<const Gate> gates) {
  if (!cache_) throw std::invalid_argument("This model has no decoder.");
  if (std::ranges::any_of(gates, &Gate::has_value)) refuse_copying();
  check_opening(trees, contexts, decoder_);
  if (trees.empty()) return;
  std::vector<Tree> opened(trees.size());
  try {
    decoder_.trunk ? read_prompts(opened, contexts) : read_sources(opened, contexts);
  } catch (...) {
    for (const Tree& tree : opened) release(tree);
    throw;
  }
  for (std::size_t i = 0; i < trees.size(); ++i) {
    close(trees[i]);
    trees_.emplace(trees[i], std::move(opened[i]));
  }
}

void DeviceModel::read_sources(std::span<Tree> trees, const Sequences& sources) {
  std::vector<std::int32_t> positions;
  Indices written;
  for (std::size_t i = 0; i < trees.size(); ++i) {
    for (std::int32_t position = 0; position < sources.lengths[i]; ++position) {
      positions.push_back(position);
      written.push_back(trees[i].source.emplace_back(cache_->take(traffic_)));
    }
  }
  SequenceInputs sequences(sources.lengths, {sources.tokens, positions});
  std::vector<Binding> inputs = sequences.bind(), outputs;
  inputs.emplace_back("written", written, shape_of(written.size(), 1));
  cache_->bind(inputs, outputs);
  encoder_graph_->run(inputs, outputs, traffic_);
}

void DeviceModel::read_prompts(std::span<Tree> trees, const Sequences& prompts) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < trees.size(); ++i) {
    trees[i].trunk = prompts.lengths[i];
    for (std::int32_t slot = 0; slot < trees[i].trunk; ++slot)
      rows.push_back({&trees[i], prompts.tokens[rows.size()], slot, slot - 1});
  }
  for (std::size_t first = 0; first < rows.size(); first += kPromptRows)
    advance(std::span(rows).subspan(first, std::min(kPromptRows, rows.size() - first)), {});
}

std::vector<double> DeviceModel::step(Numbers rows, Numbers outputs, std::span<const double> queries,
                                      StepReport& report) {
  if (!cache_) throw std::invalid_argument("This model has no decoder.");
  check_step(rows, outputs);
  const std::vector<Query> unpacked = unpack_queries(queries, outputs.size(), width_);
  std::vector<Row> own;
  for (; !rows.empty(); rows = rows.subspan(kRowWidth)) {
    Tree& tree = open_tree(trees_, rows[0]);
    const std::int32_t slot = rows[2], parent = rows[3];
    if (slot < 0 || slot >= kMostSlots || parent < -1 || parent >= kMostSlots)
      throw std::invalid_argument("A row's slot or parent is out of range.");
    // The root's parent, -1, lands on the trunk's last slot.
    own.push_back({&tree, rows[1], slot + tree.trunk, parent + tree.trunk});
  }
  if (own.empty()) return {};

  traffic_ = {};
  const auto logits = advance(own, outputs);
  const auto start = std::chrono::steady_clock::now();
  std::vector<double> packed;
  for (const Answer& answer : select_on_device(*select_graph_, logits.get(), width_, unpacked, traffic_))
    pack_answer(answer, packed);
  report = {std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count(),
            traffic_.to_device, traffic_.from_device};
  return packed;
}

ort::Owned<OrtValue> DeviceModel::advance(std::span<const Row> rows, Numbers picked) {
  Indices tokens, positions, written;
  std::vector<Indices> members, sources;
  Paths paths;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& [tree, token, slot, parent] = rows[i];
    if (i == 0 || tree != rows[i - 1].tree) {
      members.emplace_back();
      sources.push_back(tree->source);
    }
    members.back().push_back(static_cast<std::int64_t>(i));
    tree->links.attach(slot, parent, paths);
    if (slot >= std::ssize(tree->entries)) tree->entries.resize(slot + 1, DeviceCache::kBlank);
    if (tree->entries[slot] == DeviceCache::kBlank) tree->entries[slot] = cache_->take(traffic_);
    check_position(paths[i].size() - 1, decoder_);
    tokens.push_back(token);
    positions.push_back(std::ssize(paths[i]) - 1);
    written.push_back(tree->entries[slot]);
  }

  Ancestry ancestry(members, std::move(paths));
  for (std::size_t group = 0; group < members.size(); ++group) {
    for (std::int64_t& slot : ancestry.slots[group]) slot = rows[members[group][0]].tree->entries[slot];
  }
  Groups groups(members);
  Padded columns(ancestry.slots, DeviceCache::kBlank), column_positions(ancestry.positions, 0);
  Padded source(sources, DeviceCache::kBlank);
  std::vector<float> mask(groups.values.size() * columns.width, kHidden);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const std::int32_t column : ancestry.columns[i]) mask[groups.places[i] * columns.width + column] = 0;
  }
  // No tensor is empty, so a run that needs no logits still computes a row of them.
  Indices wanted = picked.empty() ? Indices{0} : Indices(picked.begin(), picked.end());

  auto logits = select_graph_->allocate(shape_of(wanted.size(), width_), ort::kFloat);
  std::vector<Binding> outputs = {{"result", logits.get()}};
  std::vector<Binding> inputs = {{"tokens", tokens},
                                 {"positions", positions},
                                 {"picked", wanted},
                                 {"written", written, shape_of(written.size(), 1)},
                                 {"places", groups.places},
                                 {"mask", mask, shape_of(groups.groups, 1, groups.width, columns.width)},
                                 groups.bind("grouped"),
                                 columns.bind("columns"),
                                 column_positions.bind("columnPositions"),
                                 source.bind("sourceColumns"),
                                 source.bind_mask("sourceMask")};
  cache_->bind(inputs, outputs);
  step_graph_->run(inputs, outputs, traffic_);
  return logits;
}

void DeviceModel::close(std::int32_t tree) {
  if (const auto closed = trees_.extract(tree)) release(closed.mapped());
}

void DeviceModel::release(const Tree& tree) {
  cache_->release(tree.source);
  cache_->release(tree.entries);
}

std::vector<float> DeviceModel::observe(Numbers, Numbers) { refuse_copying(); }

}  // namespace steerbeam
