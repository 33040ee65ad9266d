#pragma once

// Joint normal laws whose matrices are described, and need not be formed.

#include <variant>

#include "distributions/distribution.h"
#include "formula/sparse.h"
#include "linalg/field/field_kernels.h"

namespace retrodict::impl {

/// A sum of stationary kernels over one set of points.
struct KernelNode {
  struct Term {
    Correlation shape;
    Node variance, length;  ///< the length is a scalar, or has an element for each coordinate
  };
  Node points;  ///< a row for each
  size_t dimensions = 1;
  std::vector<Term> terms;
  Node nugget;  ///< a variance of each element's own; may be unset

  size_t size() const { return points.size() / dimensions; }
  Node dense() const;
};

/// A matrix of the formula language.
struct ImplicitMatrix {
  std::variant<SparseNode, KernelNode> form;
};

/// A Gaussian field: a kernel is its covariance, and a sparse matrix its precision.
struct FieldLaw {
  Node mean;
  ImplicitMatrix matrix;

  /// The numbers that set its matrix, apart from points and patterns: of a kernel the nugget, then
  /// each term's variance and lengths; of a precision the factor, then the values.
  Node settings() const;
};

/// It has no density on the tape: see problem/field.
Distribution field_distribution(const FieldLaw& law);

/// The inverse of a positive definite matrix.
Node dense_inverse(Node matrix, size_t size);

}  // namespace retrodict::impl
