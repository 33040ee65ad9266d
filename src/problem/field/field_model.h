#pragma once

// A model with a Gaussian field is taken apart. Its candidate has only the other parameters, θ, and
// their likelihood is the field's evidence given them: exact where the model is linear, and
// otherwise Laplace's. reductions/field corrects that, and draws the field back.

#include "distributions/field_law.h"
#include "linalg/field/field_prior.h"
#include "problem/field/field_likelihood.h"
#include "problem/field/field_quantities.h"

namespace retrodict::impl {

class FieldModel {
 public:
  /// The caller holds the graph's mutex. `others` is `model` without the field.
  FieldModel(std::shared_ptr<Model> model, const Model& others);

  const std::shared_ptr<Model> whole;
  const Parameter& parameter;
  const FieldLikelihood likelihood;
  const FieldQuantities quantities;
  std::shared_ptr<const FieldLayout> layout;  ///< null for a precision with no `points`

  size_t size() const { return parameter.value.size(); }
  bool has_kernel() const { return std::holds_alternative<KernelNode>(law_.matrix.form); }
  struct Prior {
    Vector mean;
    FieldPriorPtr covariance;  ///< null where it is not positive definite
    std::uint64_t digest = 0;  ///< of the covariance
  };
  Prior prior(const Vector& theta) const;
  /// The covariance's own `given`, but where θ moves only means, they all share one.
  ConditionalPtr given(const Prior& prior, const LinearMap& root) const;
  /// All the parameters in the model's own order, a column for each row of `fields`.
  Matrix all_parameters(const Vector& theta, const Matrix& fields) const;

 private:
  const FieldLaw& law_;
  RowTape settings_;
  std::uint64_t layout_digest_ = 0;
  bool has_theta_;
  mutable std::mutex mutex_;
  mutable std::pair<std::uint64_t, ConditionalPtr> latest_;
};

/// A candidate's model, with its field unformed if nothing stands in the way. The caller holds the
/// graph's mutex. Throws InputError.
std::shared_ptr<Model> build_model(const std::shared_ptr<BuildContext>& build, CandidateSpec spec);

/// The parameter that is an unformed field, or null.
const Parameter* field_parameter(const Model& model);

}  // namespace retrodict::impl
