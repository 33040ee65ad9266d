#pragma once

#include "modes/laplace_fit.h"

namespace retrodict::impl {

/// From an objective's coordinates to its target's.
Mode to_target(Mode mode, const ScaledObjective& objective);

struct LocalRunRules {
  SearchPolicy policy;
  bool by_density = false;  ///< modes matter by their density, and not by their mass
  bool measure = true;      ///< modes that matter get their true curvature
  bool scores = true;       ///< runs use the Fisher information, where there is one
  bool for_chains = false;
  double tolerance = 1e-10;  ///< the gain in log density that is not worth a step
  size_t patience = 8;       ///< steps before a run can be given up as hopeless
  size_t most_steps = 200;
  size_t most_evaluations = std::numeric_limits<size_t>::max();
};

/// Local optimisers that advance together, one batch of points a step, and the modes that they have
/// found.
class LocalRuns {
 public:
  LocalRuns(ScaledObjective& objective, const LocalRunRules& rules)
      : objective_(objective), rules_(rules) {}

  /// A run from the user's start is never given up, and takes short steps at first, so that it
  /// stays in the basin that the user meant.
  void add_start(Vector point, bool users = false);
  /// Runs until every start has ended. If it throws Stopped, `modes` holds what was known.
  /// Gives the points at which the runs from `starts` ended.
  Matrix run_from(const Matrix& starts);

  ScaledObjective& objective() const { return objective_; }
  const LocalRunRules& rules() const { return rules_; }
  /// In the objective's coordinates, the best first.
  const std::vector<Mode>& modes() const { return modes_; }
  double worth(const Mode& mode) const {
    return rules_.by_density ? mode.log_density : mode.log_mass;
  }
  bool exhausted() const { return objective_.spent() >= rules_.most_evaluations; }

 private:
  struct LocalRun {
    Vector start;
    bool users = false;
    bool escaped = false;      ///< it began beside a saddle
    size_t column = SIZE_MAX;  ///< among the starts of `run_from`
    bool scoring = false;
    std::unique_ptr<Stepper> stepper;
    Vector log_densities;  ///< after each step
  };

  void step_all();
  void advance(LocalRun& run, Probe probe) const;
  bool ended(const LocalRun& run) const;
  bool hopeless(const LocalRun& run) const;
  Mode* mode_near(const Probe& probe, bool ended);
  /// Counts the run towards a known mode, if it has come to one.
  bool merge(const LocalRun& run, bool ended);
  bool shares_hill(const Mode& lower, const Mode& higher);
  void settle(const LocalRun& run, bool may_measure);
  LaplaceFit measure(const Stepper& stepper, Mode& mode);
  void take_newton_step(Mode& mode, const Covariance& covariance, const Vector& gradient);
  void settle_best_unfinished();

  ScaledObjective& objective_;
  LocalRunRules rules_;
  std::vector<LocalRun> runs_, waiting_;
  std::vector<Mode> modes_;
};

}  // namespace retrodict::impl
