#include "problem/draws.h"

#include <algorithm>

#include "distributions/strata.h"

namespace retrodict::impl {
Matrix prior_draws(const Target& target, size_t count, Random random) {
  const Vector scores = normal_strata(Vector(count, 0.5));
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
    if (candidate.optima.empty()) return {};
    return free_rows(candidate, Matrix::repeat(candidate.optima[0].values, most));
  }
  Matrix chosen(dimension, std::min(most, draws.cols()));
  for (size_t row = 0; row < dimension; ++row) {
    for (size_t i = 0; i < chosen.cols(); ++i) {
      chosen(row, i) = draws(row, i * draws.cols() / chosen.cols());
    }
  }
  return free_rows(candidate, chosen);
}

Matrix repeated_draws(const CandidateResult& candidate, size_t most, size_t distinct) {
  Matrix draws = posterior_draws(candidate, most);
  if (draws.cols() <= distinct) return draws;
  const size_t copies = (draws.cols() + distinct - 1) / distinct;
  Indices chosen(draws.cols());
  for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = i - i % copies;
  return draws.columns(chosen);
}

void require_whole(size_t done, const Matrix& parameters, const Budget& limit) {
  if (done == parameters.cols()) return;
  limit.require(0);
  throw Stopped(Stopped::Reason::interrupt);
}

}  // namespace retrodict::impl
