#include "selection/joint_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "auto/policy.h"
#include "modes/search.h"
#include "problem/model_candidate.h"

namespace retrodict::impl {
namespace {

/// `priors` holds the entries that the new candidate points into.
CandidatePtr with_random_tunables(const Model& model, std::deque<ConfigNode>& priors) {
  CandidateSpec spec = model.spec;
  for (const Candidate::Tunable& tunable : spec.tunables) {
    const ConfigNode*& entry = *std::ranges::find(spec.parameters, tunable.name, &ConfigNode::key);
    const std::string law = fmt::format("{}uniform({}, {})", tunable.lower > 0 ? "log_" : "",
                                        tunable.lower, tunable.upper);
    ConfigNode& prior = priors.emplace_back(ConfigNode::of_text(law));
    prior.key = tunable.name;
    prior.key_place = prior.place = SourceLocation::in_text(tunable.name, law);
    entry = &prior;
  }
  spec.tunables.clear();
  const std::scoped_lock lock(model.graph().mutex);
  try {
    return make_candidate(std::make_shared<Model>(model.build, std::move(spec)));
  } catch (const InputError&) {
    return nullptr;
  }
}

}  // namespace

JointSearch search_jointly(const Candidate& candidate, const Context& context) {
  constexpr size_t kMostRivals = 4;
  constexpr size_t kBudgetParts = 4;
  // A search takes hundreds of steps, each with a derivative along every coordinate. A random
  // covariance is factorised again for each, where the climb needs it once for each tuned value.
  constexpr double kMostStepNanoseconds = 2e7;
  // With the tuned values random, a penalty would be normalised jointly, and not at each value.
  if (!candidate.target()->traits().structure.penalised.empty()) return {};
  std::deque<ConfigNode> priors;
  const CandidatePtr joint = with_random_tunables(*candidate.model(), priors);
  if (!joint) return {};
  const Policy policy = auto_policy(context.thrifty);
  const TargetPtr target = reduced_target(*joint, policy.reduction);
  const TargetTraits& traits = target->traits();
  if (!traits.costly && target->dimension() * traits.nanoseconds > kMostStepNanoseconds) return {};
  const Search search =
      find_modes(target,
                 {.policy = policy.search,
                  .scans = Scans::on_trouble,
                  .most_evaluations = context.budget.remaining() / kBudgetParts + 1},
                 context.budget, context.random.child("joint search"));
  if (search.stopped) throw *search.stopped;

  JointSearch found{true, search.saturated, search.modes.size() == 1 && search.scanned_for.empty()};
  const std::vector<std::string>& names = target->traits().names;
  for (size_t k = 0; k < std::min(search.modes.size(), kMostRivals); ++k) {
    if (search.modes[k].log_mass < search.modes[0].log_mass - policy.search.weighty) break;
    const Matrix values =
        search.target->to_parameters(Matrix::repeat(search.modes[k].point)).points;
    Vector& rival = found.rivals.emplace_back();
    for (const Candidate::Tunable& tunable : candidate.tunables)
      rival.push_back(values(std::ranges::find(names, tunable.name) - names.begin(), 0));
  }
  return found;
}

}  // namespace retrodict::impl
