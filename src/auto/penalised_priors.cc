#include "auto/penalised_priors.h"

#include <algorithm>

#include "auto/planner.h"
#include "contract/bounds.h"
#include "diagnostics/weights.h"
#include "problem/penalty.h"

namespace retrodict::impl {
namespace {

/// A limit that was set for a costly model says nothing of what a prior's formula may take.
constexpr size_t kLeastPriorEvaluations = 20'000'000;

std::shared_ptr<Budget> budget_for_priors(const Budget& run) {
  return std::make_shared<Budget>(Budget::Limits{
      .evaluations = std::max(kLeastPriorEvaluations, run.remaining()),
      .interrupted = [&run] { return run.require(0), false; },
      .on_progress = [&run](const Progress& now) { run.report("normalising", now.fraction); },
      .on_decision = [&run](const std::string& line) { run.announce("the prior of " + line); }});
}

}  // namespace

bool has_penalty_constant(const Candidate& candidate) {
  const TargetTraits& traits = candidate.target()->traits();
  return traits.proper && !traits.structure.penalised.empty();
}

Findings solve_penalised_priors(const std::vector<CandidatePtr>& candidates,
                                const Context& context) {
  const std::shared_ptr<Budget> budget = budget_for_priors(context.budget);
  std::vector<CandidatePtr> priors;
  priors.reserve(candidates.size());
  for (const CandidatePtr& candidate : candidates)
    priors.push_back(penalised_prior(*candidate, budget));
  return run_auto(priors,
                  {.budget = *budget,
                   .random = context.random.child("penalised priors"),
                   .tolerance = context.tolerance,
                   .ess = context.ess,
                   .ranking = true,
                   .threads = context.threads},
                  auto_policy(false));
}

Matrix penalised_prior_draws(const Candidate& candidate, const Sample& sample, size_t count,
                             Random& random) {
  const Target& target = *candidate.target();
  const Indices& penalised = target.traits().structure.penalised;
  const Indices picked = resample(weights_of(sample), count, random);
  const Matrix drawn = sample.parameters.columns(pick(picked, random.permutation(count)));
  const auto put_rows = [&](Matrix& all, const auto& row) {
    for (size_t i = 0; i < penalised.size(); ++i)
      std::ranges::copy(row(i), all.row(penalised[i]).begin());
  };
  const auto drawn_row = [&](size_t i) { return drawn.row(i); };
  // The other parameters' normal scores are still standard normal, and no penalised one's score
  // depends on them.
  Matrix normals = random.normals(target.dimension(), count);
  Matrix parameters = target.to_parameters(target.from_normal(normals)).points;
  put_rows(parameters, drawn_row);
  if (penalised.size() == target.dimension()) return parameters;
  const Matrix scores =
      target.to_normal(target.from_parameters(off_bounds(target.traits(), parameters)).points);
  put_rows(normals, [&](size_t i) { return scores.row(penalised[i]); });
  parameters = target.to_parameters(target.from_normal(normals)).points;
  put_rows(parameters, drawn_row);
  return parameters;
}

}  // namespace retrodict::impl
