#pragma once

// The groups are independent, so one run of the whole model tries a point for each of them.

#include "reductions/groups/effects.h"
#include "reductions/groups/run_meter.h"

namespace retrodict::impl::groups {

/// Gives the outputs of an ODE that are used, with NaN in the solves that fail.
using Solver = std::function<Matrix(const Matrix& inputs)>;

/// A batch of coordinates has `width` rows for each group, and a column for each point. A group
/// with fewer effects is filled up with standard normal ones that nothing depends on.
class GroupModel {
 public:
  /// The caller holds the graph's mutex. `log_joint` is the graph's, or equal to it. With a stride
  /// it has only every so many groups, and cannot lift.
  GroupModel(const EffectGraph& graph, Node log_joint, RunMeter& meter, size_t stride = 1);

  size_t count() const { return count_; }
  size_t width() const { return width_; }
  /// The groups that each of its own stands for.
  double weight() const { return weight_; }
  /// Of each effect.
  const Indices& groups() const { return groups_; }
  /// Of one point, without an ODE's solves.
  double nanoseconds() const;

  /// A row for each group's log density, then one for what belongs to none. Throws Stopped.
  Matrix log_densities(const Matrix& shared, const Matrix& points, const Solver& solver) const;
  /// The effects' values, and the log-likelihood.
  std::vector<Matrix> lift(const Matrix& shared, const Matrix& points, const Solver& solver) const;
  Matrix from_normal(const Matrix& shared, const Matrix& scores) const;

  /// Null for formulas.
  const std::shared_ptr<ForwardModel>& forward() const { return forward_; }
  Matrix forward_inputs(const Matrix& shared, const Matrix& points) const;
  /// The outputs that the likelihood reads, in order.
  const Indices& used_outputs() const { return used_outputs_; }
  /// The true model; and the same, solved only well enough to find modes by.
  Solver solver() const { return solver_of(forward_); }
  Solver rough_solver() const { return solver_of(coarse_); }

 private:
  Solver solver_of(const std::shared_ptr<ForwardModel>& model) const;
  std::vector<Matrix> run(const Tape& tape, const Matrix& shared, const Matrix& points,
                          const Solver& solver) const;

  RunMeter& meter_;
  std::shared_ptr<ForwardModel> forward_, coarse_;
  Indices groups_, used_outputs_;
  size_t count_ = 0, width_ = 0;
  double weight_ = 1;
  std::optional<Tape> densities_, lift_, from_normal_, inputs_;
};

}  // namespace retrodict::impl::groups
