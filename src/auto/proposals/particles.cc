// Tempering from the prior explores on its own, so it can find mass that lies away from every mode.

#include <algorithm>
#include <cmath>

#include "auto/proposals/builder.h"
#include "core/linalg.h"
#include "density/fit_mixture.h"
#include "methods/transport/tempering.h"

namespace retrodict::impl {
namespace {

class ParticleBuilder final : public ProposalBuilder {
 public:
  std::string name() const override { return "temper from the prior"; }

  std::string wanted(const ProposalState& state) const override {
    const Policy& policy = state.policy;
    if (!state.can_temper()) return "";
    const std::vector<Diagnostic>& doubts = state.task.doubts;
    if (!doubts.empty() && (policy.tempers_on_doubt || doubts[0].code == "mode-not-weighed"))
      return "a mode may have been lost";
    if (state.inefficiency <= policy.tempering_inefficiency || state.has_trained_flow) return "";
    return fmt::format("the inefficiency is {:.3g}", state.inefficiency);
  }

  size_t build(ProposalState& state) override {
    constexpr size_t kParticlesPerCoordinate = 50;
    constexpr double kRoundShare = 0.7, kTailShare = 0.35, kWideTailShare = 0.6;
    constexpr size_t kRounds = 5;
    state.was_tempered = true;
    const size_t count = state.policy.particles + kParticlesPerCoordinate * state.dimension();
    Random random = state.random.child("temper");
    particles_ = transport::explore_path(state.target(), *prior_as_density(state.task.target),
                                         count, random.child(0))
                     .particles;
    if (particles_.empty()) return 0;
    std::vector<Component> fit =
        fit_mixture(particles_.points, {}, count, state.policy.most_components, random)
            .components();
    append(state.seeds, fit);
    state.lean_on(std::make_shared<Mixture>(fit, kTailShare), kRoundShare);
    for (Component& component : fit)
      component.covariance = component.covariance.scaled(1 + 1.0 / state.dimension());
    widened_ = std::make_shared<Mixture>(std::move(fit), kWideTailShare);
    return kRounds;
  }

  std::vector<ProposalPart> parts(const ProposalState& state) const override {
    if (!widened_) return {};
    return {{.defensive = widened_, .least_share = state.policy.particles_share}};
  }

  /// A proposal that would all but never reach some of the particles is given up. One that reaches
  /// them all settles the doubts that were known when they were drawn.
  void judge(ProposalState& state) const override {
    constexpr double kMostWeight = 200;  // times the typical one
    if (particles_.empty()) return;
    const Vector log_weights =
        particles_.log_posterior() - state.proposal->log_density(particles_.points);
    const double most =
        state.task.pilot.log_evidence() + std::log(kMostWeight * state.inefficiency);
    const auto neglected =
        std::ranges::count_if(log_weights, [&](double value) { return value > most; });
    if (neglected > state.policy.most_neglected_particles * particles_.size())
      state.inefficiency = kInfinity;
    if (state.will_do()) state.task.doubts.clear();
  }

 private:
  WeightedSample particles_;
  DensityPtr widened_;
};

}  // namespace

std::unique_ptr<ProposalBuilder> particle_builder() { return std::make_unique<ParticleBuilder>(); }

}  // namespace retrodict::impl
