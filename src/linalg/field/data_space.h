#pragma once

#include "linalg/field/field_prior.h"

namespace retrodict::impl {

/// A conditional that works through solves with S, which has a row for each datum.
class DataSpace : public Conditional {
 public:
  DataSpace(FieldPriorPtr prior, const LinearMap& map);

  Vector weights(const Vector& data) const override;
  Vector mean(const Vector& data) const override;
  Matrix multiply(const Matrix& fields) const override;
  Matrix draw(size_t count, const Random& random) const override;

 protected:
  /// S⁻¹ z, for each row z.
  virtual Matrix solve(Matrix data) const = 0;

  FieldPriorPtr prior_;
  Matrix cross_;  ///< R C, where R is dense and so is as large

 private:
  Matrix means(Matrix data) const;
};

/// Through the Cholesky factor of S. Null where that is not positive definite.
ConditionalPtr factorised_conditional(FieldPriorPtr prior, const LinearMap& root);

}  // namespace retrodict::impl
