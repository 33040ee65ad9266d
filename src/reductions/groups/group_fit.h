#pragma once

// A Gaussian for each group, by natural-gradient variational inference: Newton steps on a gradient
// and a Hessian that are averaged over the fit (Opper and Archambeau 2009). The averages come from
// values alone, on the symmetric rule of degree 5 (McNamee and Stenger 1967), so kinks and a
// solver's noise do no harm. For a Gaussian group one step is exact.

#include <functional>

#include "core/matrix.h"

namespace retrodict::impl::groups {

struct GroupFits {
  GroupFits(size_t count, size_t size)
      : width(size), means(count * size), roots(count * size * size), log_masses(count) {}

  size_t count() const { return log_masses.size(); }
  const double* mean(size_t group) const { return &means[group * width]; }
  const double* root(size_t group) const { return &roots[group * width * width]; }
  double log_determinant(size_t group) const;
  /// Of a point from the mean, in sds. Its coordinates are `stride` apart.
  double squared_distance(size_t group, const double* point, size_t stride = 1) const;
  /// Whether the nodes about a fit serve the same group's fit in `other` too.
  bool covers(size_t group, const GroupFits& other) const;
  void copy_group(size_t group, const GroupFits& from);
  /// mean + root × offset, for every group and each column of `offsets`.
  Matrix points_at(const Matrix& offsets) const;

  size_t width;
  Vector means;
  Vector roots;       ///< upper triangular, by rows: the covariance is root × rootᵀ
  Vector log_masses;  ///< the evidence lower bound; −∞ where no point with a density was found
  double common = 0;  ///< the log density that belongs to no group
};

/// Gives a row for each group and one more. A group's coordinates are NaN where it is done.
using GroupDensity = std::function<Matrix(const Matrix& points)>;

struct FitGoal {
  double move = 1;  ///< in sds: a group is done after a smaller step than this
  size_t most_steps = 40;
  bool gaussian = false;
  const GroupFits* known = nullptr;  ///< a group that comes to its fit here is dropped
};

void fit_groups(const GroupDensity& density, const FitGoal& goal, GroupFits& fits);

/// The points of one step.
constexpr size_t stencil_size(size_t width) { return 2 * width * width + 1; }

/// The rule of degree 3 among them: the centre, and two points on each axis.
struct AxisRule {
  explicit AxisRule(size_t width);
  Matrix offsets;
  Vector weights;
};

}  // namespace retrodict::impl::groups
