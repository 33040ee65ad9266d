#pragma once

#include "checks/audit.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {

/// One run of a method on the first candidate of a problem, both given as TOML.
struct MethodRun {
  MethodRun(const std::string& problem, const std::string& options = "", std::uint64_t seed = 1,
            size_t most_evaluations = 10'000'000);
  Approximation fit(Approximator method) const { return method(target, context); }
  Inference audit(Approximator method) const { return run_audited(method, target, context); }

  std::shared_ptr<Budget> budget;
  TargetPtr target;
  Context context;
};

/// y = A θ + noise with three parameters and a correlated prior, and its posterior in closed form.
struct LinearOracle {
  LinearOracle();
  /// The largest error of a mean and a covariance, in the posterior's standard deviations.
  double error(const Vector& other_mean, const Matrix& other_covariance) const;
  /// Of a mixture's overall moments.
  double error(const Fit& fit) const;

  std::string problem;
  Matrix prior_precision, precision;
  Vector prior_mean, mean;
  double log_evidence = 0;
};

/// y = (a − b)² + noise. By quadrature, its mass on a > b and its log evidence are as below.
extern const char* const kTwoModeProblem;
inline constexpr double kTwoModeUpperMass = 0.71849;
inline constexpr double kTwoModeLogEvidence = -2.81646;
/// The share of the points whose first coordinate is above their second.
double upper_share(const Matrix& points);

/// A thin parabolic ridge, with its log evidence by quadrature.
extern const char* const kRidgeProblem;
inline constexpr double kRidgeLogEvidence = -6.49543;

Moments parameter_moments(const Approximation& answer);
bool has_warning(const Inference& inference, const std::string& code);

}  // namespace retrodict::impl
