#include "support/targets.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {

TargetPtr plain_target_from(const std::string& toml) {
  return target_from(toml)->variant({.own_parameters = true});
}

double log_likelihood_of(const std::string& toml, const Vector& parameters) {
  return plain_target_from(toml)->evaluate(Matrix::repeat(parameters)).log_likelihood[0];
}

Matrix points_near(const Vector& centre, double spread, size_t count) {
  Random random(1);
  Matrix points = Matrix::repeat(centre, count);
  for (double& value : points.values()) value *= 1 + spread * (2 * random.uniform() - 1);
  return points;
}

Matrix jacobian_by_differences(const std::function<Matrix(const Matrix&)>& function,
                               const Vector& point) {
  constexpr double kStep = 1e-5;
  const Matrix steps = kStep * Matrix::identity(point.size());
  return (0.5 / kStep) * (function(shifted(steps, point)) - function(shifted(-1.0 * steps, point)));
}

void expect_close(const Vector& got, const Vector& expected, double tolerance) {
  ASSERT_EQ(got.size(), expected.size());
  for (size_t i = 0; i < got.size(); ++i) {
    ASSERT_NEAR(got[i], expected[i], tolerance * (1 + std::abs(expected[i]))) << "element " << i;
  }
}

void expect_exact_gradient(const Target& target, const Matrix& points) {
  const auto log_posterior = [&](const Matrix& at) {
    const Evaluation values = target.evaluate(at);
    return Matrix(1, at.cols(), values.log_likelihood + values.log_prior);
  };
  const Matrix gradient = target.evaluate(points, Target::Extra::gradient).gradient;
  for (size_t p = 0; p < points.cols(); ++p) {
    expect_close(gradient.column(p),
                 jacobian_by_differences(log_posterior, points.column(p)).values(), 1e-5);
  }
}

}  // namespace retrodict::impl
