#include "synthetic/data.h"

#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {

Vector complete_from_prior(const Target& target, const Vector& given, Random& random) {
  constexpr size_t kDeepestHierarchy = 20;
  const auto with_given = [&](Vector values) {
    for (size_t i = 0; i < given.size(); ++i)
      values[i] = std::isnan(given[i]) ? values[i] : given[i];
    return values;
  };
  // The free parameters keep their normal scores, while the given ones' are solved for. Each pass
  // settles one more level of a hierarchy.
  Matrix scores = random.normals(given.size(), 1);
  Vector values = given;
  for (size_t pass = 0; pass < kDeepestHierarchy && !all_finite(given); ++pass) {
    values = with_given(target.to_parameters(target.from_normal(scores)).points.values());
    const Matrix implied = target.to_normal(target.from_parameters(Matrix::repeat(values)).points);
    for (size_t i = 0; i < given.size(); ++i) {
      if (!std::isnan(given[i]) && std::isfinite(implied(i, 0))) scores(i, 0) = implied(i, 0);
    }
  }
  const Matrix point = target.from_parameters(Matrix::repeat(values)).points;
  return all_finite(point.values()) && target.log_prior(point).front() > -kInfinity ? values
                                                                                    : Vector();
}

std::vector<Observed> synthetic_observations(const Candidate& candidate, const Vector& parameters,
                                             size_t count, Random& random) {
  const Target& target = *candidate.target();
  if (target.traits().costly) {  // `simulate` only looks answers up
    target.evaluate(target.from_parameters(Matrix::repeat(parameters)).points);
  }
  std::vector<Observed> observed = candidate.simulate(Matrix::repeat(parameters, count), random);
  if (observed.empty()) {
    throw InputError("the likelihood is only a log_density, which does not say how to draw data");
  }
  for (const Observed& one : observed) {
    for (size_t r = 0; r < one.data.size(); ++r) {
      if (!std::isnan(one.data[r]) && !all_finite(one.replicate.row(r))) return {};
    }
  }
  return observed;
}

}  // namespace retrodict::impl
