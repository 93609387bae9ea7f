#include "runtime/model.h"

#include <bitset>
#include <stdexcept>
#include <string>
#include <unordered_set>

#include "kernels/search/select.h"

namespace steerbeam {
namespace {

// Attention's sums of 16-bit values have room for this many tokens.
constexpr std::int32_t kLongestSequence = 1 << 17;

void check_outputs(Numbers outputs, std::size_t rows) {
  for (const std::int32_t row : outputs) {
    if (row < 0 || static_cast<std::size_t>(row) >= rows)
      throw std::invalid_argument("An output is not one of the rows.");
  }
}

void check_lengths(const Sequences& sequences, std::int32_t shortest) {
  std::size_t total = 0;
  for (const std::int32_t length : sequences.lengths) {
    if (length < shortest || length > kLongestSequence) throw std::invalid_argument("A sequence is empty or too long.");
    total += length;
  }
  if (total != sequences.tokens.size())
    throw std::invalid_argument("The lengths do not add up to the count of tokens.");
}

}  // namespace

std::vector<Answer> Model::answer(const ort::Matrix<const float>& logits, std::span<const double> queries) {
  if (logits.rows > 0) vocabulary_ = logits.width;
  const std::vector<Query> unpacked = unpack_queries(queries, logits.rows, vocabulary_, kShelves);
  std::bitset<kShelves> filling;
  for (const Query& query : unpacked) {
    if (query.shelf < 0) continue;
    if (filling[query.shelf]) throw std::invalid_argument("Two rows go on one shelf.");
    filling.set(query.shelf);
  }
  for (const Query& query : unpacked) {
    if (query.row < 0 && (filling[-1 - query.row] || shelves_[-1 - query.row].size() != vocabulary_))
      throw std::invalid_argument("A query asks about a shelf that no earlier step filled.");
  }
  std::vector<Answer> answers(unpacked.size());
  workspace().pool.for_each(unpacked.size(), [&](std::size_t i, std::size_t) {
    const Query& query = unpacked[i];
    const std::span<const float> row = query.row < 0 ? shelves_[-1 - query.row] : logits.slice(query.row);
    if (query.shelf >= 0) {
      shelves_[query.shelf].assign(row.begin(), row.end());
    } else {
      answers[i] = select(row, query, workspace().isa);
    }
  });
  return answers;
}

void Model::check_encoding(Numbers lengths, const GraphInputs& inputs) {
  check_lengths({lengths, inputs.tokens}, 1);
  check_outputs(inputs.picked, inputs.tokens.size());
}

void Model::check_opening(Numbers trees, const Sequences& contexts, const DecoderShape& shape) {
  check_lengths(contexts, shape.prompt ? 0 : 1);
  if (trees.size() != contexts.lengths.size()) throw std::invalid_argument("Each tree needs a context.");
}

void Model::check_step(Numbers rows, Numbers outputs) {
  if (rows.size() % kRowWidth != 0) throw std::invalid_argument("rows must hold whole rows of four values.");
  check_outputs(outputs, rows.size() / kRowWidth);
  std::unordered_set<std::int32_t> seen;
  for (std::size_t at = 0; at < rows.size(); at += kRowWidth) {
    if ((at == 0 || rows[at] != rows[at - kRowWidth]) && !seen.insert(rows[at]).second)
      throw std::invalid_argument("A tree's rows must be together.");
  }
}

void Model::check_position(std::size_t position, const DecoderShape& shape) {
  if (position < shape.positions) return;
  throw std::invalid_argument("A row lies past the " + std::to_string(shape.positions) +
                              " positions that the model has.");
}

void Model::refuse_tree(std::int32_t tree) {
  throw std::invalid_argument("Tree " + std::to_string(tree) + " is not open.");
}

}  // namespace steerbeam
