// For a posterior that no proposal fits: NUTS with bridge sampling, and SMC.

#include "auto/routes/route.h"
#include "methods/mcmc/chain_methods.h"
#include "methods/population/population.h"
#include "methods/transport/smc.h"
#include "modes/heavy_modes.h"
#include "modes/survey.h"

namespace retrodict::impl {
namespace {

/// A method that serves one candidate with runs of its own.
class SamplerRoute : public Route {
 public:
  Suitability consider(const Task& task, const Policy& policy) const final {
    if (!task.search || (task.search->modes.empty() && task.pilot.empty())) return {};
    const Budget& budget = task.context.budget;
    if (budget.remaining() < policy.least_route_runs) return {false, "too few model runs are left"};
    if (task.inference.flagged() && budget.remaining() < budget.spent())
      return {false, "a route has failed, and under half of the budget is left"};
    return consider_target(task, task.target->traits(), policy);
  }

  void solve(const std::vector<Task*>& tasks, const Policy& /*policy*/,
             Matrix& /*correlation*/) const final {
    for (Task* task : tasks) {
      Context context = task->context;
      if (task->target->traits().proper)
        context.tolerance = context.tolerance.value_or(kDefaultTolerance);
      Inference found{.route = name()};
      try {
        found = run(*task, context);
      } catch (const Stopped& stop) {
        found.warnings.push_back(stopped_flag(stop));
      }
      task->finished = !found.flagged() || is_last_resort();
      if (task->finished || task->inference.sample.parameters.cols() == 0)
        task->inference = std::move(found);
    }
  }

 private:
  virtual Suitability consider_target(const Task& task, const TargetTraits& traits,
                                      const Policy& policy) const = 0;
  virtual Inference run(const Task& task, const Context& context) const = 0;
  virtual bool is_last_resort() const { return false; }
};

class ChainRoute final : public SamplerRoute {
 public:
  explicit ChainRoute(bool before_tempering) : before_tempering_(before_tempering) {}
  std::string name() const override { return "nuts"; }

 private:
  Suitability consider_target(const Task& task, const TargetTraits& traits,
                              const Policy& policy) const override {
    if (!traits.proper) return {true, "no proposal fits, and tempering needs a proper prior"};
    if (!traits.exact_gradient)
      return {false, before_tempering_ ? "the model has no derivatives" : ""};
    if (!before_tempering_) return {true, "tempering has not served"};
    if (task.search->in_funnel) return {true, "only chains can find the bulk of a funnel"};
    if (task.doubts.empty() &&
        heavy_modes(*task.search, policy.most_modes).components.size() <= policy.most_chain_modes)
      return {true, "no proposal fits, and there are derivatives and few modes"};
    return {false, "there may be many modes"};
  }

  Inference run(const Task& task, const Context& context) const override {
    Inference inference = run_nuts_from(*task.search, context);
    inference.route = inference.log_evidence ? "nuts + bridge" : "nuts";
    return inference;
  }

  bool before_tempering_;
};

class PopulationRoute final : public SamplerRoute {
 public:
  std::string name() const override { return "population"; }

 private:
  Suitability consider_target(const Task& task, const TargetTraits& /*traits*/,
                              const Policy& /*policy*/) const override {
    if (!is_sloppy(*task.target)) return {};
    return {true, "no proposal fits, the priors are wide, and a gradient takes many solves"};
  }
  Inference run(const Task& task, const Context& context) const override {
    return run_population_from(*task.search, context);
  }
  /// The other routes would take many times longer to fail.
  bool is_last_resort() const override { return true; }
};

class TemperingRoute final : public SamplerRoute {
 public:
  std::string name() const override { return "smc"; }

 private:
  Suitability consider_target(const Task& task, const TargetTraits& traits,
                              const Policy& /*policy*/) const override {
    if (traits.exact_gradient && task.search->is_low_rank())
      return {false, "its moves need dense matrices, and there are too many parameters"};
    return {traits.proper, traits.proper ? "no other route has served" : ""};
  }
  Inference run(const Task& task, const Context& context) const override {
    return run_smc_from(*task.search, context);
  }
};

}  // namespace

const Route& chain_route(bool before_tempering) {
  static const ChainRoute kBefore(true), kAfter(false);
  return before_tempering ? kBefore : kAfter;
}

const Route& population_route() {
  static const PopulationRoute kRoute;
  return kRoute;
}

const Route& tempering_route() {
  static const TemperingRoute kRoute;
  return kRoute;
}

}  // namespace retrodict::impl
