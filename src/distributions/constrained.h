#pragma once

// Laws of vectors and matrices whose elements constrain each other.

#include "distributions/constraint.h"
#include "distributions/rows.h"

namespace retrodict::impl {

/// For observations: each row sums to 1.
Distribution dirichlet(const RowVectors& concentrations);
/// The same for a parameter, whose free elements are all but the last of each row.
Distribution dirichlet_prior(const RowVectors& concentrations);

/// A correlation matrix with a density in proportion to its determinant to the power eta − 1. Its
/// free elements are those above the diagonal.
Distribution lkj(Node eta, size_t size);

/// Rows that each hold `width` sorted draws from a scalar distribution.
Distribution ordered(const Distribution& base, size_t rows, size_t width);

}  // namespace retrodict::impl
