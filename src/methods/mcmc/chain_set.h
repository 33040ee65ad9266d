#pragma once

#include "methods/mcmc/fit_affine_map.h"
#include "methods/mcmc/kernel.h"

namespace retrodict::impl::mcmc {

/// What tells one chain method from another.
struct ChainPlan {
  std::string route;
  std::shared_ptr<ChainKernel> kernel;
  StepSize step;
  size_t chains = 8;
  size_t pace = 1;  ///< transitions that give about one independent draw of a Gaussian
  Metric metric = Metric::dense;
  std::optional<AffineMap> fixed_frame;  ///< used for every mode, and never adapted
  bool may_shorten_steps = false;        ///< in answer to divergences
};

/// Several chains that share their frames, their step size and each call of the model. Whatever
/// moves them throws Stopped.
class ChainSet {
 public:
  /// `capacity` bounds the states kept of each chain.
  ChainSet(const TargetPtr& target, const std::vector<Component>& modes, ChainPlan plan,
           size_t capacity, const Random& random);

  /// Puts the chains at the points, in the first chart; with none, scatters them about the modes.
  void start(const std::vector<Component>& modes, const Matrix& points);
  void advance(size_t transitions);
  /// Tunes the step size over that many transitions, which replace the history.
  void tune(size_t transitions);
  /// Fits the frames to the history, and forgets it.
  void adapt_frames();
  /// Begins a new history and tally.
  void forget();
  /// Aims at a higher acceptance; false if it is already as high as is of any use.
  bool shorten_steps();

  const ChainState& state() const { return state_; }
  const ChainPlan& plan() const { return plan_; }
  ChainDraws draws() const { return state_.history.draws(state_.preconditioner); }
  Matrix present_points() const;
  /// Those that frames are fitted to, with their scores.
  ChainDraws fitting_draws() const;
  /// The charts as the history would have them, under the given metric.
  std::vector<Chart> fitted_charts(Metric metric) const;

 private:
  void jump_between_modes();
  void redraw_charts();
  void scatter(const std::vector<Component>& modes);

  ChainPlan plan_;
  ChainState state_;
};

}  // namespace retrodict::impl::mcmc
