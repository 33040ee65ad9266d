#pragma once

// With a simulator, a pool's draws are kept beside its answers, so that a later run with another
// prior pays only for what they lack. See docs/simulators.md for the format.

#include "auto/batch.h"
#include "auto/pilot.h"
#include "contract/archive.h"
#include "problem/problem.h"

namespace retrodict::impl {

class StoredDraws {
 public:
  /// The draws of earlier runs for these candidates' likelihood. A run that repeats an earlier one
  /// sees only what that one saw, so that it replays it exactly.
  StoredDraws(const std::vector<CandidatePtr>& candidates, const Context& context);

  size_t run_count() const { return runs_.size(); }

  /// The stored draws as a pilot for a prior, if they have explored all of it; otherwise empty.
  Pilot pilot_for(const TargetPtr& target, const Random& random) const;

  /// Each stored run, weighed for the targets, with the trust that each can put in it. `pilots`
  /// are in the targets' coordinates; a target whose pilot is null trusts none.
  std::vector<std::pair<Batch, Vector>> weighed(const std::vector<TargetPtr>& targets,
                                                const std::vector<const Pilot*>& pilots) const;

  /// Commits fresh draws that were made for these targets.
  void keep(const Batch& batch, const std::vector<TargetPtr>& targets) const;

 private:
  struct Run {
    Batch batch;
    Vector lower, upper;  ///< the widest bounds among the priors that it was made for
  };
  Archive* archive_ = nullptr;
  std::string topic_;
  double signature_ = 0;
  std::vector<Run> runs_;
};

}  // namespace retrodict::impl
