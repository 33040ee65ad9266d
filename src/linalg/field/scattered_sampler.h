#pragma once

// Draws at points that lie on no grid. For a few thousand, C is factorised. For more, Vecchia's
// approximation gives a sparse G with G C Gᵀ near I, and a few Lanczos steps then make
// G⁻¹ (G C Gᵀ)^½ z exact (Chow and Saad 2014).

#include <functional>
#include <optional>

#include "core/random.h"
#include "linalg/field/kernel.h"
#include "linalg/field/memo.h"

namespace retrodict::impl {

class ScatteredSampler {
 public:
  /// Both must outlive it.
  ScatteredSampler(const FieldLayout& layout, const Kernel& kernel);

  /// C x, for each row x.
  using Product = std::function<Matrix(const Matrix&)>;
  /// A row for each.
  Matrix draw(size_t count, Random random, const Product& product) const;
  /// A rough cost of one draw, given that of one product.
  static double nanoseconds(size_t size, double product);

 private:
  /// One row of G: an element's regression on its neighbours, over what that leaves of its sd.
  struct Row {
    Indices elements;  ///< its own last
    Vector weights;
  };
  Matrix factor_of(const Indices& elements) const;
  Row row_for(const Indices& order, size_t rank, const Matrix& ordered) const;
  Matrix whitened_product(const Matrix& fields, const Product& product) const;
  std::optional<Matrix> whitened_roots(const Matrix& normals, const Product& product) const;

  const FieldLayout& layout_;
  const Kernel& kernel_;
  std::vector<Row> rows_;  ///< each after those of its neighbours; none where C is factorised
  Lazy<Matrix> lower_;
};

}  // namespace retrodict::impl
