#pragma once

#include "auto/goal.h"
#include "auto/history.h"
#include "auto/shaper.h"
#include "modes/search.h"

namespace retrodict::impl {

/// Explores one candidate's posterior with model runs of its own, until it has a proposal that
/// will do or finds that it cannot get one.
class Explorer {
 public:
  /// Begins with the search for modes, within `allowance` runs. Throws Stopped.
  Explorer(const TargetPtr& target, const Context& context, size_t allowance);

  /// Draws and refits, and trains a flow or tempers from the prior where that is not enough. Throws
  /// Stopped.
  void adapt();
  /// Adapts again with more draws, after measuring has found a neglected point.
  void adapt_again(const Vector& parameters);

  /// Whether importance sampling from the proposal is the way to go.
  bool succeeded() const;
  const Search& search() const { return search_; }
  const TargetPtr& target() const { return search_.target; }
  const Shaper& shaper() const { return shaper_; }
  const Pilot& pilot() const { return pilot_; }
  /// The draws that each effective draw is foreseen to cost.
  double cost() const { return cost_; }
  size_t heavy_mode_count() const { return heavy_count_; }
  std::string route() const;
  /// Doubts about lost modes that nothing has settled.
  const std::vector<Diagnostic>& doubts() const { return doubts_; }

  const std::vector<History::Round>& rounds() const { return history_.rounds(); }

 private:
  /// For the posterior raised to a power.
  Pilot pilot_for_power(double power) const;
  /// Gives the cost that the pilot foresees for the new proposal.
  double refit();
  void run_rounds(size_t most_rounds);
  /// Draws from the proposal, and gives the worse of its costs by those draws and by the pilot.
  double draw_round(size_t count);
  bool is_good_enough(double cost) const;
  bool should_bend() const;
  /// Gives up on a proposal that would all but never reach some of the tempered particles.
  void check_against_particles();
  void search_again();
  void try_harder();
  bool should_train() const;
  void train();
  bool can_temper() const;
  bool should_temper() const;
  void temper();

  Context context_;
  Search search_;
  Goal goal_;
  std::vector<Diagnostic> doubts_;
  size_t heavy_count_ = 0;
  Shaper shaper_;
  bool laplace_fits_ = false;
  bool searched_again_ = false;
  bool trained_ = false;
  bool tempered_ = false;
  double cost_ = kInfinity;
  size_t round_size_;

  History history_;
  Matrix particles_;
  Vector particle_heights_;
  Pilot pilot_;
};

}  // namespace retrodict::impl
