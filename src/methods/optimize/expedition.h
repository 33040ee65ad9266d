#pragma once

#include "methods/optimize/search.h"
#include "methods/optimize/stepper.h"

namespace retrodict::impl {

/// A mode in a landscape's coordinates.
struct Peak : Mode {
  bool from_start = false;  ///< the user's own start led here
};

struct ClimbRules {
  bool by_height = false;    ///< peaks matter by their height, and not by their mass
  bool measure = true;       ///< peaks that matter get their true curvature
  double tolerance = 1e-10;  ///< the gain in log density that is not worth a step
  size_t patience = 8;       ///< steps before a climb can be given up as hopeless
  size_t most_steps = 200;
  size_t most_evaluations = std::numeric_limits<size_t>::max();
};

/// Climbs that advance together, one batch of points a step, and the peaks that they have found.
class Expedition {
 public:
  Expedition(Landscape& landscape, const ClimbRules& rules)
      : landscape_(landscape), rules_(rules) {}

  /// A climb from the user's start is never given up, and takes short steps at first, so that it
  /// stays in the basin that the user meant.
  void add_start(Vector point, bool users = false);
  /// Climbs until every start has ended. If it throws Stopped, `peaks` holds what was known.
  void climb();

  /// The best first.
  const std::vector<Peak>& peaks() const { return peaks_; }
  double worth(const Mode& peak) const {
    return rules_.by_height ? peak.log_density : peak.log_mass;
  }
  bool exhausted() const { return landscape_.spent() >= rules_.most_evaluations; }

 private:
  struct Climb {
    Vector start;
    bool users = false;
    bool escaped = false;  ///< it began beside a saddle
    bool scoring = false;
    std::unique_ptr<Stepper> stepper;
    Vector heights;  ///< after each step
  };

  void step_all();
  void advance(Climb& climb, Probe probe) const;
  bool ended(const Climb& climb) const;
  bool hopeless(const Climb& climb) const;
  Peak* peak_near(const Probe& probe, bool ended);
  /// Counts the climb towards a known peak, if it has come to one.
  bool merge(const Climb& climb, bool ended);
  void settle(const Climb& climb, bool may_measure);
  void take_newton_step(Peak& peak, const Matrix& factor, const Vector& gradient);
  void settle_best_unfinished();

  Landscape& landscape_;
  ClimbRules rules_;
  std::vector<Climb> climbs_, waiting_;
  std::vector<Peak> peaks_;
};

}  // namespace retrodict::impl
