// Densities that keep a share whatever the draws say, and so bound the weights where the fits have
// lost mass (Hesterberg 1995).

#include <algorithm>

#include "auto/proposals/builder.h"
#include "core/linalg.h"
#include "importance/mixture_weights.h"

namespace retrodict::impl {
namespace {

/// A model often saturates in one parameter, and leaves a low plateau that runs as far as the
/// prior does. So each of these takes one coordinate from the prior, and the rest from the mode.
DensityPtr along_axes(const Component& mode, const TargetTraits& traits) {
  constexpr double kWidening = 1.5, kTailShare = 0.3;
  const size_t size = mode.mean.size();
  const Matrix factor = mode.covariance.scaled(kWidening).factor();
  std::vector<Component> components;
  for (size_t i = 0; i < size; ++i) {
    if (traits.scale[i] < norm(factor.row(i))) continue;
    Matrix root(size, size + 1);
    root.set_columns(0, factor);
    std::ranges::fill(root.row(i), 0);
    root(i, size) = traits.scale[i];
    components.push_back({1, mode.mean, Covariance::from_factor(lower_factor(root))});
    components.back().mean[i] = traits.centre[i];
  }
  return components.empty() ? nullptr
                            : std::make_shared<Mixture>(std::move(components), kTailShare);
}

class DefensiveBuilder final : public ProposalBuilder {
 public:
  explicit DefensiveBuilder(const ProposalState& state)
      : prior_(prior_as_density(state.task.target)), prior_share_(state.policy.prior_share) {
    if (prior_ && !state.modes.empty() && state.dimension() > 1 &&
        state.dimension() <= state.policy.most_defended_dimension)
      axes_ = along_axes(state.modes[0], state.target().traits());
  }

  void refit(ProposalState& state) override {
    constexpr double kSharePerEfficiency = 0.4;
    if (!prior_) return;
    const WeightedSample& pilot = state.task.pilot;
    const double efficiency = 1 / inefficiency_for(pilot, prior_->log_density(pilot.points));
    prior_share_ = std::clamp(kSharePerEfficiency * efficiency, state.policy.prior_share,
                              state.policy.most_prior_share);
  }

  std::vector<ProposalPart> parts(const ProposalState& state) const override {
    const Policy& policy = state.policy;
    std::vector<ProposalPart> parts;
    if (axes_ && policy.axes_share > 0)
      parts.push_back(
          {.defensive = axes_, .least_share = policy.axes_share / (state.has_fair_fit() ? 2 : 1)});
    if (prior_) parts.push_back({.defensive = prior_, .least_share = prior_share_});
    return parts;
  }

 private:
  DensityPtr prior_, axes_;
  double prior_share_;
};

}  // namespace

std::unique_ptr<ProposalBuilder> defensive_builder(const ProposalState& state) {
  return std::make_unique<DefensiveBuilder>(state);
}

}  // namespace retrodict::impl
