#include "runtime/device_model.h"

#include <cmath>

#include "runtime/device_inputs.h"
#include "runtime/device_select.h"

namespace steerbeam {
namespace {

using ort::Binding;
using ort::shape_of;
using Runs = ort::DeviceSession::Runs;

// Prompts' rows in one run. Scores take memory in proportion to the rows times the longest prompt, so long prompts have
// fewer.
constexpr std::size_t kFewestPromptRows = 512, kMostPromptRows = 4096, kPromptScores = 1 << 21;
constexpr std::int32_t kMostSlots = 1 << 20;

}  // namespace

DeviceModel::DeviceModel(const DeviceModelOptions& options)
    : decoder_(options.decoder), width_(options.width), workspace_(default_isa(), options.provider.threads) {
  if (!decoder_.prompt) encoder_graph_.emplace(options.provider, options.folder, "encoder");
  if (options.cache.layers == 0) return;
  step_graph_.emplace(options.provider, options.folder, "step", Runs::kRepeated);
  select_graph_.emplace(options.provider, options.folder, "select", Runs::kRepeated);
  store_.emplace(options.provider, options.folder, options.cache, options.float_keys, options.cache_limit);
  tree_cache_.emplace(*store_);
  if (!decoder_.prompt) source_cache_.emplace(*store_);
}

template <typename Work>
auto DeviceModel::noting_shortage(const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    short_ = true;
    throw;
  }
}

std::vector<float> DeviceModel::encode(Numbers lengths, const GraphInputs& inputs) {
  if (store_ || !encoder_graph_) throw std::invalid_argument("This model is not an encoder.");
  check_encoding(lengths, inputs);
  if (lengths.empty()) return {};
  const std::size_t rows = (inputs.picked.empty() ? inputs.tokens : inputs.picked).size();
  std::vector<float> result(rows * width_);
  encoder_graph_->run(SequenceInputs(lengths, inputs).bind(), {{"result", result, shape_of(rows, width_)}}, traffic_);
  if (!std::ranges::all_of(result, [](float value) { return std::isfinite(value); }))
    throw std::domain_error("The model gave values that are not finite numbers.");
  return result;
}

Values DeviceModel::open(Numbers trees, const Sequences& contexts, Names wanted) {
  if (!store_) throw std::invalid_argument("This model has no decoder.");
  check_opening(trees, contexts, decoder_);
  if (trees.empty()) return {};
  std::vector<Tree> opened;
  for (const std::int32_t length : contexts.lengths)
    opened.push_back({tree_cache_->open(), source_cache_ ? source_cache_->open() : nullptr, length});
  Values values = noting_shortage([&] {
    if (!decoder_.prompt) return read_sources(opened, contexts, wanted);
    read_prompts(opened, contexts);
    return Values();
  });
  for (std::size_t i = 0; i < trees.size(); ++i) trees_.insert_or_assign(trees[i], std::move(opened[i]));
  return values;
}

Values DeviceModel::read_sources(std::span<Tree> trees, const Sequences& sources, Names wanted) {
  std::vector<PagedGroup> groups;
  for (const Tree& tree : trees) {
    DeviceCache::extend(tree.source, tree.context);
    groups.push_back({0, 0, tree.source.get()});
  }
  settle();
  const PageRange range(groups, source_cache_->capacity());
  std::vector<std::int32_t> positions;
  Indices written;
  for (const Tree& tree : trees) {
    for (std::int32_t position = 0; position < tree.context; ++position) {
      positions.push_back(position);
      range.locate(*tree.source, position, written);
    }
  }
  SequenceInputs sequences(sources.lengths, {sources.tokens, positions});
  std::vector<Binding> inputs = sequences.bind(), outputs;
  inputs.emplace_back("written", written, shape_of(positions.size(), 1, 3));
  source_cache_->bind("table", range.first, range.end, inputs);
  source_cache_->bind("updated", range.first, range.end, outputs);
  return encoder_graph_->run(inputs, outputs, traffic_, wanted);
}

void DeviceModel::read_prompts(std::span<Tree> trees, const Sequences& prompts) {
  std::vector<Row> rows;
  for (Tree& tree : trees) {
    for (std::int32_t slot = 0; slot < tree.context; ++slot)
      rows.push_back({&tree, prompts.tokens[rows.size()], slot, slot - 1});
  }
  const std::size_t longest = std::max(std::ranges::max(prompts.lengths), 1);
  const std::size_t most = std::clamp(kPromptScores / longest, kFewestPromptRows, kMostPromptRows);
  for (std::size_t first = 0; first < rows.size(); first += most)
    run_rows(std::span(rows).subspan(first, std::min(most, rows.size() - first)), {}, {logits(0)}, {});
}

std::vector<DeviceModel::Row> DeviceModel::rows_of(Numbers rows, Numbers outputs) {
  if (!store_) throw std::invalid_argument("This model has no decoder.");
  check_step(rows, outputs);
  std::vector<Row> own;
  for (; !rows.empty(); rows = rows.subspan(kRowWidth)) {
    Tree& tree = open_tree(trees_, rows[0]);
    const std::int32_t slot = rows[2], parent = rows[3], prompt = decoder_.prompt ? tree.context : 0;
    if (slot < 0 || slot >= kMostSlots || parent < -1 || parent >= kMostSlots)
      throw std::invalid_argument("A row's slot or parent is out of range.");
    // The root's parent, -1, lands on the prompt's last slot.
    own.push_back({&tree, rows[1], slot + prompt, parent + prompt});
  }
  traffic_ = {};
  return own;
}

