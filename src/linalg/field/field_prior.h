#pragma once

// A Gaussian field x with mean 0 and a covariance C that is never formed, and the same field given
// data z = R x + standard normal noise.

#include "core/budget.h"
#include "core/random.h"
#include "linalg/field/linear_map.h"

namespace retrodict::impl {

/// Its precision is H = C⁻¹ + RᵀR, and the data's covariance is S = I + R C Rᵀ.
class Conditional {
 public:
  explicit Conditional(LinearMap map) : root(std::move(map)) {}
  virtual ~Conditional() = default;

  const LinearMap root;  ///< R

  /// Of S. If it is an estimate, it is a smooth function of the prior and the noise.
  virtual double log_determinant() const = 0;
  /// Where that is an estimate: what a closer one adds to the data's log density, and the standard
  /// error that is left. It stops short of the tolerance where that is too dear.
  struct Refinement {
    double change = 0, error = 0;
  };
  virtual Refinement refine(double /*tolerance*/, const Budget& /*budget*/,
                            const Random& /*random*/) const {
    return {};
  }
  /// S⁻¹ z
  virtual Vector weights(const Vector& data) const = 0;
  /// zᵀ S⁻¹ z
  virtual double misfit(const Vector& data) const = 0;
  /// The rounding error to expect in the log density of these data.
  virtual double rounding(const Vector& data) const = 0;
  /// C Rᵀ S⁻¹ z
  virtual Vector mean(const Vector& data) const = 0;
  /// H⁻¹ g, for each row g.
  virtual Matrix multiply(const Matrix& fields) const = 0;
  /// About the mean, a row for each.
  virtual Matrix draw(size_t count, const Random& random) const = 0;
  /// Throws Stopped.
  virtual Vector variances(const Budget& budget) const = 0;
  /// The draws that those are estimated from; 0 if they are exact.
  virtual size_t variance_draws() const { return 0; }

  struct Marginal {
    Vector mean;
    Matrix covariance;
  };
  /// Of B x.
  virtual Marginal marginal(const LinearMap& b, const Vector& data) const = 0;

  /// Rough costs, which follow from sizes alone.
  struct Costs {
    double making, draw, variances;
  };
  virtual Costs nanoseconds() const = 0;
};
using ConditionalPtr = std::shared_ptr<const Conditional>;

/// Safe to use from several threads.
class FieldPrior : public std::enable_shared_from_this<FieldPrior> {
 public:
  virtual ~FieldPrior() = default;

  virtual size_t size() const = 0;
  /// C x, for each row x.
  virtual Matrix multiply(const Matrix& fields) const = 0;
  Vector multiply(const Vector& field) const { return multiply(Matrix(1, size(), field)).values(); }
  /// A row for each.
  virtual Matrix draw(size_t count, const Random& random) const = 0;
  virtual Vector variances() const = 0;
  /// Null where S is not positive definite to working precision. By default it factorises S.
  virtual ConditionalPtr given(const LinearMap& root) const;

  /// A C Bᵀ; by default, through a product for each row of A.
  virtual Matrix covariance(const LinearMap& a, const LinearMap& b) const;
  /// The lower triangle of A C Aᵀ. What lies above it has no meaning.
  virtual Matrix lower_covariance(const LinearMap& a) const { return covariance(a, a); }
  /// The diagonal of C Rᵀ (L Lᵀ)⁻¹ R C; by default, through a product for each row of R. Throws
  /// Stopped.
  virtual Vector explained_variances(const LinearMap& root, const Matrix& lower,
                                     const Budget& budget) const;

  /// Rough costs: of one product, of one draw, and of the last two functions for this root.
  struct Costs {
    double product, draw, covariance, explained;
  };
  virtual Costs nanoseconds(const LinearMap& root) const = 0;
};
using FieldPriorPtr = std::shared_ptr<const FieldPrior>;

/// The most rows of a root for which S is factorised. It then fills 800 MB.
inline constexpr size_t kMostDenseData = 10'000;

/// How many fields of this size to hold at once: an even number, within 32 MB if it can be.
size_t fields_at_once(size_t size);

}  // namespace retrodict::impl
