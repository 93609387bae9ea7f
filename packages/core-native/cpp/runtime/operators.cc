#include "runtime/operators.h"

#include <stdexcept>
#include <utility>

#include "kernels/tensor/float_linear.h"
#include "kernels/tensor/leaders.h"
#include "kernels/tensor/rowwise.h"

namespace steerbeam {
namespace {

using ort::Attributes;
using ort::Call;
using ort::Kernel;

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

std::size_t offset_of(const Attributes& attributes, const char* name) { return attributes.size(name, 0, INT64_MAX); }

const float* floats(const OperatorState& state, const Attributes& attributes, const char* name, std::size_t count) {
  return reinterpret_cast<const float*>(state.weights.part(offset_of(attributes, name), count * sizeof(float)).data());
}

ort::Matrix<const float> input_of_width(const Call& call, std::size_t width) {
  const auto input = call.input(0);
  require(input.width == width, "An input has the wrong width.");
  return input;
}

const float* optional_input(const Call& call, std::size_t index, std::size_t rows, std::size_t width) {
  if (!call.has_input(index)) return nullptr;
  const auto input = call.input(index);
  require(input.rows == rows && input.width == width, "An input's shape differs from the output's.");
  return input.data;
}

Kernel embed(OperatorState& state, const Attributes& attributes) {
  const std::size_t table = offset_of(attributes, "table"), count = attributes.size("count"),
                    width = attributes.size("width", 1);
  const float scale = attributes.number("scale");
  state.weights.part(table, count * width * sizeof(float));
  return [=, &state](const Call& call) {
    const auto ids = call.input<std::int32_t>(0).values();
    const float* addend = optional_input(call, 1, ids.size(), width);
    float* output = call.output(ids.size(), width);
    state.workspace.for_each_row(ids.size(), width, [&](std::size_t row, std::size_t) {
      require(ids[row] >= 0 && static_cast<std::size_t>(ids[row]) < count,
              "A token or position is outside the model's table.");
      const std::span values(output + row * width, width);
      state.weights.read(table + ids[row] * values.size_bytes(), std::as_writable_bytes(values));
      for (std::size_t i = 0; i < width; ++i) values[i] = values[i] * scale + (addend ? addend[row * width + i] : 0);
    });
  };
}

Linear product_of(const Call& call, std::size_t inputs, std::size_t outputs, Activation activation) {
  const auto input = input_of_width(call, inputs);
  const float* gate = optional_input(call, 1, input.rows, outputs);
  const float* residual = optional_input(call, 2, input.rows, outputs);
  return {input.rows, input.data, call.output(input.rows, outputs), activation, gate, residual};
}

Kernel linear(OperatorState& state, const Attributes& attributes) {
  state.products.push_back({{attributes.size("outputs"), attributes.size("inputs"), attributes.size("bits")}});
  Product& self = state.products.back();
  PackedMatrix& matrix = self.matrix;
  matrix.attach(state.weights.part(offset_of(attributes, "matrix"), matrix.bytes()).data());
  const Activation activation = activation_named(attributes.text("activation"));
  const bool wide = attributes.flag("wide");
  const std::size_t leaders = attributes.size("leaders", 0, 1024);
  const FloatTable table{state.weights, leaders > 0 ? offset_of(attributes, "table") : 0};
  if (leaders > 0) state.weights.part(table.offset, matrix.outputs * matrix.inputs * sizeof(float));
  return [=, &state, &self, &matrix](const Call& call) {
    if (Product* last = std::exchange(state.last_product, &self)) last->next = &self;
    Linear product = product_of(call, matrix.inputs, matrix.outputs, activation);
    product.wide = wide;
    apply_linear(matrix, product, state.workspace);
    if (self.next) expect_matrix(self.next->matrix, state.workspace);
    if (leaders == 0) return;
    require(activation == Activation::kNone && !product.gate && !product.residual, "Only logits have leaders.");
    recompute_leaders(matrix, table, leaders, product, state.workspace);
  };
}

Kernel float_linear(OperatorState& state, const Attributes& attributes) {
  FloatMatrix matrix{attributes.size("outputs", 1), attributes.size("inputs", 1)};
  matrix.weights = floats(state, attributes, "weights", matrix.size());
  matrix.biases = floats(state, attributes, "biases", matrix.outputs);
  return [=, activation = activation_named(attributes.text("activation")), &state](const Call& call) {
    apply_linear(matrix, product_of(call, matrix.inputs, matrix.outputs, activation), state.workspace);
  };
}

Kernel norm(OperatorState& state, const Attributes& attributes) {
  const std::size_t width = attributes.size("width", 1);
  const Norm settings{.width = width,
                      .gains = floats(state, attributes, "gains", width),
                      .biases = attributes.flag("biased") ? floats(state, attributes, "biases", width) : nullptr,
                      .epsilon = attributes.number("epsilon"),
                      .centred = attributes.flag("centred")};
  return [=, &state](const Call& call) {
    const auto input = input_of_width(call, width);
    normalise(settings, input.rows, input.data, call.output(input.rows, width), state.workspace);
  };
}

Kernel head_norm(OperatorState& state, const Attributes& attributes) {
  const std::size_t heads = attributes.size("heads", 1), size = attributes.size("head_size", 1);
  const Norm settings{size, floats(state, attributes, "gains", heads * size), nullptr, attributes.number("epsilon"),
                      false};
  return [=, &state](const Call& call) {
    const auto input = call.input(0);
    require(heads * size <= input.width, "The heads to normalise do not fit the input.");
    normalise_heads(settings, heads, input.rows, input.width, input.data, call.output(input.rows, input.width),
                    state.workspace);
  };
}

Kernel mean(OperatorState& state, const Attributes&) {
  return [&state](const Call& call) {
    const auto input = call.input(0);
    float* output = call.output(state.segments.size(), input.width);
    for (const Segment& segment : state.segments) {
      require(segment.first + segment.count <= input.rows, "The rows are not of whole sequences.");
      std::vector<double> sums(input.width);
      for (std::size_t row = segment.first; row < segment.first + segment.count; ++row)
        for (std::size_t i = 0; i < input.width; ++i) sums[i] += input.data[row * input.width + i];
      for (const double sum : sums) *output++ = static_cast<float>(sum / segment.count);
    }
  };
}

Kernel rotary(OperatorState& state, const Attributes& attributes) {
  const std::size_t heads = attributes.size("heads"), size = attributes.size("head_size", 2),
                    pairs = attributes.size("pairs", 1, size / 2);
  const float gain = attributes.number("gain");
  const std::span frequencies(floats(state, attributes, "frequencies", pairs), pairs);
  return [=, &state](const Call& call) {
    const auto input = call.input(0);
    const auto positions = call.input<std::int32_t>(1).values();
    require(positions.size() == input.rows && heads * size <= input.width, "The heads to rotate do not fit the input.");
    rotate({input.width, heads, size, frequencies, gain}, positions, input.data, call.output(input.rows, input.width),
           state.workspace);
  };
}

// The heads of an attention node, and where they start in its inputs: one product may make queries, keys and values.
class AttentionNode {
 public:
  AttentionNode(const OperatorState& state, const Attributes& attributes)
      : state_(state),
        heads_{attributes.size("heads", 1, 1 << 12),
               attributes.size("key_heads", 1),
               attributes.size("head_size", 1, 1 << 12),
               attributes.number("scale"),
               state.cache.floats,
               attributes.size("window")},
        key_column_(attributes.size("key_column")),
        value_column_(attributes.size("value_column")) {
    require(heads_.heads % heads_.key_heads == 0, "heads must be a multiple of key_heads.");
    if (const std::size_t reach = attributes.size("bias_reach"); reach > 0) {
      heads_.bias = {floats(state, attributes, "bias", heads_.heads * (2 * reach + 1)),
                     static_cast<std::ptrdiff_t>(reach)};
    }
  }

