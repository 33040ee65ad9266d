#pragma once

#include "contract/inference.h"

namespace retrodict::impl {

/// What a method found for several candidates.
struct Findings {
  explicit Findings(size_t candidates)
      : inferences(candidates), correlation(Matrix::identity(candidates)) {}
  std::vector<Inference> inferences;
  Matrix correlation;  ///< of the errors of the log evidences, which shared draws tie together

  /// The standard error of Σ coefficients[k] × log evidence k.
  double error_of(const Vector& coefficients) const;
};

}  // namespace retrodict::impl
