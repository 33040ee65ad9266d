#pragma once

// Solves with a symmetric matrix M that is near I, and its log determinant, from products alone.

#include <functional>

#include "core/matrix.h"
#include "core/random.h"

namespace retrodict::impl {

/// M x, for each row x.
using SymmetricProduct = std::function<Matrix(const Matrix&)>;

/// M⁻¹ b for each row b, by conjugate gradients. It is NaN where they do not converge.
Matrix solve_iteratively(const SymmetricProduct& product, Matrix rows);

/// log det M = tr log M, by Lanczos quadrature at random signs (Ubaru, Chen and Saad 2017). M's
/// diagonal must be 1, so that zᵀ (M − I) z has mean 0. As a control variate, that leaves only the
/// part of log M that is of second order in M − I.
class LogDeterminant {
 public:
  /// `batch` is the most vectors to hold at once.
  LogDeterminant(SymmetricProduct product, size_t size, size_t batch, const Random& random)
      : product_(std::move(product)), size_(size), batch_(batch), random_(random) {}

  void probe(size_t count);
  /// Takes the directions in which M is furthest from I exactly (Meyer, Musco, Musco and Woodruff
  /// 2021), and forgets the probes so far.
  void deflate(size_t rank);

  size_t probes() const { return logs_.size(); }
  struct Estimate {
    double value, error;
  };
  /// It takes three probes or more.
  Estimate estimate() const;

 private:
  /// Appends zᵀ log(M) z and zᵀ (M − I) z, for each row z.
  void add_forms(const Matrix& rows, Vector& logs, Vector& plain) const;

  SymmetricProduct product_;
  size_t size_, batch_, streams_ = 0;
  Random random_;
  Matrix basis_;  ///< orthonormal rows
  Vector deflated_logs_, deflated_plain_, logs_, plain_;
};

}  // namespace retrodict::impl
