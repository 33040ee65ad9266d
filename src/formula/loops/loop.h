#pragma once

// Operations that run a formula of their own many times: scans, roots and integrals.

#include <cstring>

#include "formula/graph.h"
#include "formula/lowering.h"
#include "formula/tape.h"

namespace retrodict::impl {

/// A function of its inputs alone. It has a graph of its own, so it can serve in any other.
class LoopBody {
 public:
  /// `outputs` as a function of `bound`. Their largest parts that do not depend on those become
  /// further inputs, and are appended to `captured`.
  LoopBody(const std::vector<Node>& bound, const std::vector<Node>& outputs,
           std::vector<Node>& captured);

  const std::vector<Node>& inputs() const { return inputs_; }
  const std::vector<Node>& outputs() const { return outputs_; }
  const Tape& tape() const { return tape_; }
  /// Its outputs, as formulas of these nodes.
  std::vector<Node> at(const std::vector<Node>& arguments) const;
  /// New inputs of `graph`, of the sizes of its own.
  std::vector<Node> variables(Graph& graph) const;

 private:
  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  std::vector<Node> inputs_, outputs_;
  Tape tape_;
};

/// What a node of `Op::loop` does. The node's last arguments are those that its body captured.
class Loop {
 public:
  /// `form` holds whatever else tells one loop from another.
  Loop(LoopBody given, std::string_view form);
  virtual ~Loop() = default;

  virtual std::unique_ptr<LoopRun> bind(std::vector<StepOperand> operands, double* out,
                                        size_t width) const = 0;
  /// For each wanted argument of `result`, (∂result/∂argument)ᵀ · weight.
  virtual std::vector<Node> pull_back(Node result, Node weight,
                                      const std::vector<bool>& wanted) const = 0;
  /// Its result as a plain formula of these arguments, where it has one; with fewer steps than it
  /// takes, only what those emit.
  virtual Node unrolled(const std::vector<Node>& /*arguments*/, size_t /*most_steps*/) const {
    return {};
  }
  /// A rough cost of one block.
  virtual double nanoseconds(size_t width) const = 0;
  /// Why it may give NaN.
  virtual std::string_view failure() const = 0;

  const LoopBody body;
  const std::uint64_t digest;
};

Node call(std::shared_ptr<const Loop> loop, const std::vector<Node>& arguments, size_t size);

/// Whether a node is one of these operations, or a loop that holds one.
bool performs(Node node, std::initializer_list<Op> operations);

/// `from[k]` stands for `to[k]`, from position `first` on.
std::map<Node, Node> paired(const std::vector<Node>& from, const std::vector<Node>& to,
                            size_t first = 0);

inline double lane_value(const StepOperand& operand, size_t element, size_t lane, size_t width) {
  return operand.values[operand.constant ? element : element * width + lane];
}

inline void copy_lanes(const double* from, size_t width, double* to) {
  if (width == 1) *to = *from;
  for (size_t w = kPack; w <= width; w += kPack)
    std::memcpy(to + w - kPack, from + w - kPack, kPack * sizeof(double));
}

/// Every lane of one element.
inline void load_element(const StepOperand& operand, size_t element, size_t width, double* to) {
  if (!operand.constant) return copy_lanes(operand.values + element * width, width, to);
  for (size_t w = 0; w < width; ++w) to[w] = operand.values[element];
}

inline void load_whole(const StepOperand& operand, size_t width, double* to) {
  for (size_t e = 0; e < operand.size; ++e) load_element(operand, e, width, to + e * width);
}

}  // namespace retrodict::impl
