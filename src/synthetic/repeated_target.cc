#include "synthetic/repeated_target.h"

#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

class RepeatedTarget : public Target {
 public:
  RepeatedTarget(std::vector<Experiment> experiments, double power, std::optional<Variant> variant)
      : experiments_(std::move(experiments)),
        power_(power),
        first_(variant ? experiments_.front().target->variant(*variant)
                       : experiments_.front().target),
        traits_(first_->traits()) {
    const bool own = variant && variant->own_parameters;
    for (size_t i = power == 1 ? 1 : 0; i < experiments_.size(); ++i) {
      others_.emplace_back(own ? experiments_[i].own_likelihood : experiments_[i].likelihood,
                           i == 0 ? power - 1 : power);
    }
    traits_.gaussian_noise = traits_.fixed_noise = false;
    traits_.residual_count = 0;
    traits_.information_rows *= others_.size() + 1;
    traits_.nanoseconds *= others_.size() + 1;
  }

  const TargetTraits& traits() const override { return traits_; }

  Evaluation evaluate(const Matrix& points, Extra extra) const override {
    Evaluation total = first_->evaluate(points, extra);
    if (experiments_.size() == 1 && extra == Extra::none) {
      total.log_likelihood = power_ * total.log_likelihood;
      return total;
    }
    for (const auto& [other, weight] : others_) {
      const Evaluation part = other->evaluate(points, extra);
      total.log_likelihood = total.log_likelihood + weight * part.log_likelihood;
      total.gradient = total.gradient + weight * part.gradient;
    }
    return total;
  }

  std::vector<Linearisation> linearise(const Matrix& points) const override {
    std::vector<Linearisation> totals = first_->linearise(points);
    for (const auto& [other, weight] : others_) {
      const std::vector<Linearisation> parts = other->linearise(points);
      for (size_t j = 0; j < totals.size(); ++j) {
        totals[j].residuals.clear();
        totals[j].log_likelihood += weight * parts[j].log_likelihood;
        if (totals[j].log_likelihood == -kInfinity) continue;
        totals[j].gradient = totals[j].gradient + weight * parts[j].gradient;
        totals[j].root.append_rows(std::sqrt(weight) * parts[j].root);
      }
    }
    return totals;
  }

  Vector log_prior(const Matrix& points) const override { return first_->log_prior(points); }
  Vector log_base_prior(const Matrix& points) const override {
    return first_->log_base_prior(points);
  }
  Matrix from_normal(const Matrix& normals) const override { return first_->from_normal(normals); }
  Matrix to_normal(const Matrix& points) const override { return first_->to_normal(points); }
  Mapped to_parameters(const Matrix& points) const override {
    return first_->to_parameters(points);
  }
  Mapped from_parameters(const Matrix& parameters) const override {
    return first_->from_parameters(parameters);
  }
  TargetPtr variant(Variant variant) const override {
    return std::make_shared<RepeatedTarget>(experiments_, power_, variant);
  }
  TargetPtr partially_noncentred(const Vector& /*point*/) const override { return nullptr; }

 private:
  std::vector<Experiment> experiments_;
  double power_;
  TargetPtr first_;                                   ///< with the prior
  std::vector<std::pair<TargetPtr, double>> others_;  ///< the rest of the likelihood, with weights
  TargetTraits traits_;
};

}  // namespace

TargetPtr repeated_target(std::vector<Experiment> experiments, double power) {
  if (experiments.size() == 1 && power == 1) return experiments.front().target;
  return std::make_shared<RepeatedTarget>(std::move(experiments), power, std::nullopt);
}

}  // namespace retrodict::impl
