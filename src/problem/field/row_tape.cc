#include "problem/field/row_tape.h"

#include <algorithm>

#include "core/parallel.h"

namespace retrodict::impl {

RowTape::RowTape(const Model& others, const std::vector<Node>& inputs,
                 const std::vector<Node>& outputs)
    : graph_(others.graph()) {
  const Node theta = others.build->input("[point]", std::max<size_t>(1, others.dimension()));
  std::map<Node, Node> replacements = others.parameters_from(theta);
  inputs_ = {theta};
  // An input that is worked out from the parameters would otherwise be rebuilt with the outputs.
  for (const Node input : inputs) {
    inputs_.push_back(input.op() == Op::input ? input
                                              : replacements[input] = graph_.input(input.size()));
    sizes_.push_back(input.size());
  }
  outputs_ = substitute(outputs, replacements);
  for (const Node output : outputs) sizes_.push_back(output.size());
}

const Tape& RowTape::tape() const {
  return tape_.get([&] {
    const std::scoped_lock lock(graph_.mutex);
    return Tape(inputs_, outputs_);
  });
}

std::vector<Matrix> RowTape::operator()(const Vector& theta,
                                        std::initializer_list<const Matrix*> inputs) const {
  size_t count = 1;
  for (const Matrix* input : inputs) count = input->rows() == 1 ? count : input->rows();
  std::vector<Matrix> results;
  for (size_t k = 0; k < outputs_.size(); ++k)
    results.emplace_back(count, sizes_[inputs.size() + k]);
  parallel_ranges(count, nanoseconds(), [&](size_t first, size_t last) {
    Tape::Block block = tape().block(1);
    std::ranges::copy(theta, block.input(0));
    for (size_t row = first; row < last; ++row) {
      for (size_t k = 0; k < inputs.size(); ++k) {
        const Matrix& input = *inputs.begin()[k];
        assert(input.cols() == sizes_[k]);
        std::ranges::copy(input.row(input.rows() == 1 ? 0 : row), block.input(k + 1));
      }
      block.run();
      for (size_t k = 0; k < results.size(); ++k)
        std::copy_n(block.output(k), results[k].cols(), results[k].row(row).data());
    }
  });
  return results;
}

}  // namespace retrodict::impl
