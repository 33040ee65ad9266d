#include "auto/pool.h"

#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

/// A leader's pilot, weighted by another prior and moved to its coordinates.
WeightedSample borrowed_pilot(const Task& leader, const Task& follower) {
  const WeightedSample& pilot = leader.pilot;
  SharedPoints points(*leader.target, pilot.points);
  const Vector log_proposal = points.of_parameters(*leader.target, pilot.log_proposal);
  return points
      .with_prior(points.without_prior(pilot.log_likelihood, log_proposal), *follower.target)
      .thinned(pilot.size(), follower.context.random);
}

/// Another target's proposal at a task's pilot, as a density in the task's coordinates.
Vector log_density_at_pilot(const Task& task, const Target& target, const Density& density) {
  if (target.traits().parameterisation_id == task.target->traits().parameterisation_id)
    return density.log_density(task.pilot.points);
  SharedPoints points(*task.target, task.pilot.points);
  return points.log_density(target, density) + points.in(*task.target).log_jacobian;
}

}  // namespace

PoolSource::PoolSource(std::vector<const Task*> tasks)
    : tasks_(std::move(tasks)), log_densities_(tasks_.size()) {
  for (const Task* task : tasks_) candidates.push_back(task->target);
}

void PoolSource::add(TargetPtr target, DensityPtr proposal) {
  parts_.push_back({std::move(target), std::move(proposal)});
  proposals = parts_.size();
  objectives_.clear();
}

void PoolSource::aim(const Vector& needs) {
  constexpr double kLeastShare = 0.05;  // of the draws, split evenly: no proposal is dropped
  constexpr double kLeastNeed = 0.02;   // of the greatest
  constexpr double kMostNeed = 1e9;     // stands for a candidate that has had no weight yet
  if (parts_.size() == 1 && !inefficiencies.empty()) return;
  for (size_t k = objectives_.size(); k < tasks_.size(); ++k) {
    Matrix& rows = log_densities_[k];
    for (size_t j = rows.rows(); j < parts_.size(); ++j)
      rows.append_rows(Matrix::from_rows(
          {log_density_at_pilot(*tasks_[k], *parts_[j].target, *parts_[j].density)}));
    objectives_.emplace_back(rows, tasks_[k]->pilot);
  }
  Vector bounded = needs;
  for (double& need : bounded)
    need = std::min(std::max(need, kLeastNeed * largest(needs)), kMostNeed);
  shares_ = best_shares(objectives_, bounded, Vector(parts_.size(), kLeastShare / parts_.size()));
  inefficiencies.clear();
  for (const MixtureWeightObjective& objective : objectives_)
    inefficiencies.push_back(std::max(1.0, objective.inefficiency(shares_)));
}

Batch PoolSource::draw(size_t count, Random random) const {
  Batch all;
  const Indices counts = allot(shares_, count, random);
  for (size_t s = 0; s < parts_.size(); ++s) {
    if (counts[s] == 0) continue;
    const Target& target = *parts_[s].target;
    SharedPoints points(target, parts_[s].density->draw(counts[s], random));
    Matrix each(parts_.size(), counts[s]);
    for (size_t j = 0; j < parts_.size(); ++j)
      std::ranges::copy(points.log_density(*parts_[j].target, *parts_[j].density),
                        each.row(j).begin());
    all.draws.append(
        points.without_prior(target.evaluate(points.in(target).points).log_likelihood,
                             parts_.size() == 1 ? each.values() : log_mixture(each, shares_)));
    all.draws.strata.push_back(counts[s]);
    all.log_priors.append_columns(points.log_priors(candidates));
  }
  return all;
}

size_t Pool::leaders() const {
  return std::ranges::count_if(members,
                               [](const Member& member) { return member.exploration != nullptr; });
}

std::vector<TargetPtr> Pool::targets() const {
  std::vector<TargetPtr> all;
  for (const Member& member : members) all.push_back(member.task->target);
  return all;
}

