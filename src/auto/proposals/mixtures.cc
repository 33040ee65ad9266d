// Gaussian mixtures by weighted EM: one for the posterior, which takes any shape in few dimensions,
// and one for a root of it, which follows a bending ridge where heavy tails would run straight on.

#include <algorithm>
#include <cmath>
#include <utility>

#include "auto/proposals/builder.h"
#include "core/vector_math.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

/// A component at the point, shaped like the one that is most responsible for it.
Component component_at(const Mixture& mixture, const Vector& point, double weight) {
  const Vector shares =
      Mixture(mixture.components(), 1).responsibilities(Matrix::repeat(point)).values();
  return {weight, point,
          mixture.components()[std::ranges::max_element(shares) - shares.begin()].covariance};
}

class MixtureBuilder final : public ProposalBuilder {
 public:
  explicit MixtureBuilder(const ProposalState& state) {
    if (!state.modes.empty()) mixture_ = Mixture(state.modes);
  }

  void refit(ProposalState& state) override {
    constexpr size_t kFirstComponents = 4;
    const Matrix& points = state.task.pilot.points;
    if (!mixture_) {
      Random random = state.random.child("mixture");
      mixture_ = fit_mixture(points, state.weights, effective_size(state.weights), kFirstComponents,
                             random);
    }
    append(state.seeds, mixture_->components());
    mixture_ = grown_mixture(Mixture(std::exchange(state.seeds, {})), points, state.weights,
                             state.neglect, state);
  }

  std::vector<ProposalPart> parts(const ProposalState& /*state*/) const override {
    if (!mixture_) return {};
    return {
        {[this](double tail) { return std::make_shared<Mixture>(mixture_->components(), tail); }}};
  }

  void reach_for(const Vector& point, ProposalState& state) override {
    constexpr double kSeedWeight = 0.02, kRoundShare = 0.3;
    if (!mixture_ || !std::ranges::all_of(point, [](double x) { return std::isfinite(x); })) return;
    state.seeds.push_back(component_at(*mixture_, point, kSeedWeight));
    state.lean_on(std::make_shared<Mixture>(std::vector{state.seeds.back()}, 0.5), kRoundShare);
  }

 private:
  std::optional<Mixture> mixture_;
};

class TemperedMixtureBuilder final : public ProposalBuilder {
 public:
  void refit(ProposalState& state) override {
    if (state.tempered.empty() || state.modes.empty() || state.policy.tempered_share == 0) return;
    if (!mixture_) {
      std::vector<Component> start = state.modes;
      start.resize(std::min(start.size(), state.policy.most_components));
      for (Component& mode : start)
        mode.covariance = mode.covariance.scaled(1 / std::sqrt(state.power));
      mixture_ = Mixture(std::move(start));
    }
    const auto [weights, neglect] =
        fitting_weights(state.tempered, &*mixture_, 30.0 + 10 * state.dimension());
    mixture_ = grown_mixture(*mixture_, state.tempered.points, weights, neglect, state);
    const Policy& policy = state.policy;
    share_ = state.inefficiency > policy.near_fair_inefficiency ? policy.unsettled_tempered_share
             : state.has_fair_fit()                             ? policy.fair_tempered_share
                                                                : policy.tempered_share;
  }

  std::vector<ProposalPart> parts(const ProposalState& /*state*/) const override {
    constexpr double kTailShare = 0.2;
    if (!mixture_) return {};
    return {{.defensive = std::make_shared<Mixture>(mixture_->components(), kTailShare),
             .least_share = share_}};
  }

 private:
  std::optional<Mixture> mixture_;
  double share_ = 0;
};

}  // namespace

Mixture grown_mixture(const Mixture& mixture, const Matrix& points, const Vector& weights,
                      Vector neglect, const ProposalState& state) {
  constexpr size_t kMostAdded = 3;
  constexpr double kAddedWeight = 0.1, kLeastWeight = 1e-5;
  constexpr double kTailShare = 0.05;  // lets a far point belong to some component
  std::vector<Component> components = mixture.components();
  const double supported = effective_size(weights) / (2 * gaussian_unknowns(points.rows()));
  const double most =
      std::min<double>(supported, state.policy.most_components + state.modes.size());
  for (size_t added = 0;
       added < kMostAdded && components.size() + 1 <= most && largest(neglect) > 0; ++added) {
    const size_t worst = std::ranges::max_element(neglect) - neglect.begin();
    const Component& fresh =
        components.emplace_back(component_at(mixture, points.column(worst), kAddedWeight));
    const Vector nearness = Mixture({fresh}).log_density(points);
    for (size_t p = 0; p < neglect.size(); ++p) {
      if (nearness[worst] - nearness[p] < 1.0 + points.rows()) neglect[p] = 0;
    }
  }
  Mixture result(std::move(components), kTailShare);
  for (size_t pass = 0; pass < state.policy.em_passes; ++pass)
    result = refine_mixture(result, points, weights, 2);
  components = result.components();
  std::erase_if(components,
                [](const Component& component) { return component.weight < kLeastWeight; });
  return Mixture(std::move(components));
}

std::unique_ptr<ProposalBuilder> gaussian_mixture_builder(const ProposalState& state) {
  return std::make_unique<MixtureBuilder>(state);
}

std::unique_ptr<ProposalBuilder> tempered_mixture_builder() {
  return std::make_unique<TemperedMixtureBuilder>();
}

}  // namespace retrodict::impl
