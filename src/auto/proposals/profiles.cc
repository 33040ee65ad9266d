// Weights cannot show what lies where the proposal never goes: the far arm of a ridge, or the neck
// of a funnel. Profile traces go there.

#include "modes/profiles.h"

#include <cmath>
#include <numeric>

#include "auto/proposals/builder.h"

namespace retrodict::impl {
namespace {

class ProfileBuilder final : public ProposalBuilder {
 public:
  std::string name() const override { return "trace profiles"; }

  std::string wanted(const ProposalState& state) const override {
    if (traced_ || state.modes.empty() || state.laplace_fits ||
        state.misfit < state.policy.profile_misfit || axes_of(state).empty())
      return "";
    return "no simple fit explains the posterior, so it may have an arm or a neck";
  }

  size_t build(ProposalState& state) override {
    constexpr size_t kMostModes = 3;
    constexpr double kLeastModeShare = 0.1;
    constexpr double kRoundShare = 0.4, kTailShare = 0.2;
    constexpr size_t kRounds = 3;
    traced_ = true;
    std::vector<Component> nodes;
    for (size_t k = 0; k < std::min(kMostModes, state.modes.size()); ++k) {
      if (k > 0 && state.modes[k].weight < kLeastModeShare) break;
      for (Component& node :
           trace_profiles(state.target(), state.task.search->modes[k], axes_of(state))) {
        // By the root of its mass, since the light nodes are those that the fits lack.
        node.weight = std::sqrt(node.weight * state.modes[k].weight);
        nodes.push_back(std::move(node));
      }
    }
    if (nodes.empty()) return 0;
    nodes_ = std::make_shared<Mixture>(std::move(nodes), kTailShare);
    state.lean_on(nodes_, kRoundShare);
    return kRounds;
  }

  std::vector<ProposalPart> parts(const ProposalState& state) const override {
    if (!nodes_) return {};
    return {{.defensive = nodes_, .least_share = state.policy.profiles_share}};
  }

 private:
  static Indices axes_of(const ProposalState& state) {
    const Policy& policy = state.policy;
    if (state.dimension() < 2 || state.dimension() > policy.most_profiled_dimension) return {};
    Indices axes(state.dimension());
    std::iota(axes.begin(), axes.end(), 0);
    if (axes.size() > policy.most_profiled_axes) axes = state.target().traits().structure.hyper;
    return axes.size() > policy.most_profiled_axes ? Indices() : axes;
  }

  bool traced_ = false;
  DensityPtr nodes_;
};

}  // namespace

std::unique_ptr<ProposalBuilder> profile_builder() { return std::make_unique<ProfileBuilder>(); }

}  // namespace retrodict::impl
