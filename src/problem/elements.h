#pragma once

// Methods see the free elements of the random parameters, one for each coordinate. Users see all
// the elements, among them those that a constraint determines, such as the last of a simplex.

#include "problem/problem.h"

namespace retrodict::impl {

struct Parameter;

/// How closely numbers that a user writes must meet a constraint.
inline constexpr double kWrittenPrecision = 1e-6;

/// All the elements of the random parameters, at a batch of the free ones.
NamedRows all_elements(const Model& model, const Matrix& parameters);

/// Nothing where the other elements are not those that the free ones determine.
std::optional<Vector> free_elements(const Parameter& parameter, const Vector& elements);

/// Widens a result's parameters, covariance and optima from the free elements to them all.
void add_determined_elements(const Model& model, CandidateResult& result);

}  // namespace retrodict::impl
