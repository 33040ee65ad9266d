#include "auto/exploration.h"

#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "modes/heavy_modes.h"
#include "modes/survey.h"

namespace retrodict::impl {
namespace {

void log_search(Task& task) {
  const Search& search = *task.search;
  if (search.in_funnel) {
    task.decide("search", "a funnel", "most of {} starts reached no top", search.starts);
  } else if (search.scanned_for.empty()) {
    task.decide("search", "starts alone", "{} starts found {} mode{}, and no sign of trouble",
                search.starts, search.modes.size(), search.modes.size() == 1 ? "" : "s");
  } else {
    task.decide("search", "scans", "{}; they end with {} mode{}", search.scanned_for,
                search.modes.size(), search.modes.size() == 1 ? "" : "s");
  }
}

/// Searches, and gives the target in the coordinates that the search chose.
TargetPtr searched_target(Task& task, const Policy& policy, size_t budget_parts) {
  const size_t allowance =
      std::max<size_t>(task.context.budget.remaining() / (budget_parts + 1), 1);
  if (task.search) return task.pilot = {}, task.target;
  task.search = search_before_sampling(
      task.target,
      {.policy = policy.search,
       .scans = Scans::on_trouble,
       .also_from =
           task.starts.empty() ? Matrix() : task.target->from_parameters(task.starts).points,
       .for_chains = true,
       .most_evaluations = allowance},
      task.context);
  task.pilot = {};
  log_search(task);
  return task.target = task.search->target;
}

}  // namespace

Exploration::Exploration(Task& task, const Policy& policy, size_t budget_parts)
    : task_(task),
      policy_(policy),
      rule_(task.context, task.target->traits().proper),
      state_{task, policy, task.context.random},
      adaptation_(searched_target(task, policy, budget_parts), {.growth = policy.round_growth},
                  task.context.budget, task.context.random) {
  adaptation_.schedule.most_draws = task.context.budget.remaining() / budget_parts;
  state_.adaptation = &adaptation_;
  start_from_modes();
}

void Exploration::start_from_modes() {
  constexpr size_t kDrawsEach = 20, kMostCounted = 20;
  HeavyModes heavy = heavy_modes(*task_.search, policy_.most_modes);
  task_.doubts = std::move(heavy.warnings);
  state_.start_from(std::move(heavy.components));
  builders_ = proposal_builders(state_);
  mix_evenly(builders_, state_);
  adaptation_.schedule.round_size =
      policy_.first_round +
      kDrawsEach * (std::min(state_.dimension(), kMostCounted) + state_.modes.size());
}

double Exploration::loss(const Adaptation& adaptation) {
  task_.pilot = adaptation.pilot();
  state_.laplace_fits =
      state_.refits == 0 && adaptation.inefficiency() < policy_.laplace_inefficiency;
  return state_.inefficiency = adaptation.inefficiency();
}

/// A refit is dense, and in many dimensions it needs far more than a few heavy draws.
bool Exploration::is_beyond_refitting(double inefficiency) const {
  return task_.search->is_low_rank() ||
         (state_.dimension() > policy_.most_quadratic_dimension &&
          task_.target->traits().exact_gradient && inefficiency > policy_.hopeless_inefficiency);
}

bool Exploration::is_adequate(const Adaptation& adaptation, double inefficiency) const {
  constexpr double kBestInefficiency = 1.1;
  if (is_beyond_refitting(inefficiency)) return true;
  const double drawn = adaptation.all().size();
  if (adaptation.stalled_rounds() > 0 && inefficiency < policy_.tolerable_inefficiency &&
      rule_.draws(inefficiency) < drawn)
    return true;
  const double saving = rule_.draws(inefficiency) - rule_.draws(kBestInefficiency);
  return inefficiency < policy_.adequate_inefficiency &&
         saving < policy_.least_saving * adaptation.schedule.round_size;
}

bool Exploration::refit(const Adaptation& adaptation) {
  const double measured = state_.inefficiency;
  refit_and_mix(builders_, state_);
  // Judged on the points that it was fitted to, a fit is optimistic by about unknowns / ESS.
  state_.inefficiency *= 1 + gaussian_unknowns(state_.dimension()) / task_.pilot.ess();
  const bool was_near = measured < (state_.has_fair_fit() ? policy_.near_fair_inefficiency
                                                          : policy_.near_inefficiency);
  if (was_near && is_adequate(adaptation, state_.inefficiency)) return true;
  state_.inefficiency = std::max(state_.inefficiency, measured);
  return false;
}

void Exploration::run_rounds(size_t most_rounds) {
  if (state_.proposal) adaptation_.run(*this, most_rounds);
}

/// Fits that must grow a long way from their modes can grow from one and starve another.
void Exploration::doubt_starved_modes() {
  constexpr double kStarved = 0.01;
  const std::vector<Component>& modes = state_.modes;
  if (modes.size() < 2 || task_.pilot.empty() || state_.was_tempered || !task_.doubts.empty())
    return;
  const Vector masses =
      Mixture(modes, 0.5).responsibilities(task_.pilot.points) * task_.pilot.weights();
  for (size_t j = 0; j < modes.size(); ++j) {
    if (modes[j].weight < policy_.least_lost_mode || masses[j] > kStarved * modes[j].weight)
      continue;
    task_.doubts.push_back(flag("mode-not-weighed",
                                {{"expected", 100 * modes[j].weight}, {"found", 100 * masses[j]}}));
    return;
  }
}

void Exploration::repair() {
  if (state_.inefficiency > policy_.tempering_inefficiency && is_sloppy(*task_.target)) {
    task_.decide("proposal", "no repair", "the inefficiency is {:.3g}, and the priors are wide",
                 state_.inefficiency);
    state_.inefficiency = kInfinity;
    return;
  }
  if (task_.pilot.empty() || task_.context.budget.remaining() < policy_.least_route_runs)
    return doubt_starved_modes();
  for (size_t b = 0; b < builders_.size() && !task_.search->unresolved; ++b) {
    if (b == 0) doubt_starved_modes();
    const std::string reason = builders_[b]->wanted(state_);
    if (reason.empty()) continue;
    task_.decide("proposal", builders_[b]->name(), "{}", reason);
    run_rounds(builders_[b]->build(state_));
    b = SIZE_MAX;  // an earlier builder may be wanted now
  }
  for (const auto& builder : builders_) builder->judge(state_);
}

void Exploration::adapt() {
  if (task_.search->in_funnel) return;
  run_rounds(task_.search->unresolved ? policy_.unresolved_rounds : policy_.most_rounds);
  repair();
}

void Exploration::adapt_again(const Vector& parameters) {
  constexpr size_t kRounds = 4;
  if (task_.search->is_low_rank()) {
    state_.inefficiency = kInfinity;
    return;
  }
  if (!parameters.empty()) {
    const Vector point = task_.target->from_parameters(Matrix::repeat(parameters)).points.values();
    for (const auto& builder : builders_) builder->reach_for(point, state_);
  }
  adaptation_.schedule.round_size *= 2;
  adaptation_.schedule.most_draws = adaptation_.all().size() + task_.context.budget.remaining() / 2;
  adaptation_.run(*this, 1);
  if (!task_.pilot.empty()) refit_and_mix(builders_, state_);
  run_rounds(kRounds - 1);
  repair();
}

bool Exploration::succeeded() {
  if (task_.search->in_funnel) return false;
  if (task_.search->unresolved) {
    task_.decide("proposal", "give up", "no route can see peaks that the scans could not");
    task_.finished = true;
    return false;
  }
  const bool succeeded = state_.will_do();
  task_.decide("proposal", succeeded ? "accept" : "give up",
               "after {} draws its inefficiency is {:.3g}", adaptation_.all().size(),
               state_.inefficiency);
  return succeeded;
}

std::string Exploration::route() const {
  return std::string(state_.was_tempered ? "smc + " : "") +
         (state_.trained_share > 0.5 ? "flow + " : "") + "importance";
}

DensityPtr proposal_for_pilot(Task& task, const Policy& policy, const Random& random) {
  ProposalState state{task, policy, random};
  refit_and_mix(proposal_builders(state), state);
  return state.proposal;
}

}  // namespace retrodict::impl
