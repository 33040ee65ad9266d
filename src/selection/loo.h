#pragma once

// Leave-one-out cross-validation, by Pareto-smoothed reweighting of the posterior's sample
// (Vehtari, Gelman and Gabry 2017), and by refitting where that fails.

#include "problem/leave_out.h"

namespace retrodict::impl {

/// A weighted sample of a posterior, small enough to weigh again for every observation.
struct LooSample {
  Matrix parameters;     ///< no columns if there is no posterior to rely on
  Vector weights;        ///< summing to 1
  double inflation = 1;  ///< of variances, beyond what the weights explain, as in a Markov chain
};

/// Keeps what it needs of an inference, so that the scores can wait until the result is safe.
class CrossValidation {
 public:
  /// `stand_in` is the candidate that `inference` solved, which may be an emulated one. The
  /// evidence must not yet be divided by a penalty's constant, since that cancels.
  CrossValidation(CandidatePtr candidate, CandidatePtr stand_in, Folds folds,
                  const Inference& inference, const Context& context);

  /// Refits count against the budget. It does not throw Stopped.
  Loo run(std::vector<Diagnostic>& warnings);

 private:
  /// A fold whose weights cannot be trusted.
  struct Doubt {
    double ess;
    size_t fold;
  };
  /// Fills the terms, and gives the variance of the sum of those that are not in doubt.
  double reweight(Vector& terms, std::vector<Doubt>& doubts) const;
  /// Replaces the terms in doubt, the worst first, and gives the variance of their sum; NaN if some
  /// are left.
  double refit(const std::vector<Doubt>& doubts, Loo& loo, std::vector<Diagnostic>& warnings) const;
  Estimate mean_density(size_t fold, const Inference& without) const;

  CandidatePtr candidate_, stand_in_;
  Folds folds_;
  Context context_;
  LooSample sample_;
  std::optional<Estimate> log_evidence_;
  bool flagged_;
};

}  // namespace retrodict::impl
