#pragma once

#include "core/budget.h"

namespace retrodict::impl::groups {

/// Counts runs of the whole model against a budget. Once that has stopped a run, the few that are
/// needed to show what is known go free, as those for summaries do.
class RunMeter {
 public:
  explicit RunMeter(Budget& budget) : budget_(&budget) {}

  /// Throws Stopped.
  void charge(const Evaluations& runs) {
    budget_->require(runs.model);
    budget_->record(runs);
  }
  Budget& clock() { return *budget_; }
  /// Not while another thread uses it.
  void waive() { budget_ = &unlimited_; }

 private:
  Budget unlimited_;
  Budget* budget_;
};

}  // namespace retrodict::impl::groups
