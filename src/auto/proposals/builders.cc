#include <algorithm>
#include <cmath>

#include "auto/proposals/builder.h"
#include "core/linalg.h"
#include "core/vector_math.h"
#include "importance/mixture_weights.h"

namespace retrodict::impl {

Builders proposal_builders(const ProposalState& state) {
  Builders builders;
  builders.push_back(triangular_map_builder());  // first: a close fit makes others needless
  builders.push_back(gaussian_mixture_builder(state));
  builders.push_back(tempered_mixture_builder());
  builders.push_back(quadratic_map_builder());
  builders.push_back(defensive_builder(state));
  builders.push_back(profile_builder());
  builders.push_back(trained_flow_builder());
  builders.push_back(particle_builder());
  return builders;
}

namespace {

std::vector<ProposalPart> parts_of(const Builders& builders, const ProposalState& state) {
  std::vector<ProposalPart> parts;
  for (const auto& builder : builders) append(parts, builder->parts(state));
  return parts;
}

void mix_for_pilot(const std::vector<ProposalPart>& parts, ProposalState& state) {
  constexpr double kMostReserved = 0.9;  // by the least shares
  constexpr double kLeastShare = 0.005;  // a smaller part is not worth evaluating at every draw
  const WeightedSample& pilot = state.task.pilot;
  Matrix log_densities;
  Vector least;
  const auto add_row = [&](const DensityPtr& density, double share) {
    log_densities.append_rows(Matrix::from_rows({density->log_density(pilot.points)}));
    least.push_back(share);
  };
  for (const ProposalPart& part : parts) {
    add_row(part.fit ? part.fit(0) : part.defensive, part.least_share);
    if (part.fit) add_row(part.fit(1), 0);
  }
  const std::vector<MixtureWeightObjective> objective{{std::move(log_densities), pilot}};
  Vector shares = best_shares(objective, {1}, std::min(1.0, kMostReserved / sum(least)) * least);

  auto mixture = std::make_shared<DensityMixture>();
  state.trained_share = 0;
  auto share = shares.begin();
  for (const ProposalPart& part : parts) {
    if (!part.fit) {
      mixture->add(*share++, part.defensive);
      continue;
    }
    const double both = share[0] + share[1];
    const double tail = std::clamp(share[1] / both, state.policy.least_tail_share, 1.0);
    *share++ = (1 - tail) * both;
    *share++ = tail * both;
    if (both > kLeastShare) mixture->add(both, part.fit(tail));
    if (part.is_trained) state.trained_share = both;
  }
  state.proposal = std::move(mixture);
  state.inefficiency = objective[0].inefficiency(shares);
}

}  // namespace

bool ProposalState::will_do() const {
  constexpr double kLeastEssRatio = 5;  // to the inefficiency, for that itself to be known
  const double most = target().traits().exact_gradient ? policy.most_inefficiency
                                                       : policy.most_inefficiency_without_gradient;
  return inefficiency < most && task.pilot.ess() > kLeastEssRatio * inefficiency;
}

bool ProposalState::can_temper() const {
  return !was_tempered && target().traits().proper && dimension() <= policy.most_tempered_dimension;
}

void ProposalState::start_from(std::vector<Component> fits) {
  // A Laplace mass can be out by a large factor, so light modes get more than their share.
  constexpr double kEvenedShare = 0.2;
  double roots = 0;
  for (const Component& mode : fits) roots += std::sqrt(mode.weight);
  for (Component& mode : fits)
    mode.weight = std::lerp(mode.weight, std::sqrt(mode.weight) / roots, kEvenedShare);
  modes = std::move(fits);
  refits = 0;
  misfit = kInfinity;
  seeds.clear();
}

void ProposalState::lean_on(DensityPtr density, double share) {
  auto mixture = std::make_shared<DensityMixture>();
  mixture->add(share, std::move(density)).add(1 - share, proposal);
  proposal = std::move(mixture);
}

std::pair<Vector, Vector> fitting_weights(const WeightedSample& pilot, const Density* proposal,
                                          double least_ess) {
  constexpr double kWidestLogRatio = 50;
  Vector excess(pilot.size());
  if (proposal != nullptr) {
    excess = pilot.log_posterior() - Vector(pilot.size(), pilot.log_evidence()) -
             proposal->log_density(pilot.points);
    for (double& value : excess)
      value = value < kWidestLogRatio ? std::max(value, -kWidestLogRatio) : kWidestLogRatio;
  }
  return {flattened_weights(pilot.log_weights, std::min(pilot.size() / 4.0, least_ess)),
          normalised_weights(pilot.log_weights + excess)};
}

void mix_evenly(const Builders& builders, ProposalState& state) {
  const Policy& policy = state.policy;
  const double tail = state.dimension() > policy.most_defended_dimension
                          ? policy.least_tail_share / 2
                          : policy.first_tail_share;
  const std::vector<ProposalPart> parts = parts_of(builders, state);
  auto mixture = std::make_shared<DensityMixture>();
  for (const ProposalPart& part : parts)
    mixture->add(part.fit ? 1 : part.least_share, part.fit ? part.fit(tail) : part.defensive);
  state.proposal = parts.empty() ? nullptr : std::move(mixture);
}

void refit_and_mix(const Builders& builders, ProposalState& state) {
  const double size = state.dimension();
  ++state.refits;
  state.random = state.random.child("refit");
  // Enough points to place a Gaussian, and a few more for each mode.
  std::tie(state.weights, state.neglect) = fitting_weights(state.task.pilot, state.proposal.get(),
                                                           20 + 6 * size + 5 * state.modes.size());
  if (state.adaptation != nullptr && size <= state.policy.most_defended_dimension) {
    // This power moves a Gaussian's squared radius out by about two of its standard deviations.
    state.power = 1 / (1 + std::sqrt(8 / size));
    state.tempered = state.adaptation->tempered_pilot(state.power);
  }
  for (const auto& builder : builders) {
    if (state.adaptation != nullptr) state.task.context.budget.require(0);
    builder->refit(state);
  }
  mix_for_pilot(parts_of(builders, state), state);
}

}  // namespace retrodict::impl
