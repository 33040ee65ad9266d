#pragma once

// Elementary functions over whole arrays, on vector lanes.

#include "core/matrix.h"
#include "core/vector_kernels.h"

namespace retrodict::impl {

/// The routines of the current instruction set.
const VectorKernels& vector_kernels();

Vector exp_each(Vector values);
Vector log_each(Vector values);
/// The largest value that is not NaN; −∞ if there is none.
double largest(std::span<const double> values);
double log_add_exp(double a, double b);
/// log Σ exp(values)
double log_sum_exp(std::span<const double> values);
/// Weights proportional to exp(log_weights) that sum to 1; all zero if every one is −∞.
Vector normalised_weights(std::span<const double> log_weights);

}  // namespace retrodict::impl
