#pragma once

// Randomised rules about the groups' Gaussian fits. Each node has a known density with polynomial
// tails, so the estimate is unbiased, and each group has its own randomisation, so that the groups'
// errors add up only as the root of their number.
//
// For one effect it is a shifted trapezoid rule through a Student t quantile, whose error falls
// faster than any power. For several it is spherical-radial (Genz and Monahan 1998): mirrored pairs
// along randomly turned axes, at stratified radii.

#include "core/random.h"
#include "reductions/groups/group_fit.h"

namespace retrodict::impl::groups {

class RandomRule {
 public:
  RandomRule(size_t width, size_t level);
  static size_t size(size_t width, size_t level);

  struct Nodes {
    Matrix points;   ///< as GroupModel takes them
    Matrix volumes;  ///< a row for each group: the integral is Σ volume × density
  };
  /// With several fits to each group, each has its own nodes, and they share out the volume by the
  /// balance heuristic (Veach and Guibas 1995).
  Nodes draw(const std::vector<GroupFits>& layers, Random& random) const;

 private:
  /// Fills one layer's columns of `nodes`, with volumes in units of each fit's own.
  void draw_line(const GroupFits& fits, size_t first, Random& random, Nodes& nodes) const;
  void draw_sphere(const GroupFits& fits, size_t first, Random& random, Nodes& nodes) const;
  /// Of a node, at that squared distance from a standard fit.
  double density(double squares) const;

  size_t width_, size_;
  double radius_, ball_;  ///< the median radius, and the volume within it
  Matrix directions_;     ///< one for each pair: whole orthonormal frames, side by side
};

}  // namespace retrodict::impl::groups
