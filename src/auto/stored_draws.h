#pragma once

// With a simulator, a pool's draws are kept beside its answers, so that a later run with another
// prior pays only for what they lack. See docs/simulators.md for the format.

#include "auto/task.h"
#include "importance/estimator.h"

namespace retrodict::impl {

class StoredDraws {
 public:
  /// The draws of earlier runs for these tasks' likelihood. A run that repeats an earlier one
  /// sees only what that one saw, so that it replays it exactly.
  explicit StoredDraws(const std::vector<Task*>& tasks);

  bool has_archive() const { return archive_ != nullptr; }
  size_t run_count() const { return runs_.size(); }

  /// The stored draws as a pilot for a prior, if they have explored all of it; otherwise empty.
  WeightedSample pilot_for(const Target& target, const Random& random) const;

  /// Each stored run, weighted for the targets by how well it covers each one's task's pilot. A
  /// target whose task is null gets nothing from them.
  std::vector<Batch> batches(const std::vector<TargetPtr>& targets,
                             const std::vector<const Task*>& tasks) const;

  /// Commits fresh draws that were made for these targets.
  void keep(const WeightedSample& fresh, const std::vector<TargetPtr>& targets) const;

 private:
  struct Run {
    WeightedSample draws;  ///< of the parameters, with no prior
    Vector lower, upper;   ///< the widest bounds among the priors that it was made for
  };
  Archive* archive_ = nullptr;
  std::string topic_;
  double signature_ = 0;
  std::vector<Run> runs_;
};

/// Whether every task with a simulator could meet its targets from the stored draws, and at most
/// so many more.
bool stored_draws_suffice(std::vector<Task> tasks, double most_more);

}  // namespace retrodict::impl
