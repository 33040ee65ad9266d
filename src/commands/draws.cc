#include "commands/draws.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace retrodict::impl {
namespace {

/// The standard normal's quantiles at (i + ½) / count, each by Newton's method from the last.
Vector normal_scores(size_t count) {
  Vector scores(count);
  double z = 0;
  for (size_t i = count / 2; i-- > 0;) {
    for (double step = 1; std::abs(step) > 1e-5; z -= step) {
      const double excess = std::erfc(-z / std::numbers::sqrt2) / 2 - (i + 0.5) / count;
      step = excess * std::exp((z * z + kLogTwoPi) / 2);
    }
    scores[i] = z;
    scores[count - 1 - i] = -z;
  }
  return scores;
}

}  // namespace

Matrix prior_draws(const Target& target, size_t count, Random random) {
  const Vector scores = normal_scores(count);
  Matrix normals(target.dimension(), count);
  if (normals.empty()) return normals;
  for (size_t row = 0; row < normals.rows(); ++row) {
    std::ranges::copy(pick(scores, random.permutation(count)), normals.row(row).begin());
  }
  return target.to_parameters(target.from_normal(normals)).points;
}

Matrix posterior_draws(const CandidateResult& candidate, size_t most) {
  const Matrix& draws = candidate.draws.values;
  const size_t dimension = candidate.parameters.size();
  if (dimension == 0) return {0, most};
  if (draws.cols() == 0) {
    return candidate.optima.empty() ? Matrix() : Matrix::repeat(candidate.optima[0].values, most);
  }
  Matrix chosen(dimension, std::min(most, draws.cols()));
  for (size_t row = 0; row < dimension; ++row) {
    for (size_t i = 0; i < chosen.cols(); ++i) {
      chosen(row, i) = draws(row, i * draws.cols() / chosen.cols());
    }
  }
  return chosen;
}

}  // namespace retrodict::impl
