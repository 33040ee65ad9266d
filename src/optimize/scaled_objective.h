#pragma once

#include "contract/target.h"
#include "optimize/curvature.h"

namespace retrodict::impl {

/// What is known at one point of an objective.
struct Probe {
  Vector point;
  double log_density = -kInfinity;
  Vector gradient;  ///< empty where it is not finite, or was not worth its cost
  std::shared_ptr<const Information> information;

  bool has_slope() const { return !gradient.empty(); }
};

struct ProbeRequest {
  Vector point;
  bool information = false;
  /// Where derivatives cost model runs, they are taken only above this log density.
  double worth_above = -kInfinity;
};

/// A target's log density as optimisers see it: each coordinate in units of a scale, by default the
/// prior's spread.
class ScaledObjective {
 public:
  explicit ScaledObjective(const TargetPtr& target)
      : ScaledObjective(target, target->traits().scale) {}
  ScaledObjective(TargetPtr target, Vector scale)
      : target_(std::move(target)), scale_(std::move(scale)) {}

  const TargetPtr& target() const { return target_; }
  const Vector& scale() const { return scale_; }
  const TargetTraits& traits() const { return target_->traits(); }
  size_t dimension() const { return target_->dimension(); }
  /// Whether the information exists and is small enough to factorise at every step.
  bool offers_information() const;

  Matrix from_target(Matrix points) const;
  Matrix to_target(Matrix points) const;
  Vector to_target(const Vector& point) const { return to_target(Matrix::repeat(point)).values(); }

  Matrix from_normal(const Matrix& normals) const {
    return from_target(target_->from_normal(normals));
  }
  Vector to_normal(const Vector& point) const {
    return target_->to_normal(to_target(Matrix::repeat(point))).values();
  }

  Evaluation evaluate(const Matrix& points, Target::Extra extra = Target::Extra::none);
  Vector log_densities(const Matrix& points);
  /// A column for each point; NaN where there is no density.
  Matrix gradients(const Matrix& points);
  std::vector<Probe> probe(const std::vector<ProbeRequest>& requests);

  /// Model runs so far, counted here because other searches may share the budget.
  size_t spent() const { return spent_; }
  void count(size_t runs) { spent_ += runs; }
  size_t gradient_cost() const { return traits().exact_gradient ? 1 : dimension() + 1; }

 private:
  void add_gradients(std::vector<Probe>& probes, const Indices& which);
  void add_information(std::vector<Probe>& probes, const Indices& which);

  TargetPtr target_;
  Vector scale_;
  size_t spent_ = 0;
};

}  // namespace retrodict::impl
