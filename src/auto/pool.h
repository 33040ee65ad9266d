#pragma once

// Candidates with one likelihood, and the proposals that serve them. A leader is explored with
// model runs of its own. A follower needs none, since its posterior is nowhere much denser than the
// leaders', or since stored draws cover it.

#include "auto/exploration.h"
#include "importance/measure.h"
#include "importance/mixture_weights.h"
#include "importance/shared_points.h"

namespace retrodict::impl {

/// Draws of the parameters from a mixture of several candidates' proposals.
class PoolSource : public BatchSource {
 public:
  explicit PoolSource(std::vector<const Task*> tasks);
  /// The proposal is in the target's coordinates.
  void add(TargetPtr target, DensityPtr proposal);

  Batch draw(size_t count, Random random) const override;
  void aim(const Vector& needs) override;

 private:
  struct Part {
    TargetPtr target;
    DensityPtr density;
  };
  std::vector<const Task*> tasks_;
  std::vector<Part> parts_;
  Vector shares_{1};
  std::vector<MixtureWeightObjective> objectives_;  ///< by task, once there is something to choose
  std::vector<Matrix> log_densities_;               ///< by task: each part's, at its pilot
};

class Pool {
 public:
  explicit Pool(const Policy& policy) : policy_(policy) {}

  struct Member {
    Task* task = nullptr;
    std::unique_ptr<Exploration> exploration;  ///< of a leader
    std::vector<const Task*> leaders;          ///< of a follower
    DensityPtr proposal;                       ///< where a follower has one of its own
  };
  std::vector<Member> members;

  size_t leaders() const;
  std::vector<TargetPtr> targets() const;
  /// Gives a newcomer a pilot from the leaders' runs, if it can follow them.
  bool follow(Member& newcomer) const;
  /// Each round was drawn from a proposal fixed beforehand, so it too estimates every evidence.
  std::vector<Batch> exploring_rounds(const Member& member) const;
  /// Fits proposals for the followers that need one, and chooses the shares.
  PoolSource source(const Random& random);

 private:
  const Policy& policy_;
};

}  // namespace retrodict::impl
