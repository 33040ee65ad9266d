#pragma once

#include "contract/target.h"
#include "optimize/curvature.h"

namespace retrodict::impl {

/// What is known at one point of a landscape.
struct Probe {
  Vector point;
  double log_density = -kInfinity;  ///< the log density
  Vector gradient;                  ///< empty where it is not finite, or was not worth its cost
  std::shared_ptr<const Information> information;

  bool has_slope() const { return !gradient.empty(); }
};

struct ProbeRequest {
  Vector point;
  bool information = false;
  /// Where derivatives cost model runs, they are taken only above this height.
  double worth_above = -kInfinity;
};

/// A target's log density as optimisers see it: each coordinate in units of the prior's spread.
class ScaledObjective {
 public:
  explicit ScaledObjective(TargetPtr target) : target_(std::move(target)) {}

  const TargetTraits& traits() const { return target_->traits(); }
  size_t dimension() const { return target_->dimension(); }
  /// Whether the information exists and is small enough to factorise at every step.
  bool offers_information() const;

  Matrix from_target(Matrix points) const;
  /// Also maps the factor of a covariance.
  Matrix to_target(Matrix points) const;
  Vector to_target(const Vector& point) const { return to_target(Matrix::repeat(point)).values(); }

  Vector log_densities(const Matrix& points);
  /// A column for each point; NaN where there is no density.
  Matrix gradients(const Matrix& points);
  std::vector<Probe> probe(const std::vector<ProbeRequest>& requests);

  /// Model runs so far, counted here because other searches may share the budget.
  size_t spent() const { return spent_; }
  size_t gradient_cost() const { return traits().exact_gradient ? 1 : dimension() + 1; }

 private:
  Evaluation evaluate_gradients(const Matrix& points);
  void add_gradients(std::vector<Probe>& probes, const Indices& which);
  void add_information(std::vector<Probe>& probes, const Indices& which);

  TargetPtr target_;
  size_t spent_ = 0;
};

}  // namespace retrodict::impl
