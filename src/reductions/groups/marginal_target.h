#pragma once

#include <mutex>

#include "contract/target.h"
#include "reductions/groups/marginal.h"

namespace retrodict::impl::groups {

/// What is known of the effects at one point of the shared parameters.
struct Anchor {
  Vector point;
  ConditionalPtr conditional;
};

/// The posterior of the shared parameters. Each integral starts from the nearest anchor.
class MarginalTarget final : public Target {
 public:
  /// With no rule it gives the approximation, and each point that it has seen becomes an anchor;
  /// its calls must then come one at a time. A gradient is the approximation's, unless the rule is
  /// smooth.
  struct Setup {
    TargetPtr prior;      ///< over the shared parameters, with no likelihood
    TargetTraits traits;  ///< what the whole model adds to those of the prior
    std::shared_ptr<const Marginal> marginal;
    std::vector<Anchor> anchors;
    std::optional<RuleChoice> rule;
    Vector start;  ///< as parameters, in place of the user's; may be empty
    Random random{0};
    bool one_stream = false;  ///< for all the points; otherwise each has its own
  };
  explicit MarginalTarget(Setup setup, TargetPtr chart = nullptr);

  const Setup& setup() const { return setup_; }
  /// At values of the parameters. Null before there is any anchor.
  ConditionalPtr nearest(const Vector& shared) const;
  /// The integral that `evaluate` takes at these values, with draws of the effects.
  Integral integrate(const Vector& shared, size_t draws) const;

  const TargetTraits& traits() const override { return traits_; }
  using Target::evaluate;
  Evaluation evaluate(const Matrix& points, Extra extra) const override;
  std::vector<Linearisation> linearise(const Matrix& points) const override;
  Vector log_prior(const Matrix& points) const override { return chart_->log_prior(points); }
  Vector log_base_prior(const Matrix& points) const override {
    return chart_->log_base_prior(points);
  }
  Matrix from_normal(const Matrix& normals) const override { return chart_->from_normal(normals); }
  Matrix to_normal(const Matrix& points) const override { return chart_->to_normal(points); }
  Mapped to_parameters(const Matrix& points) const override {
    return chart_->to_parameters(points);
  }
  Mapped from_parameters(const Matrix& parameters) const override {
    return chart_->from_parameters(parameters);
  }
  TargetPtr variant(Variant variant) const override;
  TargetPtr partially_noncentred(const Vector& /*point*/) const override { return nullptr; }

 private:
  /// Adds the likelihood's gradient to `slope`, unless that is empty.
  Approximation approximate(const Vector& point, const Vector& shared, Vector& slope) const;
  void add_central_differences(const Vector& point, Vector& slope) const;
  Vector steps(const Vector& point, double share) const;

  Setup setup_;
  TargetPtr chart_;  ///< the prior, or a variant of it
  TargetTraits traits_;
  mutable std::vector<Anchor> anchors_;
};

}  // namespace retrodict::impl::groups
