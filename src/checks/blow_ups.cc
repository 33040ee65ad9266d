#include "checks/blow_ups.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "forward/ode/outcome.h"
#include "problem/model.h"

namespace retrodict::impl {
namespace {

constexpr size_t kEdgesProbed = 16, kEdgeBisections = 14;
constexpr double kVanishingDrop = 30;  // in log-likelihood
/// A solution that blows up just before the last time has had little time to leave the data.
constexpr double kLeastVanishedShare = 0.75;

/// Whether the likelihood has mostly vanished at the last point that works, between each pair.
bool vanishes_at_edges(const Target& target, Matrix working, Matrix failing) {
  const Vector at_draws = target.evaluate(working).log_likelihood;
  Vector at_edges = at_draws;
  for (size_t step = 0; step < kEdgeBisections; ++step) {
    const Matrix middles = 0.5 * (working + failing);
    const Vector found = target.evaluate(middles).log_likelihood;
    for (size_t c = 0; c < found.size(); ++c) {
      (std::isfinite(found[c]) ? working : failing).set_column(c, middles.column(c));
      if (std::isfinite(found[c])) at_edges[c] = found[c];
    }
  }
  const auto vanished =
      std::ranges::count_if(at_draws - at_edges, [](double drop) { return drop > kVanishingDrop; });
  return vanished >= kLeastVanishedShare * at_edges.size();
}

}  // namespace

Matrix without_harmless_blow_ups(const Candidate& candidate, const Matrix& draws, Matrix failed) {
  const TargetPtr target = candidate.target();
  const auto blew_up = [](const std::string& cause) {
    return cause == cause_of(Outcome::blows_up);
  };
  if (target->forward() == nullptr ||
      std::ranges::none_of(candidate.failures(), blew_up, &Failure::cause))
    return failed;
  const Model& model = *candidate.model();
  const ForwardAnswer again =
      model.forward->model->run(target->forward()->inputs(failed), false, *model.budget);
  std::vector<bool> is_blow_up(failed.cols());
  for (const auto& [column, cause] : again.failures) is_blow_up[column] = blew_up(cause);
  Indices probed, starts, others;
  for (size_t c = 0; c < failed.cols(); ++c) {
    if (!is_blow_up[c]) others.push_back(c);
    if (!is_blow_up[c] || probed.size() == kEdgesProbed) continue;
    starts.push_back(probed.size() * draws.cols() / kEdgesProbed);
    probed.push_back(c);
  }
  const bool harmless =
      !probed.empty() &&
      vanishes_at_edges(*target, target->from_parameters(draws.columns(starts)).points,
                        target->from_parameters(failed.columns(probed)).points);
  return harmless ? failed.columns(others) : failed;
}

}  // namespace retrodict::impl
