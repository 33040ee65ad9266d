#pragma once

// Linear algebra as plain functions. Eigen stays behind them, since it is slow to compile.

#include <optional>

#include "core/matrix.h"

namespace retrodict::impl {

Vector operator+(Vector a, const Vector& b);
Vector operator-(Vector a, const Vector& b);
Vector operator*(double factor, Vector a);
Matrix operator+(Matrix a, const Matrix& b);
Matrix operator-(Matrix a, const Matrix& b);
Matrix operator*(double factor, Matrix a);
Matrix operator*(const Matrix& a, const Matrix& b);
Vector operator*(const Matrix& a, const Vector& x);

double dot(std::span<const double> a, std::span<const double> b);
double norm(std::span<const double> a);
double sum(std::span<const double> a);
bool all_finite(std::span<const double> a);
Matrix transpose(const Matrix& a);
/// aᵀ a
Matrix gram(const Matrix& a);
Matrix outer(const Vector& a, const Vector& b);
Vector diagonal(const Matrix& a);
/// Adds `shift` to each column.
Matrix shifted(Matrix points, const Vector& shift);

/// The lower factor L of a = L Lᵀ, or nothing where `a` is not positive definite.
std::optional<Matrix> cholesky(const Matrix& a);
/// Σ log Lᵢᵢ: half the log determinant of L Lᵀ.
double log_diagonal(const Matrix& lower);
/// L⁻¹ b, L⁻ᵀ b and (L Lᵀ)⁻¹ b.
Matrix solve_lower(const Matrix& lower, Matrix b);
Vector solve_lower(const Matrix& lower, const Vector& b);
/// The diagonal of (L Lᵀ)⁻¹.
Vector inverse_diagonal(const Matrix& lower);
Matrix solve_lower_transposed(const Matrix& lower, Matrix b);
Vector solve_lower_transposed(const Matrix& lower, const Vector& b);
Matrix solve_cholesky(const Matrix& lower, Matrix b);
Vector solve_cholesky(const Matrix& lower, const Vector& b);

/// The upper-triangular R of a = Q R, with min(rows, cols) rows, by Householder reflections.
Matrix qr_factor(const Matrix& a);
/// The lower-triangular L with L Lᵀ = root rootᵀ, found without forming that product.
Matrix lower_factor(const Matrix& root);

/// a = vectors · diag(values) · vectorsᵀ, with the values rising.
struct Spectrum {
  Vector values;
  Matrix vectors;
  /// The matrix with the same vectors and each value v replaced by function(v).
  template <class Function>
  Matrix map(Function function) const {
    Matrix scaled = transpose(vectors);
    for (size_t i = 0; i < values.size(); ++i) {
      const double factor = function(values[i]);
      for (double& entry : scaled.row(i)) entry *= factor;
    }
    return vectors * scaled;
  }
};
Spectrum symmetric_spectrum(const Matrix& a);

/// The thin decomposition a = left · diag(values) · rightᵀ, with the values falling.
struct SingularValues {
  Matrix left;
  Vector values;
  Matrix right;
};
SingularValues singular_values(const Matrix& a);

}  // namespace retrodict::impl
