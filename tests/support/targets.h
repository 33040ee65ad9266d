#pragma once

// Checks that hold for any target, whatever its problem.

#include "support/problems.h"

namespace retrodict::impl {

/// The first candidate's target, with the parameters themselves as coordinates.
TargetPtr plain_target_from(const std::string& toml);
/// The first candidate's log-likelihood at one point.
double log_likelihood_of(const std::string& toml, const Vector& parameters = {});

/// `count` points around `centre`, each coordinate within a share `spread` of its own.
Matrix points_near(const Vector& centre, double spread, size_t count);
/// By central differences, with a row for each output. `function` maps a batch to a batch.
Matrix jacobian_by_differences(const std::function<Matrix(const Matrix&)>& function,
                               const Vector& point);
/// Each element within `tolerance` × (1 + its expected size).
void expect_close(const Vector& got, const Vector& expected, double tolerance);
void expect_exact_gradient(const Target& target, const Matrix& points);

}  // namespace retrodict::impl
