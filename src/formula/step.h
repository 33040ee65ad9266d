#pragma once

#include <cstddef>
#include <cstdint>

#include "formula/op.h"

namespace retrodict::impl {

class LoopRun;
struct Special;

inline constexpr std::size_t kMostOperands = 6;

/// What a chain of arithmetic does with its running value and its next operand.
enum class Link : std::uint8_t {
  none,
  add,
  subtract,
  subtract_from,
  multiply,
  divide,
  divide_into,
  times
};

/// Scalar arithmetic that is bundled: many operations of one kind run as one step, since calling
/// for each would take several times as long as doing it.
enum class Bundle : std::uint8_t { none, sums, products, guarded_products, quotients };
struct ScalarOperation {
  double* out;
  const double *a, *b;
  double sign;  ///< of b, in a sum
};

/// One instruction of a tape, bound to memory. Element e of lane w is at [e × width + w]. At
/// width 1 a scalar fills a whole pack, so that it can meet a vector's elements.
struct Step {
  using Size = std::size_t;
  using Kernel = void (*)(const Step&);
  Kernel run = nullptr;
  double* out = nullptr;
  const double* in[kMostOperands] = {};
  /// out[i] is made from in[k][i & mask[k]], which spreads a scalar.
  Size mask[kMostOperands] = {};
  Size count = 0;  ///< doubles, for an element-wise step; otherwise elements
  Size width = 1;
  bool resumes = false;  ///< a later tile of a sum or scatter, which adds to `out`
  bool plain = false;    ///< the table or matrix among `in` is a constant with no lanes
  Size rows = 0, inner = 0, cols = 0;
  const std::uint32_t* positions = nullptr;
  const Special* special = nullptr;
  LoopRun* loop = nullptr;
  const ScalarOperation* operations = nullptr;  ///< of a bundle, which has `rows` of them
  Link links[kMostOperands] = {};  ///< of a chain: links[k] takes in[k + 1]; `none` ends it
};

/// The vector kernels of one instruction set. The matrix kernels among them take a different
/// matrix in each lane, and gather and scatter take constant positions; both need a width over 1.
struct StepKernels {
  std::size_t lanes;
  Step::Kernel (*find)(Op op);
  Step::Kernel copy;
  Step::Kernel chain;
  Step::Kernel (*bundle)(Bundle kind, std::size_t width);
};

}  // namespace retrodict::impl
