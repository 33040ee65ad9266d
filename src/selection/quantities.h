#pragma once

// The quantities that take the model to work out, summarised within the limits on time and memory.

#include "core/grace.h"
#include "selection/summaries.h"

namespace retrodict::impl {

/// One serves all the candidates of a run.
class QuantitySummariser {
 public:
  explicit QuantitySummariser(const Budget& budget)
      : at_sample_(budget, kSampleGraceSeconds), at_draws_(budget, kResampleGraceSeconds) {}

  /// The brief quantities at a sample; the random parameters alone if time runs out.
  Summarised brief(const Candidate& candidate, const Sample& sample,
                   std::optional<double> ess = {}) const;
  /// Those, then all the others from equally weighted draws. Adds its notes to the inference.
  Summarised all(const Candidate& candidate, Inference& inference, Random random) const;
  /// New observations, and the fitted values.
  std::pair<Summarised, Summarised> predictions(const Candidate& candidate, const NewInputs& inputs,
                                                Inference& inference, Random random) const;

 private:
  Grace at_sample_, at_draws_;
};

}  // namespace retrodict::impl
