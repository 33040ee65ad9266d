#include "contract/findings.h"

#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {

double Findings::error_of(const Vector& coefficients) const {
  Vector terms(coefficients.size());
  for (size_t k = 0; k < terms.size(); ++k) {
    if (coefficients[k] != 0 && inferences[k].log_evidence)
      terms[k] = coefficients[k] * inferences[k].log_evidence->error;
  }
  const double variance = dot(terms, correlation * terms);
  return variance < 0 ? 0 : std::sqrt(variance);
}

}  // namespace retrodict::impl