bool Pool::follow(Member& newcomer) const {
  constexpr size_t kProbes = 200;
  constexpr double kProbeSpread = 1.2;  // reaches a little into the prior's tails
  Task& task = *newcomer.task;
  const Target& target = *task.target;
  std::vector<const Task*> leading;
  WeightedSample best;
  for (const Member& member : members) {
    // A leader that may have lost a mode cannot vouch for anyone.
    if (!member.exploration || !member.task->doubts.empty()) continue;
    leading.push_back(member.task);
    if (WeightedSample pilot = borrowed_pilot(*member.task, task); pilot.ess() > best.ess())
      best = std::move(pilot);
  }
  if (best.ess() < policy_.follower_ess + 10 * target.dimension()) {
    if (!leading.empty())
      task.decide("pool", "lead", "the others' draws are worth only {:.0f} to it", best.ess());
    return false;
  }

  // Two posteriors' ratio is that of prior / evidence, so it is known where the model never ran.
  Matrix probes = target.from_normal(
      kProbeSpread * task.context.random.child("probes").normals(target.dimension(), kProbes));
  probes.append_columns(best.points);
  SharedPoints points(target, std::move(probes));
  Matrix rows;
  for (const Task* leader : leading) {
    const Vector log_prior = points.log_prior(*leader->target);
    rows.append_rows(
        Matrix::from_rows({log_prior - Vector(log_prior.size(), leader->pilot.log_evidence())}));
  }
  const double excess =
      std::exp(largest(points.log_prior(target) - log_mixture(rows, Vector(rows.rows(), 1))) -
               best.log_evidence());
  const bool follows = excess < policy_.most_excess;
  task.decide("pool", follows ? "follow" : "lead",
              "its posterior is up to {:.3g} times as dense as the leaders'", excess);
  if (!follows) return false;
  task.pilot = std::move(best);
  newcomer.leaders = std::move(leading);
  return true;
}

std::vector<Batch> Pool::exploring_rounds(const Member& member) const {
  constexpr double kFair = 1.5;  // a worse inefficiency is itself uncertain, and counts twice over
  constexpr double kUseless = 4;
  if (!member.exploration) return {};
  const Target& own = *member.task->target;
  std::vector<Batch> batches;
  for (const Adaptation::Round& round : member.exploration->rounds()) {
    Vector weights;
    for (const Member& other : members) {
      const Task& task = *other.task;
      // A follower's pilot cannot show what lies outside this leader's support.
      const bool judged = other.exploration || task.target->traits().parameterisation_id ==
                                                   own.traits().parameterisation_id;
      const double inefficiency =
          judged ? std::max(1.0, inefficiency_for(task.pilot,
                                                  log_density_at_pilot(task, own, *round.proposal)))
                 : kInfinity;
      weights.push_back(inefficiency < kUseless ? std::min(1.0, kFair / inefficiency) / inefficiency
                                                : 0);
    }
    if (largest(weights) == 0) continue;
    SharedPoints points(own, round.draws.points);
    batches.push_back({points.without_prior(round.draws.log_likelihood,
                                            points.of_parameters(own, round.draws.log_proposal)),
                       points.log_priors(targets()), std::move(weights)});
  }
  return batches;
}

PoolSource Pool::source(const Random& random) {
  constexpr double kNearWorst = 0.9;  // a better served follower would not lower the worst
  std::vector<const Task*> tasks;
  for (const Member& member : members) tasks.push_back(member.task);
  PoolSource source(tasks);
  bool has_part = false;
  for (const Member& member : members) {
    const DensityPtr proposal =
        member.exploration ? member.exploration->proposal() : member.proposal;
    if (proposal) source.add(member.task->target, proposal);
    has_part = has_part || proposal;
  }
  if (members.size() == 1 && members[0].exploration) {
    source.inefficiencies = {members[0].exploration->state().inefficiency};
    return source;
  }
  Member* neediest = has_part ? nullptr : &members[0];
  for (size_t fitted = 0; fitted <= policy_.most_fitted_followers; ++fitted) {
    if (neediest != nullptr) {
      neediest->proposal =
          proposal_for_pilot(*neediest->task, policy_, random.child(neediest->task->index));
      source.add(neediest->task->target, neediest->proposal);
    }
    source.aim(Vector(members.size(), 1));
    neediest = nullptr;
    double need =
        std::max(policy_.adequate_inefficiency, kNearWorst * largest(source.inefficiencies));
    for (size_t k = 0; k < members.size(); ++k) {
      if (members[k].exploration || members[k].proposal || source.inefficiencies[k] < need)
        continue;
      neediest = &members[k];
      need = source.inefficiencies[k];
    }
    if (neediest == nullptr) break;
  }
  return source;
}

}  // namespace retrodict::impl
