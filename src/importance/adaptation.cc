#include "importance/adaptation.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "importance/mixture_weights.h"

namespace retrodict::impl {
namespace {

/// log(share × eᵃ + (1 − share) × eᵇ)
Vector log_mean(const Vector& a, double share, const Vector& b) {
  return log_mixture(Matrix::from_rows({a, b}), {share, 1 - share});
}

}  // namespace

double ProposalFitter::loss(const Adaptation& state) { return state.inefficiency(); }

Adaptation::End Adaptation::run(ProposalFitter& fitter, size_t most_rounds) {
  double best = kInfinity;
  stalled_ = 0;
  for (size_t round = 0; round < most_rounds; ++round) {
    budget_.require(1);
    if (all_.size() >= schedule.most_draws) return End::out_of_draws;
    // Half of the budget is always left for measuring.
    const size_t count = std::min({schedule.round_size, schedule.most_draws - all_.size(),
                                   std::max<size_t>(budget_.remaining() / 2, 1)});
    draw_round(fitter.proposal(), count);
    if (pilot_.empty()) return End::no_weight;
    const double loss = fitter.loss(*this);
    stalled_ = loss < schedule.least_gain * best || loss == kInfinity ? 0 : stalled_ + 1;
    best = std::min(best, loss);
    if (fitter.is_adequate(*this, loss)) return End::adequate;
    if (count < schedule.round_size) return End::out_of_draws;
    if (stalled_ > schedule.patience) return End::stalled;
    schedule.round_size *= schedule.growth;
    if (fitter.refit(*this)) return End::adequate;
  }
  return End::out_of_rounds;
}

void Adaptation::draw_round(const DensityPtr& proposal, size_t count) {
  Random random = random_.child("round").child(rounds_.size());
  WeightedSample own = draw_weighted(*target_, *proposal, count, random);
  WeightedSample fresh = own;
  double pooled = count;
  for (const Round& round : rounds_) {
    budget_.require(0);
    pooled += round.draws.size();
    fresh.log_proposal = log_mean(round.proposal->log_density(own.points),
                                  round.draws.size() / pooled, fresh.log_proposal);
  }
  fresh.log_weights = log_ratios(own.log_posterior(), fresh.log_proposal);
  if (!all_.empty()) {
    const Vector log_posterior = all_.log_posterior();
    all_.log_proposal =
        log_mean(proposal->log_density(all_.points), count / pooled, all_.log_proposal);
    all_.log_weights = log_ratios(log_posterior, all_.log_proposal);
  }
  all_.append(fresh);
  rounds_.push_back({proposal, std::move(own)});
  pilot_ = thinned(all_);
  inefficiency_ = count / rounds_.back().draws.ess();
  if (rounds_.size() == 1 || pilot_.empty()) return;
  inefficiency_ =
      std::max(inefficiency_, inefficiency_for(pilot_, proposal->log_density(pilot_.points)));
}

WeightedSample Adaptation::thinned(const WeightedSample& draws) const {
  // Enough to fit a few dozen Gaussians, at a cost that does not grow with the rounds.
  const size_t most = 2000 + 200 * std::min<size_t>(target_->dimension(), 50);
  return draws.thinned(most, random_.child("pilot").child(rounds_.size()));
}

WeightedSample Adaptation::tempered_pilot(double power) const {
  return thinned(all_.reweighted(power * all_.log_posterior()));
}

}  // namespace retrodict::impl
