#include "auto/pool.h"

#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

/// How many times denser than the leaders' a follower's posterior may be, anywhere.
constexpr double kMostExcess = 20;
constexpr size_t kPriorProbes = 200;
constexpr size_t kMostFittedFollowers = 16;

/// A leader's pilot, reweighted for another prior and moved to its coordinates.
Pilot reweighted(const Pool::Member& leader, const Target& target, const Random& random) {
  const Pilot& pilot = leader.known();
  SharedPoints points(*leader.target, pilot.points);
  const Vector own = points.log_prior(target);
  Vector log_weights = log_each(pilot.weights) + own - points.log_prior(*leader.target);
  for (double& value : log_weights)
    value = std::isfinite(value) ? value + pilot.log_evidence : -kInfinity;
  const Mapped& mapped = points.in(target);
  return make_pilot(mapped.points, pilot.log_likelihood, own + mapped.log_jacobian, log_weights,
                    log_weights.size(), random);
}

/// A member's pilot, with each source's density there.
class Prospect {
 public:
  explicit Prospect(const Pool::Member& member)
      : pilot_(member.known()),
        points_(*member.target, pilot_.points),
        log_posterior_(points_.of_parameters(*member.target, pilot_.log_posterior)) {}

  void add(const Proposal& source) {
    densities_.append_rows(
        Matrix(1, log_posterior_.size(), points_.log_density(*source.chart, *source.density)));
  }
  Offer offer() const { return {densities_, log_posterior_, pilot_.weights}; }

 private:
  const Pilot& pilot_;
  SharedPoints points_;
  Vector log_posterior_;
  Matrix densities_;
};

double cost_for(const Pool::Member& member, const Proposal& source) {
  Prospect prospect(member);
  prospect.add(source);
  return std::max(1.0, prospect.offer().cost({1}));
}

}  // namespace

size_t Pool::leaders() const {
  return std::ranges::count_if(members,
                               [](const Member& member) { return member.explorer != nullptr; });
}

Pilot Pool::follow(const Target& target, const Context& context) const {
  Pilot best;
  for (const Member& member : members) {
    if (!member.explorer || !member.explorer->doubts().empty()) continue;
    Pilot pilot = reweighted(member, target, context.random);
    if (pilot.ess > best.ess) best = std::move(pilot);
  }
  if (best.ess < 30.0 + 10 * target.dimension()) return {};

  // Two posteriors' ratio is that of prior / evidence, so it is known where the model never ran.
  Random random = context.random.child("probes");
  Matrix probes = target.from_normal(1.2 * random.normals(target.dimension(), kPriorProbes));
  probes.append_columns(best.points);
  SharedPoints points(target, std::move(probes));
  Matrix leading;
  for (const Member& member : members) {
    if (!member.explorer) continue;
    Vector row = points.log_prior(*member.target);
    for (double& value : row) value -= member.known().log_evidence;
    leading.append_rows(Matrix(1, row.size(), row));
  }
  const Vector excess = points.log_prior(target) - log_blend(leading, Vector(leading.rows(), 1));
  return largest(excess) - best.log_evidence < std::log(kMostExcess) ? best : Pilot{};
}

std::vector<std::pair<Batch, Vector>> Pool::weighed_rounds(const Member& leader) const {
  constexpr double kFair = 1.5;
  constexpr double kUseless = 4;
  std::vector<TargetPtr> targets;
  for (const Member& member : members) targets.push_back(member.target);
  std::vector<std::pair<Batch, Vector>> all;
  for (const History::Round& round : leader.explorer->rounds()) {
    Vector trust;
    for (const Member& member : members) {
      // A follower's pilot cannot show what lies outside this leader's support.
      const bool judged = member.explorer || member.target->traits().parameterisation_id ==
                                                 leader.target->traits().parameterisation_id;
      const double cost = judged ? cost_for(member, {leader.target, round.proposal}) : kInfinity;
      trust.push_back(cost < kUseless ? std::min(1.0, kFair / cost) / cost : 0);
    }
    if (largest(trust) == 0) continue;
    SharedPoints points(*leader.target, round.points);
    Batch batch{points.parameters, round.log_likelihood,
                points.log_density(*leader.target, *round.proposal)};
    weigh(batch, points, targets);
    all.emplace_back(std::move(batch), std::move(trust));
  }
  return all;
}

Plan Pool::plan(const Context& context) {
  Plan plan;
  for (const Member& member : members) plan.candidates.push_back(member.target);
  if (members.size() == 1 && members[0].explorer) {
    const Explorer& only = *members[0].explorer;
    return {{{only.target(), only.shaper().proposal()}}, {1}, plan.candidates, {only.cost()}};
  }
  std::vector<Prospect> prospects(members.begin(), members.end());
  const auto add_source = [&](const Member& member, const Shaper& shaper) {
    plan.sources.push_back({member.target, shaper.proposal()});
    for (Prospect& prospect : prospects) prospect.add(plan.sources.back());
  };
  const auto fit_follower = [&](Member& member) {
    member.shaper.emplace(member.target, std::vector<Component>{}, context.thrifty);
    member.shaper->refit(member.pilot, context.random.child(member.candidate));
    add_source(member, *member.shaper);
  };
  for (const Member& member : members) {
    if (member.explorer || member.shaper)
      add_source(member, member.explorer ? member.explorer->shaper() : *member.shaper);
  }
  if (plan.sources.empty()) fit_follower(members[0]);

  for (size_t fitted = 0;; ++fitted) {
    plan.offers.clear();
    for (const Prospect& prospect : prospects) plan.offers.push_back(prospect.offer());
    plan.aim(Vector(members.size(), 1));
    const double worst = largest(plan.costs);
    Member* neediest = nullptr;
    double need = std::max(1.35, 0.9 * worst);
    for (size_t k = 0; k < members.size(); ++k) {
      if (members[k].explorer || members[k].shaper || plan.costs[k] < need) continue;
      neediest = &members[k];
      need = plan.costs[k];
    }
    if (neediest == nullptr || fitted == kMostFittedFollowers) return plan;
    fit_follower(*neediest);
  }
}

}  // namespace retrodict::impl
