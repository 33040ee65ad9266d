#pragma once

// From one node of a graph to the steps that compute it.

#include <vector>

#include "formula/graph.h"
#include "formula/step.h"

namespace retrodict::impl {

/// Doubles in the widest pack. Storage is rounded up to it.
inline constexpr size_t kPack = 8;

/// An argument, as it lies in memory.
struct StepOperand {
  const double* values = nullptr;
  size_t size = 1;
  bool constant = false;  ///< if of size 1, it fills one pack or more, whatever the width
  const std::uint32_t* positions = nullptr;
};

/// How a step wants a constant argument stored.
enum class ConstantForm { lanes, plain, positions };
ConstantForm constant_form(Op op, size_t argument);

/// A loop, bound to memory.
class LoopRun {
 public:
  virtual ~LoopRun() = default;
  virtual void run() = 0;
};

/// Appends the steps that put `node` at `out`. Those of a loop need what it returns.
std::unique_ptr<LoopRun> lower(const NodeData& node, const std::vector<StepOperand>& operands,
                               double* out, size_t width, std::vector<Step>& steps);

/// Makes the last step, whose result nothing else reads, go on to compute `node` in its place. That
/// result is operand number `running`. Gives the other operand's place in the step, or 0 if the
/// two cannot be joined.
size_t extend_chain(const NodeData& node, const std::vector<StepOperand>& operands, size_t running,
                    double* out, Step& last);

/// A step with no operations yet.
Step bundle_step(Bundle kind, size_t width, const ScalarOperation* operations);

/// At width 1: the step that fills a scalar's pack from its first value.
Step spread_step(double* scalar);

/// The value of a node whose arguments are the constants `arguments`.
Vector fold(const NodeData& node, const std::vector<Node>& arguments);

}  // namespace retrodict::impl
