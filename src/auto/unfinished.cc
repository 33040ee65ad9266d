#include "auto/unfinished.h"

#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "methods/approximation.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl {
namespace {

void take_laplace_fits(Task& task, const Policy& policy) {
  Inference& inference = task.inference;
  const Search& search = *task.search;
  const Mixture fits(heavy_modes(search, policy.most_modes).components);
  const size_t count = reported_points(task.context);
  Random random = task.context.random.child("laplace");
  const Matrix points =
      search.is_low_rank() ? fits.draw(count, random) : matched_draws(fits, count, random);
  inference.sample = {search.target->to_parameters(points).points};
  inference.approximate_sample = true;
  Vector log_masses;
  for (const Mode& mode : search.modes) log_masses.push_back(mode.log_mass);
  if (search.target->traits().proper) inference.approximate_log_evidence = log_sum_exp(log_masses);
}

}  // namespace

void complete_unfinished(Task& task, const Policy& policy) {
  Inference& inference = task.inference;
  if (inference.route.empty()) inference.route = "importance";
  if (!inference.flagged()) inference.warnings = task.doubts;
  if (inference.warnings.empty())
    inference.warnings.push_back(stopped_flag(Stopped(Stopped::Reason::evaluations)));
  if (task.search) inference.unsearched = task.search->unsearched;
  const double own = worth_of(inference), explored = task.pilot.ess();
  if (own >= policy.least_usable_ess && (own >= explored / 4 || inference.log_evidence)) return;
  const bool has_poor_fit = !task.pilot.empty() && explored < policy.least_usable_ess;
  if (has_poor_fit && inference.ess && inference.sample.weights.empty() &&
      own >= policy.least_chain_ess)
    return;

  // A few heavy draws give a spread that is far too small, and an evidence that is far too low.
  inference.sample = {};
  inference.log_evidence.reset();
  inference.ess.reset();
  if (explored >= policy.least_usable_ess) {
    task.decide("unfinished", "exploring draws", "they are worth {:.0f} independent ones",
                explored);
    inference.sample = task.pilot.to_sample(*task.target);
    if (task.target->traits().proper)
      inference.approximate_log_evidence = task.pilot.log_evidence();
  } else if (task.search && !task.search->modes.empty()) {
    task.decide("unfinished", "Laplace fit", "the draws are worth only {:.0f} independent ones",
                std::max(own, explored));
    take_laplace_fits(task, policy);
  }
}

}  // namespace retrodict::impl
