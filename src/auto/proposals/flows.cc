// Maps that straighten a curved posterior in more dimensions than a mixture can follow: a quadratic
// one by regression, and a normalising flow that is trained on model runs of its own.

#include <algorithm>

#include "auto/proposals/builder.h"
#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_flow.h"
#include "diagnostics/weights.h"
#include "methods/variational/variational.h"

namespace retrodict::impl {
namespace {

class QuadraticMapBuilder final : public ProposalBuilder {
 public:
  void refit(ProposalState& state) override {
    constexpr double kLeastEssPerCoordinate = 3;
    const size_t dimension = state.dimension();
    if (state.has_fair_fit() || state.has_trained_flow) return flow_.reset();
    if (dimension < 2 || dimension > state.policy.most_quadratic_dimension ||
        state.modes.size() > state.policy.most_flow_modes ||
        effective_size(state.weights) < kLeastEssPerCoordinate * dimension)
      return;
    FlowSettings settings{.steps = 0};
    if (state.modes.size() > 1) settings.modes = state.modes;
    const Matrix& points = state.task.pilot.points;
    flow_ = fit_flow(points, state.weights, {}, settings, state.random.child("flow"));
    if (state.refits > 1)
      flow_ = flow_->with_base(grown_mixture(flow_->base(), flow_->to_base(points), state.weights,
                                             state.neglect, state));
  }

  std::vector<ProposalPart> parts(const ProposalState& /*state*/) const override {
    if (!flow_) return {};
    return {{[this](double tail) { return std::make_shared<Flow>(flow_->with_tails(tail)); }}};
  }

 private:
  std::optional<Flow> flow_;
};

class TrainedFlowBuilder final : public ProposalBuilder {
 public:
  std::string name() const override { return "train a flow"; }

  std::string wanted(const ProposalState& state) const override {
    const Policy& policy = state.policy;
    const size_t dimension = state.dimension();
    if (tried_ || state.modes.empty() || state.modes.size() > policy.most_flow_modes ||
        dimension < policy.least_trained_dimension || dimension > policy.most_trained_dimension ||
        state.inefficiency <= policy.training_inefficiency ||
        (dimension <= policy.tempers_first_dimension && state.can_temper()))
      return "";
    if (policy.trains_only_on_curves && state.target().traits().exact_gradient) {
      const Curvature found = curvature_of(state);
      const double by_chance = 0.3 + 0.02 * dimension;  // what a Gaussian's draws can show
      if (found.bends + found.funnels < by_chance) return "";
    }
    return fmt::format("the inefficiency is {:.3g}, in {} dimensions", state.inefficiency,
                       dimension);
  }

  size_t build(ProposalState& state) override {
    constexpr double kRoundShare = 0.9, kTailShare = 0.28;
    constexpr size_t kRounds = 2;
    tried_ = true;
    Context context = state.task.context;
    context.random = context.random.child("flow");
    flow_ = std::dynamic_pointer_cast<const Flow>(
        fit_normalising_flow_from(*state.task.search, context).density);
    if (!flow_) return 0;
    state.has_trained_flow = true;
    state.trained_share = kRoundShare;
    state.lean_on(std::make_shared<Flow>(flow_->with_tails(kTailShare)), kRoundShare);
    return kRounds;
  }

  std::vector<ProposalPart> parts(const ProposalState& /*state*/) const override {
    if (!flow_) return {};
    return {{.fit = [this](double tail) { return std::make_shared<Flow>(flow_->with_tails(tail)); },
             .is_trained = true}};
  }

 private:
  bool tried_ = false;
  std::shared_ptr<const Flow> flow_;
};

}  // namespace

Curvature curvature_of(const ProposalState& state) {
  constexpr double kLeastEssShare = 0.05;
  constexpr size_t kPoints = 2000;
  WeightedSample flat = state.adaptation->all();
  flat.log_weights = log_each(flattened_weights(flat.log_weights, kLeastEssShare * flat.size()));
  const WeightedSample few = flat.thinned(kPoints, state.random.child("curves"));
  const QuadraticMap curved(few.points, few.weights(), few.ess(), true);
  const QuadraticMap straight(few.points, few.weights(), few.ess(), false);
  return {curved.log_jacobian() - straight.log_jacobian(), curved.funnel_gain()};
}

std::unique_ptr<ProposalBuilder> quadratic_map_builder() {
  return std::make_unique<QuadraticMapBuilder>();
}

std::unique_ptr<ProposalBuilder> trained_flow_builder() {
  return std::make_unique<TrainedFlowBuilder>();
}

}  // namespace retrodict::impl
