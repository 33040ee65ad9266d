#pragma once

#include "importance/adaptation.h"

namespace retrodict::impl {

/// A plain adaptive proposal, for `importance` and the audit: a Gaussian mixture and a quadratic
/// map for the draws so far, beside a defensive part that never changes (Hesterberg 1995).
class MixtureFitter : public ProposalFitter {
 public:
  /// The first proposal is `defensive` alone.
  MixtureFitter(DensityPtr defensive, double adequate_inefficiency, Random random)
      : defensive_(defensive),
        proposal_(std::move(defensive)),
        adequate_(adequate_inefficiency),
        random_(random) {}

  DensityPtr proposal() const override { return proposal_; }
  bool is_adequate(const Adaptation& state, double loss) const override;
  bool refit(const Adaptation& state) override;

 private:
  DensityPtr defensive_, proposal_;
  double adequate_;
  Random random_;
  double last_log_evidence_ = kNaN;
};

}  // namespace retrodict::impl
