#pragma once

#include "contract/inference.h"
#include "methods/mcmc/chain_record.h"
#include "methods/mcmc/linear_integral.h"

namespace retrodict::impl::mcmc {

/// The evidence by the optimal bridge (Meng and Wong 1996) between posterior draws and a proposal,
/// which must not have been fitted to any draws that are added later.
class Bridge {
 public:
  /// With a Gaussian mixture, each point is paired with its reflection in a component's centre,
  /// which removes the posterior's skew from the error (Meng and Schilling's third warp).
  /// With an `integral`, the proposal is for the coordinates that it leaves.
  Bridge(const Target& target, std::shared_ptr<const Density> proposal, Random random,
         std::shared_ptr<const LinearIntegral> integral = nullptr)
      : target_(&target),
        proposal_(std::move(proposal)),
        integral_(std::move(integral)),
        random_(random) {}

  /// Takes the chains' next draws, and new ones from the proposal to match. Throws Stopped.
  void add(const ChainDraws& draws);
  /// Takes more from the proposal alone. Throws Stopped.
  void add_proposed(size_t count);
  /// The error allows for the chains' autocorrelation. Nothing until both sides have overlapped.
  std::optional<Estimate> log_evidence() const;
  size_t posterior_draws() const { return from_chains_.values().size(); }
  size_t proposed_draws() const { return from_proposal_.size(); }

 private:
  Vector log_posterior_at(const Matrix& points) const;
  Vector log_ratios(const Matrix& points, const Vector& log_posterior) const;
  Vector paired_log_ratios(const Matrix& points, const Vector& log_posterior);

  const Target* target_;
  std::shared_ptr<const Density> proposal_;
  std::shared_ptr<const LinearIntegral> integral_;
  Random random_;
  // log (posterior / proposal) at each pair
  Matrix from_chains_;  ///< a row for each chain
  Vector from_proposal_;
};

}  // namespace retrodict::impl::mcmc
