#pragma once

#include "linalg/field/field_prior.h"
#include "linalg/field/iterative/vecchia.h"

namespace retrodict::impl {

/// The most data that are solved for by iterations. The preconditioner then fills 920 MB.
inline constexpr size_t kMostIteratedData = 300'000;

/// For data too many to factorise S. Its log determinant and its variances are estimates.
ConditionalPtr iterative_conditional(FieldPriorPtr prior, const LinearMap& root,
                                     VecchiaFactor preconditioner);

}  // namespace retrodict::impl
