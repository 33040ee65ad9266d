#pragma once

#include "auto/explorer.h"
#include "auto/measure.h"

namespace retrodict::impl {

/// Candidates with one likelihood, and the proposals that serve them. A leader is explored with
/// model runs of its own. A follower needs none, since its posterior is nowhere much denser than
/// the leaders', or since stored draws cover it.
class Pool {
 public:
  struct Member {
    size_t candidate = 0;  ///< the caller's number for it
    TargetPtr target;
    std::unique_ptr<Explorer> explorer;  ///< of a leader
    Pilot pilot;                         ///< of a follower
    std::optional<Shaper> shaper;        ///< where a follower has a proposal of its own
    const Pilot& known() const { return explorer ? explorer->pilot() : pilot; }
  };
  std::vector<Member> members;

  /// What the leaders' runs say of another candidate; empty unless it can follow them.
  Pilot follow(const Target& target, const Context& context) const;
  size_t leaders() const;

  /// A leader's exploring rounds, weighed for every member, with the trust that each can put in
  /// them. Each round was drawn from a proposal fixed beforehand, so it too estimates the evidence.
  std::vector<std::pair<Batch, Vector>> weighed_rounds(const Member& leader) const;

  /// Fits proposals for the followers that need one, and chooses the shares.
  Plan plan(const Context& context);
};

}  // namespace retrodict::impl
