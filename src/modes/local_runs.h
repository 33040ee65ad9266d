#pragma once

#include "modes/search.h"
#include "optimize/stepper.h"

namespace retrodict::impl {

/// A mode in a landscape's coordinates.
struct Peak : Mode {
  bool from_start = false;  ///< the user's own start led here
};

struct LocalRunRules {
  bool by_height = false;    ///< peaks matter by their height, and not by their mass
  bool measure = true;       ///< peaks that matter get their true curvature
  double tolerance = 1e-10;  ///< the gain in log density that is not worth a step
  size_t patience = 8;       ///< steps before a climb can be given up as hopeless
  size_t most_steps = 200;
  size_t most_evaluations = std::numeric_limits<size_t>::max();
};

/// Climbs that advance together, one batch of points a step, and the peaks that they have found.
class LocalRuns {
 public:
  LocalRuns(ScaledObjective& objective, const LocalRunRules& rules)
      : objective_(objective), rules_(rules) {}

  /// A climb from the user's start is never given up, and takes short steps at first, so that it
  /// stays in the basin that the user meant.
  void add_start(Vector point, bool users = false);
  /// Climbs until every start has ended. If it throws Stopped, `peaks` holds what was known.
  void run();

  /// The best first.
  const std::vector<Peak>& peaks() const { return peaks_; }
  double worth(const Mode& peak) const {
    return rules_.by_height ? peak.log_density : peak.log_mass;
  }
  bool exhausted() const { return objective_.spent() >= rules_.most_evaluations; }

 private:
  struct LocalRun {
    Vector start;
    bool users = false;
    bool escaped = false;  ///< it began beside a saddle
    bool scoring = false;
    std::unique_ptr<Stepper> stepper;
    Vector log_densities;  ///< after each step
  };

  void step_all();
  void advance(LocalRun& run, Probe probe) const;
  bool ended(const LocalRun& run) const;
  bool hopeless(const LocalRun& run) const;
  Peak* peak_near(const Probe& probe, bool ended);
  /// Counts the climb towards a known peak, if it has come to one.
  bool merge(const LocalRun& run, bool ended);
  void settle(const LocalRun& run, bool may_measure);
  void take_newton_step(Peak& peak, const Matrix& factor, const Vector& gradient);
  void settle_best_unfinished();

  ScaledObjective& objective_;
  LocalRunRules rules_;
  std::vector<LocalRun> runs_, waiting_;
  std::vector<Peak> peaks_;
};

}  // namespace retrodict::impl
