#pragma once

// A likelihood as a function of a field, at given values θ of the other parameters.

#include "linalg/field/linear_map.h"
#include "problem/field/row_tape.h"

namespace retrodict::impl {

/// For a simulator with no derivatives: the directions along which it is differenced.
struct Differences {
  Matrix basis;   ///< orthonormal rows
  Vector steps;   ///< along each
  Matrix slopes;  ///< of the outputs along each, from the latest linearisation
};

/// The calls that run the model count it in the budget, and throw Stopped.
class FieldLikelihood {
 public:
  /// Whether a model that has this field can be taken apart so; if not, why. The caller holds the
  /// graph's mutex, for the constructor too.
  static std::string obstacle(const Model& whole, Node field);
  FieldLikelihood(const Model& whole, const Model& others, Node field);

  /// The noise is Gaussian, with residuals that are linear in the field.
  static bool is_linear(const Model& whole, Node field);
  bool is_linear() const { return linear_; }
  /// The noise is Gaussian.
  bool has_residuals() const { return residuals_.has_value(); }
  Matrix residuals(const Vector& theta, const Matrix& fields, const Matrix& outputs) const {
    return std::move((*residuals_)(theta, {&fields, &outputs})[0]);
  }
  /// False for a simulator that gives neither adjoints nor Jacobians.
  bool has_gradient() const;
  /// The relative error of the forward model's outputs.
  double precision() const;
  /// The model runs that one linearisation takes, differences aside.
  size_t linearisation_runs() const;

  /// Each matrix has a row for each field.
  struct Values {
    Vector log_likelihood;  ///< −∞ where the model fails or a derivative is not finite
    Matrix outputs;         ///< of the forward model; a column of zeros where there is none
    Matrix gradient;        ///< where it was asked for; 0 where the model fails
    size_t failed = 0;
    std::string cause;  ///< of one of the failures
  };
  /// With `differences`, gradients come from its slopes, and take no more runs.
  Values evaluate(const Vector& theta, const Matrix& fields, bool gradient,
                  const Differences* differences = nullptr) const;

  struct Local {
    Values values;     ///< with a gradient, unless it is linear
    LinearMap root;    ///< R, where RᵀR is the Fisher information
    Vector residuals;  ///< where it is linear; R is then their Jacobian
  };
  /// With `differences`, it renews their slopes.
  Local linearise(const Vector& theta, const Vector& field, Differences* differences) const;
  /// The R whose entries are the root mean squares of those at these fields, where that takes no
  /// runs of a forward model and differs from R at any one of them.
  std::optional<LinearMap> average_root(const Vector& theta, const Matrix& fields) const;

 private:
  struct Run {
    Matrix inputs, outputs, jacobians;  ///< the first and last have a column for each field
    std::string cause;
  };
  Run run(const Vector& theta, const Matrix& fields, bool jacobians) const;
  Values values_of(const Vector& theta, const Matrix& fields, const Run& ran,
                   Matrix* weights) const;
  /// For each row of weights on the outputs, those on the field. A single field serves them all.
  Matrix pull_back(const Vector& theta, const Matrix& fields, const Run& ran, const Matrix& weights,
                   const Differences* differences) const;
  Matrix adjoints(const Run& ran, const Matrix& weights) const;
  void difference(const Vector& theta, const Vector& field, const Run& ran,
                  Differences& differences) const;
  bool wants_jacobians(const Differences* differences) const;

  Budget& budget_;
  std::shared_ptr<ForwardModel> forward_;
  bool linear_ = false, through_forward_ = false, root_varies_ = false;
  size_t root_rows_ = 0;
  PatternPtr pattern_;  ///< of R, where it is sparse
  std::optional<RowTape> value_, gradient_, residuals_, inputs_, input_pull_back_;
  /// R's values and scales if it is sparse; otherwise a row of it, on the field and on the outputs.
  std::optional<RowTape> root_;
};

}  // namespace retrodict::impl
