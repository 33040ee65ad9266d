#pragma once

// Draws from frozen proposals, until a stopping rule is met.

#include "density/density_mixture.h"
#include "importance/estimator.h"

namespace retrodict::impl {

class BatchSource {
 public:
  virtual ~BatchSource() = default;
  /// Runs the model, and may be called from several threads at once. Throws Stopped.
  virtual Batch draw(size_t count, Random random) const = 0;
  /// May favour the proposals of the candidates that need the most further effective draws.
  virtual void aim(const Vector& /*needs*/) {}

  std::vector<TargetPtr> candidates;
  Vector inefficiencies;  ///< foreseen, by candidate
  size_t proposals = 1;
};

/// One proposal for one target, whose coordinates the draws keep.
class SingleSource : public BatchSource {
 public:
  SingleSource(TargetPtr target, DensityPtr proposal, double inefficiency);
  Batch draw(size_t count, Random random) const override;

 private:
  DensityPtr proposal_;
};

struct MeasureOptions {
  /// It ends early where a candidate needs this many times the draws that were foreseen, or half as
  /// many with a heavy tail, so that its proposal can be fitted again.
  double most_overrun = kInfinity;
  size_t least_round = 16;
  size_t most_draws = std::numeric_limits<size_t>::max();
};

class Measurement {
 public:
  Measurement(size_t candidates, const StoppingRule& rule);

  /// Adds fresh draws until every candidate meets the rule, or cannot.
  void run(BatchSource& source, const MeasureOptions& options, Budget& budget,
           const Random& random);
  /// The flag of a candidate that has not met the rule, or has a heavy tail.
  std::optional<Diagnostic> verdict(size_t k) const;

  EvidenceEstimator estimator;
  std::optional<Stopped> stopped;
  Indices overrun;  ///< the candidates that ended it early

 private:
  /// The further effective draws that a candidate needs, given those that were foreseen in all.
  double need_of(size_t k, double foreseen, const MeasureOptions& options);
  void draw_round(const BatchSource& source, size_t count, const Random& random);

  StoppingRule rule_;
  size_t drawn_ = 0;
};

}  // namespace retrodict::impl
