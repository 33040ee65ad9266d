#pragma once

// Dense algebra for large matrices, on all threads. Each tile is one call of BLAS, and the tiles
// follow from the sizes alone, so the results are the same at any thread count.

#include "linalg/blas/blas.h"

namespace retrodict::impl {

/// A rough cost of one floating-point operation in these functions.
inline constexpr double kBlockedFlopNanoseconds = 0.03;

Matrix blocked_product(MatrixView a, MatrixView b);
/// a L, or a Lᵀ, where L is 0 above its diagonal.
Matrix triangular_product(const Matrix& a, const Matrix& lower, bool transposed);

/// Replaces a symmetric matrix, of which the lower triangle is read, by its lower Cholesky factor.
/// False where it is not positive definite.
bool blocked_cholesky(Matrix& a);

/// L⁻¹ b, or L⁻ᵀ b.
Matrix blocked_solve(const Matrix& lower, Matrix b, bool transposed = false);
/// (L Lᵀ)⁻¹ b for each *row* b.
Matrix solve_rows(const Matrix& lower, const Matrix& rows);

/// a −= bᵀ b, on and above the diagonal. What is left below it has no meaning.
void subtract_upper_gram(Matrix& a, const Matrix& b);

/// A basis for the rows' span, from the spectrum of their Gram matrix. It drops what rounding
/// hides.
Matrix orthonormal_rows(const Matrix& rows);

}  // namespace retrodict::impl
