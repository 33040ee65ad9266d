#include "core/vector_math.h"

#include <algorithm>
#include <cmath>

#include "core/instruction_set.h"
#include "core/linalg.h"

namespace retrodict::impl {

RETRODICT_DECLARE_PER_SET(extern const VectorKernels kVectorKernels)

namespace {

Vector exp_relative_to(std::span<const double> values, double top) {
  Vector relative(values.begin(), values.end());
  for (double& value : relative) value -= top;
  return exp_each(std::move(relative));
}

}  // namespace

const VectorKernels& vector_kernels() {
  const InstructionSet set = instruction_set();
  return RETRODICT_FOR_SET(set, kVectorKernels);
}

Vector exp_each(Vector values) {
  vector_kernels().exp(values.data(), values.size());
  return values;
}

Vector log_each(Vector values) {
  vector_kernels().log(values.data(), values.size());
  return values;
}

double largest(std::span<const double> values) {
  double top = -kInfinity;
  for (double value : values) top = value > top ? value : top;
  return top;
}

double log_add_exp(double a, double b) {
  const double top = std::max(a, b);
  return std::isinf(top) ? top : top + std::log1p(std::exp(-std::abs(a - b)));
}

double log_sum_exp(std::span<const double> values) {
  const double top = largest(values);
  return std::isinf(top) ? top : top + std::log(sum(exp_relative_to(values, top)));
}

Vector normalised_weights(std::span<const double> log_weights) {
  const double top = largest(log_weights);
  if (top == -kInfinity) return Vector(log_weights.size(), 0.0);
  Vector weights = exp_relative_to(log_weights, top);
  const double total = sum(weights);
  return (1 / total) * std::move(weights);
}

}  // namespace retrodict::impl