std::vector<Answer> DeviceModel::step(Numbers rows, Numbers outputs, std::span<const double> queries,
                                      StepReport& report) {
  const std::vector<Row> own = rows_of(rows, outputs);
  const std::vector<Query> unpacked = unpack_queries(queries, outputs.size(), width_);
  if (own.empty()) return {};
  std::vector<Answer> answers = noting_shortage([&] {
    const Binding result = logits(outputs.size());
    run_rows(own, outputs, {result}, {});
    return selecting(report, [&] { return select_on_device(*select_graph_, result, unpacked, traffic_); });
  });
  describe(report);
  return answers;
}

Values DeviceModel::advance(Numbers rows, Numbers outputs, Names wanted, StepReport& report) {
  const std::vector<Row> own = rows_of(rows, outputs);
  if (own.empty()) throw std::invalid_argument("A step needs a row.");
  Values values = noting_shortage([&] { return run_rows(own, outputs, {}, wanted); });
  describe(report);
  return values;
}

Values DeviceModel::run_rows(std::span<const Row> rows, Numbers picked, std::vector<Binding> outputs, Names wanted) {
  Indices tokens, positions, written, offsets;
  std::vector<PagedGroup> groups, source_groups;
  Paths paths;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& [tree, token, slot, parent] = rows[i];
    if (i == 0 || tree != rows[i - 1].tree) {
      groups.push_back({i, 0, tree->pages.get()});
      source_groups.push_back({i, 0, tree->source.get()});
    }
    source_groups.back().count = ++groups.back().count;
    tree->links.attach(slot, parent, paths);
    check_position(paths[i].size() - 1, decoder_);
    DeviceCache::extend(tree->pages, slot + 1);
    tokens.push_back(token);
    positions.push_back(std::ssize(paths[i]) - 1);
  }
  settle();

  PagedInputs paged(groups, tree_cache_->capacity());
  // Only a model with a relative bias or a window reads each key's position less its query's.
  offsets.resize(step_graph_->declares("offsets") ? rows.size() * paged.columns() : 0);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    paged.range.locate(*rows[i].tree->pages, rows[i].slot, written);
    for (std::int64_t offset = -positions[i]; const std::int32_t slot : paths[i]) {
      paged.visible(i)[slot] = true;
      if (!offsets.empty()) offsets[i * paged.columns() + slot] = offset++;
    }
  }
  // No tensor is empty, so a run that needs no logits still computes a row of them.
  Indices needed = picked.empty() ? Indices{0} : Indices(picked.begin(), picked.end());
  if (wanted.empty()) pad_rows(needed, 1, ort::usual_size(needed.size()));
  const std::size_t padded = wanted.empty() ? ort::usual_size(rows.size()) : rows.size();
  pad_rows(tokens, 1, padded);
  pad_rows(positions, 1, padded);
  pad_rows(written, 3, padded);
  std::vector<Binding> inputs = {
      {"tokens", tokens}, {"positions", positions}, {"picked", needed}, {"written", written, shape_of(padded, 1, 3)}};
  if (!offsets.empty()) {
    pad_rows(offsets, paged.columns(), padded);
    inputs.emplace_back("offsets", offsets, shape_of(padded, paged.columns()));
  }
  paged.bind("tree", padded, inputs);
  tree_cache_->bind("table", paged.range.first, paged.range.end, inputs);
  tree_cache_->bind("updated", paged.range.first, paged.range.end, outputs);
  bytes_read_ = (paged.range.end - paged.range.first) * tree_cache_->page_bytes();

  std::optional<PagedInputs> source;
  if (source_cache_) {
    source.emplace(source_groups, source_cache_->capacity());
    for (std::size_t i = 0; i < rows.size(); ++i) std::fill_n(source->visible(i).begin(), rows[i].tree->context, true);
    source->bind("source", padded, inputs);
    source_cache_->bind("source", source->range.first, source->range.end, inputs);
    bytes_read_ += (source->range.end - source->range.first) * source_cache_->page_bytes();
  }
  return step_graph_->run(std::move(inputs), outputs, traffic_, wanted);
}

Binding DeviceModel::logits(std::size_t picked) {
  const std::size_t rows = ort::usual_size(std::max<std::size_t>(picked, 1)), bytes = rows * width_ * sizeof(float);
  if (bytes > logit_bytes_ || short_) {
    logits_.reset();
    logit_bytes_ = 0;
    logits_ = select_graph_->reserve(bytes);
    logit_bytes_ = bytes;
  }
  return {"result", logits_.get(), bytes, ort::kFloat, shape_of(rows, width_), Binding::Place::kDevice};
}

void DeviceModel::settle() {
  // When memory is short, the cache that is about to grow may need what the other gives back.
  if (source_cache_ && short_) {
    try {
      tree_cache_->settle(true, traffic_);
    } catch (const std::bad_alloc&) {
    }
  }
  if (source_cache_) source_cache_->settle(short_, traffic_);
  tree_cache_->settle(short_, traffic_);
  short_ = false;
}

void DeviceModel::describe(StepReport& report) const {
  report.bytes_to_device = traffic_.to_device;
  report.bytes_from_device = traffic_.from_device;
  report.replays = traffic_.replays;
  report.cache_bytes = store_->held;
  report.cache_bytes_read = bytes_read_;
}

void DeviceModel::close(std::int32_t tree) { trees_.erase(tree); }

}  // namespace steerbeam
