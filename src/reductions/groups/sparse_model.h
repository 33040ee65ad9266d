#pragma once

// A log density whose terms each depend on a few effects. Those are coloured so that no term has
// two of one colour. Then a derivative along all the effects of a colour gives each term's
// derivative by its own one, and a few such passes give the whole sparse Hessian.

#include "linalg/sparse_cholesky.h"
#include "reductions/groups/effects.h"
#include "reductions/groups/run_meter.h"

namespace retrodict::impl::groups {

class SparseModel {
 public:
  /// The caller holds the graph's mutex.
  SparseModel(const EffectGraph& graph, RunMeter& meter);

  size_t size() const { return size_; }
  /// Of the Hessian. Null if its factor would be too large, and then nothing else may be used.
  const std::shared_ptr<const CholeskyPattern>& pattern() const { return pattern_; }
  double gradient_nanoseconds() const { return gradient_->nanoseconds(); }
  double factor_nanoseconds() const { return curvature_->nanoseconds() + pattern_->nanoseconds(); }

  // These throw Stopped.
  /// The log density and its gradient, at each column.
  std::vector<Matrix> slopes(const Vector& shared, const Matrix& points) const;
  /// Of −∇², with `damping` added to its diagonal.
  std::optional<SparseCholesky> factor(const Vector& shared, const Matrix& point,
                                       double damping = 0) const;
  /// The effects' values, and the log-likelihood.
  std::vector<Matrix> lift(const Vector& shared, const Matrix& points) const;
  Matrix from_normal(const Vector& shared, const Matrix& scores) const;

 private:
  std::vector<Matrix> run(const Tape& tape, const Vector& shared, const Matrix& points) const;

  RunMeter& meter_;
  size_t size_;
  std::shared_ptr<const CholeskyPattern> pattern_;
  std::optional<Tape> gradient_, curvature_, lift_, from_normal_;
};

}  // namespace retrodict::impl::groups
