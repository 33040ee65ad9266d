#pragma once

#include "contract/target.h"
#include "core/budget.h"
#include "linalg/covariance.h"

namespace retrodict::impl {

/// A costly model's outputs near one point, as linear in a target's coordinates. The likelihood and
/// the prior stay exact, so the parameters that do not reach the model cost no runs.
class LocalModel {
 public:
  /// With no slopes: it holds for the other parameters alone.
  LocalModel(TargetPtr target, Vector point, Vector outputs);
  /// Column j + 1 of `outputs` is at a step along coordinate j, and not finite if that run failed.
  /// A step of 0 marks a coordinate that does not reach the model.
  LocalModel(TargetPtr target, Vector point, const Matrix& outputs, const Vector& steps);

  struct Peak {
    Vector point;
    double log_density = -kInfinity;
    Covariance covariance;  ///< where the density is finite
    double distance = 0;    ///< from the model's point, in the prior's scales
  };
  /// The posterior's highest point within a trust region, by Fisher scoring. Throws Stopped.
  Peak peak(double radius, const Budget& budget, const Indices& held = {}) const;
  /// Moves the other parameters to their best values, and gives the log density there.
  double profile(const Budget& budget);
  /// How far the outputs would move on the way to a point, and how far apart two sets of them are,
  /// in the same units.
  double foreseen_change(const Vector& point) const;
  double change(const Vector& from, const Vector& to) const;
  const Vector& outputs() const { return outputs_; }
  const Vector& point() const { return point_; }

 private:
  Vector outputs_at(const Vector& point) const;
  double log_density(const Vector& point) const;
  Linearisation linearise(const Vector& point) const;
  /// Positive definite, in the prior's scales.
  Matrix precision(const Vector& point, const Linearisation& local) const;
  double length(const Vector& offset) const;
  Vector trusted_offset(Matrix precision, Vector pull, double radius, const Indices& held) const;

  TargetPtr target_;
  Vector point_, outputs_;
  Matrix slopes_;           ///< of the outputs, or of their logarithms
  std::vector<bool> logs_;  ///< positive outputs that the likelihood needs to stay so
  Indices moving_;
};

}  // namespace retrodict::impl
