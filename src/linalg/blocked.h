#pragma once

// Dense algebra for matrices that outgrow the cache: in tiles, on all threads. The tiles are fixed,
// so the results are the same at any thread count.

#include "core/matrix.h"

namespace retrodict::impl {

Matrix blocked_product(const Matrix& a, const Matrix& b);

/// Replaces a symmetric matrix, of which the lower triangle is read, by its lower Cholesky factor.
/// False where it is not positive definite.
bool blocked_cholesky(Matrix& a);

/// (L Lᵀ)⁻¹ b for each *row* b.
Matrix solve_rows(const Matrix& lower, Matrix rows);

/// The columns that a triangular solve takes at once, so that they stay in the cache.
inline constexpr size_t kSolveStrip = 32;

/// L⁻¹ b
Matrix blocked_solve_lower(const Matrix& lower, Matrix b);
/// a −= bᵀ b, on and above the diagonal. What is left below it has no meaning.
void subtract_upper_gram(Matrix& a, const Matrix& b);

}  // namespace retrodict::impl