  // The layer of the trees' caches that the node uses.
  std::size_t cache_layer(const Attributes& attributes) const {
    const std::size_t layer = attributes.size("layer");
    require(layer < state_.cache.layers && heads_.key_heads == state_.cache.heads &&
                heads_.head_size == state_.cache.head_size,
            "An attention node does not fit the cache.");
    return layer;
  }

  Attention with_queries(const Call& call) const {
    Attention attention = heads_;
    const std::size_t width = heads_.heads * heads_.head_size;
    attention.queries = columns(call, 0, 0, width);
    attention.output = {call.output(rows(), width), width};
    return attention;
  }

  Attention with_keys_and_values(const Call& call, std::size_t index, Attention attention) const {
    attention.keys = columns(call, index, key_column_, heads_.key_heads * heads_.head_size);
    attention.values = columns(call, index, value_column_, heads_.key_heads * heads_.head_size);
    return attention;
  }

  const Attention& heads() const { return heads_; }
  std::size_t rows() const { return state_.segments.back().first + state_.segments.back().count; }

 private:
  Rows<const float> columns(const Call& call, std::size_t index, std::size_t first, std::size_t count) const {
    const auto input = call.input(index);
    require(input.rows == rows() && first + count <= input.width, "The heads do not fit an attention node's input.");
    return {input.data + first, input.width};
  }

