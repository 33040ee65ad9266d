#pragma once

#include <cstdint>

namespace retrodict::impl {

enum class Op : std::uint8_t {
  constant,
  input,

  // Element by element; an argument of size 1 is spread. A comparison gives 1 or 0, and like min,
  // max and select's condition it passes NaN on, so that a failure cannot hide.
  add,
  subtract,
  multiply,
  divide,
  times,  ///< a product in which 0 beats ∞ and NaN: for derivatives of branches not taken
  pow,
  min,
  max,
  atan2,
  less,
  less_equal,
  equal,
  negate,
  abs,
  sqrt,
  floor,
  exp,
  expm1,
  log,
  log10,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  erf,
  erfc,
  is_nan,
  select,
  special,

  sum,
  dot,

  gather,   ///< (values, positions from 0)
  scatter,  ///< (values, positions): sums each value into its position
  locate,   ///< (x, rising knots): the interval that holds x, from 0 to knots − 2
  concatenate,
  cumsum,
  matmul,    ///< (rows × inner) · (inner × cols), stored by rows
  cholesky,  ///< of a rows × rows matrix; NaN where it is not positive definite
  solve,     ///< L⁻¹ B, with L rows × rows and B rows × cols
  solve_transposed,
  loop  ///< see formula/loops
};

constexpr bool is_elementwise(Op op) { return op >= Op::add && op <= Op::special; }
constexpr bool is_reduction(Op op) { return op == Op::sum || op == Op::dot; }

}  // namespace retrodict::impl
