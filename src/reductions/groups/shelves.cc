#include "reductions/groups/shelves.h"

#include <cmath>

#include "core/linalg.h"
#include "diagnostics/weights.h"

namespace retrodict::impl::groups {

std::optional<Diagnostic> unended_shelf(const Target& target, const Sample& sample) {
  constexpr double kTail = 0.005, kLevelDrop = 1.5;  // a Gaussian has dropped by 3.3 there
  const TargetTraits& traits = target.traits();
  const size_t size = target.dimension();
  if (size == 0 || (traits.proper && traits.structure.hyper.empty())) return std::nullopt;
  const Matrix points = target.from_parameters(sample.parameters.row_block(0, size)).points;
  std::vector<Vector> ranges;
  Vector middle;
  for (size_t i = 0; i < size; ++i)
    middle.push_back(ranges.emplace_back(
        weighted_quantiles(points.row(i), weights_of(sample), {kTail, 0.5, 1 - kTail}))[1]);
  Indices probed = traits.structure.hyper;
  for (size_t i = 0; i < size && !traits.proper; ++i) probed.push_back(i);
  for (const size_t i : probed) {
    for (const double end : {ranges[i][0], ranges[i][2]}) {
      Matrix line = Matrix::repeat(middle, 3);
      line(i, 1) = end;
      line(i, 2) = 2 * end - middle[i];
      const Evaluation found = target.evaluate(line);
      const Vector heights = found.log_likelihood + found.log_prior;
      if (!(heights[1] > heights[0] - kLevelDrop)) continue;
      const bool fails = std::isfinite(found.log_prior[2]) && !std::isfinite(heights[2]);
      if (!traits.proper && (fails || heights[2] > heights[0] - kLevelDrop))
        return flag("improper-posterior", {{"names", pick(traits.names, Indices{i})}});
      if (fails) return flag("failures-near-posterior", {{"name", traits.names[i]}}, "shelf");
    }
  }
  return std::nullopt;
}

}  // namespace retrodict::impl::groups
