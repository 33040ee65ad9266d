#pragma once

#include "contract/summaries.h"
#include "core/random.h"

namespace retrodict::impl {

/// Summarises a long vector from a stream of independent weighted draws, in bounded memory. The
/// means and sds come from all the draws, and the quantiles from as many as fill 128 MB.
class VectorAccumulator {
 public:
  explicit VectorAccumulator(size_t elements);

  /// Weights need not be normalised. A draw of weight 0 is ignored.
  void add(std::span<const double> draw, double weight = 1);
  /// Fills in the statistics and the thinned draws; they are NaN if there were no draws.
  void finish(VectorSummary& summary, Random random) const;

 private:
  void set_quantiles(VectorSummary& summary) const;

  Vector mean_, squares_;  ///< the latter about the mean, weighted
  double weight_ = 0, squared_weight_ = 0;
  Vector origin_;  ///< the first draw. Those that are kept are floats, and so are offsets from it.
  std::vector<std::vector<float>> kept_;
  Vector kept_weights_;
};

}  // namespace retrodict::impl
