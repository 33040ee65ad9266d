#pragma once

// Residuals on the 2d + 1 points m, m ± a·Lᵢ around each component of a mixture, and the Kalman
// update that uses them.

#include "methods/kalman/least_squares.h"

namespace retrodict::impl {

/// F(m + t·Lᵢ) ≈ centre + t·slopeᵢ + t²·bendᵢ, where F is the data's rows and then the prior's.
struct Expansion {
  double potential = kInfinity;
  Vector centre;
  Matrix slope, bend;
};

class Stencil {
 public:
  /// `reach` is a. The posterior's covariance is thought to be `variance_share` times L Lᵀ.
  Stencil(const LeastSquares& problem, double reach, double variance_share, Random random)
      : problem_(problem), reach_(reach), variance_share_(variance_share), random_(random) {}

  /// Probes every component in one batch. A failed point is replaced by its opposite's mirror
  /// image. Where that is not enough, or the last step made things far worse, the component gets
  /// no probe and is drawn back or narrowed for another try.
  std::vector<std::optional<Expansion>> probe(std::vector<Component>& components);

  /// Whether any component has had a probe yet.
  bool has_foothold() const;

 private:
  struct Anchor {
    Vector mean;  ///< where the component last had a sound centre; empty if it never had
    double potential = kInfinity;
    size_t retreats = 0;
  };
  bool accept_centre(Component& component, Anchor& anchor, double potential);
  std::optional<Expansion> differences(const Evaluation& found, const Matrix& points) const;

  const LeastSquares& problem_;
  double reach_, variance_share_;
  Random random_;
  std::vector<Anchor> anchors_;
};

/// With S = I + h·YᵀY: the mean moves by −h·Z S⁻¹ Yᵀ F and the covariance becomes Z S⁻¹ Zᵀ.
/// Z is `component.factor`, followed by zero columns where Y is wider.
void assimilate(Component& component, const Matrix& y, const Vector& f, double h);

}  // namespace retrodict::impl