  const OperatorState& state_;
  Attention heads_;
  std::size_t key_column_;
  std::size_t value_column_;
};

void let_steps_in(OperatorState& state) {
  if (!state.between_layers) return;
  std::vector<Segment> segments = std::move(state.segments);
  const auto between_layers = std::exchange(state.between_layers, nullptr);
  between_layers();
  state.between_layers = between_layers;
  state.segments = std::move(segments);
  state.paths = {};
}

void require_context(const OperatorState& state) {
  for (const Segment& segment : state.segments) {
    require(segment.tree && segment.offset + segment.count <= segment.tree->context_tokens(),
            "The rows are not of a tree's context.");
  }
}

Kernel sequence_attention(OperatorState& state, const Attributes& attributes) {
  const AttentionNode node(state, attributes);
  const bool causal = attributes.flag("causal");
  return [=, &state](const Call& call) {
    let_steps_in(state);
    attend_within(node.with_keys_and_values(call, 1, node.with_queries(call)), state.segments, causal, state.workspace);
  };
}

// A copy, since the kernel trusts them as indices.
std::vector<std::int32_t> read_buckets(const OperatorState& state, const Attributes& attributes, std::size_t count) {
  const std::size_t size = 2 * attributes.size("reach") + 1;
  const auto* stored = reinterpret_cast<const std::int32_t*>(
      state.weights.part(offset_of(attributes, "buckets"), size * sizeof(std::int32_t)).data());
  std::vector<std::int32_t> buckets(stored, stored + size);
  require(std::is_sorted(buckets.rbegin(), buckets.rend()) && buckets.back() >= 0 &&
              static_cast<std::size_t>(buckets.front()) < count,
          "Buckets must lie within the positions, and never rise.");
  return buckets;
}

Kernel disentangled_attention(OperatorState& state, const Attributes& attributes) {
  const AttentionNode node(state, attributes);
  const Attention& heads = node.heads();
  require(heads.group() == 1 && !heads.bias.table && heads.window == 0,
          "Disentangled attention takes no grouped heads, relative bias or window.");
  PositionTables stored{attributes.size("positions", 1), heads.head_size};
  stored.keys = floats(state, attributes, "position_keys", heads.heads * stored.head_floats());
  stored.queries = floats(state, attributes, "position_queries", heads.heads * stored.head_floats());
  return [node, stored, buckets = read_buckets(state, attributes, stored.count), &state](const Call& call) {
    PositionTables tables = stored;
    tables.buckets = buckets;
    attend_with_positions(node.with_keys_and_values(call, 1, node.with_queries(call)), tables, state.segments,
                          state.workspace);
  };
}

// Its output is empty. Each of these takes the one before as an input, so that the graph's one output needs them all.
Kernel keep(OperatorState& state, const Attributes& attributes) {
  const AttentionNode node(state, attributes);
  const std::size_t layer = node.cache_layer(attributes);
  return [=, &state](const Call& call) {
    let_steps_in(state);
    require_context(state);
    keep_context(node.with_keys_and_values(call, 0, node.heads()), state.segments, layer, state.workspace);
    call.output(0, 0);
  };
}

Kernel context_attention(OperatorState& state, const Attributes& attributes) {
  const AttentionNode node(state, attributes);
  const std::size_t layer = node.cache_layer(attributes);
  return [=, &state](const Call& call) {
    for (const Segment& segment : state.segments)
      require(
          segment.tree && segment.tree->tokens_read > 0 && segment.tree->tokens_read == segment.tree->context_tokens(),
          "A tree has no source.");
    attend_to_context(node.with_queries(call), state.segments, layer, false, state.workspace);
  };
}

// Its second input is the `KeepContext` of its layer.
Kernel prompt_attention(OperatorState& state, const Attributes& attributes) {
  const AttentionNode node(state, attributes);
  const std::size_t layer = node.cache_layer(attributes);
  return [=, &state](const Call& call) {
    require_context(state);
    attend_to_context(node.with_queries(call), state.segments, layer, true, state.workspace);
  };
}

Kernel tree_attention(OperatorState& state, const Attributes& attributes) {
  const AttentionNode node(state, attributes);
  const std::size_t layer = node.cache_layer(attributes);
  const bool prompt = attributes.flag("prompt");
  require(!prompt || !node.heads().bias.table, "A prompt takes no relative bias.");
  return [=, &state](const Call& call) {
    require(state.paths.starts.size() == node.rows() + 1, "The rows are not a step's.");
    attend_along_paths(node.with_keys_and_values(call, 1, node.with_queries(call)), state.segments, state.paths, layer,
                       prompt, state.workspace);
  };
}

}  // namespace

std::vector<ort::Operator> make_operators(OperatorState& state) {
  using ort::kFloat;
  using ort::kInt32;
  const auto with_state = [&](auto make) {
    return [&state, make](const Attributes& attributes) { return make(state, attributes); };
  };
  return {
      {"Embed", {kInt32, kFloat}, 1, with_state(embed)},
      {"Linear", {kFloat, kFloat, kFloat}, 1, with_state(linear)},
      {"FloatLinear", {kFloat, kFloat, kFloat}, 1, with_state(float_linear)},
      {"Norm", {kFloat}, 1, with_state(norm)},
      {"HeadNorm", {kFloat}, 1, with_state(head_norm)},
      {"Mean", {kFloat}, 1, with_state(mean)},
      {"Rotary", {kFloat, kInt32}, 2, with_state(rotary)},
      {"SequenceAttention", {kFloat, kFloat}, 2, with_state(sequence_attention)},
      {"DisentangledAttention", {kFloat, kFloat}, 2, with_state(disentangled_attention)},
      {"KeepContext", {kFloat, kFloat}, 1, with_state(keep)},
      {"ContextAttention", {kFloat}, 1, with_state(context_attention)},
      {"PromptAttention", {kFloat, kFloat}, 2, with_state(prompt_attention)},
      {"TreeAttention", {kFloat, kFloat}, 2, with_state(tree_attention)},
  };
}

}  // namespace steerbeam
