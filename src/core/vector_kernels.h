#pragma once

#include <cstddef>

namespace retrodict::impl {

/// Array routines for one instruction set. Matrices are stored by rows.
struct VectorKernels {
  using Size = std::size_t;
  void (*exp)(double* values, Size count);
  void (*log)(double* values, Size count);
  double (*sum)(const double* a, Size count);
  double (*dot)(const double* a, const double* b, Size count);
  /// product (rows × cols) = a (rows × inner) · b (inner × cols)
  void (*multiply)(const double* a, const double* b, double* product, Size rows, Size inner,
                   Size cols);
  bool (*cholesky)(const double* a, double* lower, Size size);
  void (*solve_lower)(const double* lower, double* b, Size size, Size cols, bool transposed);
  /// Turns uniform pairs into independent normal pairs, in place (Box and Muller).
  void (*normal_pairs)(double* first, double* second, Size count);
};

}  // namespace retrodict::impl
