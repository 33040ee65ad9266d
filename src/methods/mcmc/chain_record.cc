#include "methods/mcmc/chain_record.h"

#include <algorithm>

namespace retrodict::impl::mcmc {
namespace {

enum StateField : size_t { kChartField, kLikelihoodField, kPosteriorField, kPositionField };

}  // namespace

void ChainRecord::record(size_t chain, const Walker& walker) {
  Log& log = chains_[chain];
  if (++log.transitions % stride_ != 0) return;
  width_ = kPositionField + walker.position.size() + walker.gradient.size();
  log.states.insert(log.states.end(), {static_cast<double>(walker.chart), walker.log_likelihood,
                                       walker.log_posterior});
  append(log.states, walker.position);
  append(log.states, walker.gradient);
}

void ChainRecord::make_room(size_t more) {
  while (transitions() + more > most_transitions()) {
    stride_ *= 2;
    for (Log& log : chains_) {
      const size_t kept = log.transitions / stride_;
      for (size_t i = 0; i < kept; ++i) {
        std::copy_n(&log.states[(2 * i + 1) * width_], width_, &log.states[i * width_]);
      }
      log.states.resize(kept * width_);
    }
  }
  for (Log& log : chains_) log.states.reserve((log.transitions + more) / stride_ * width_);
}

void ChainRecord::clear() {
  for (Log& log : chains_) {
    log.transitions = 0;
    log.states.clear();
  }
}

size_t ChainRecord::transitions() const {
  return std::ranges::min_element(chains_, {}, &Log::transitions)->transitions;
}

Matrix ChainRecord::fields(size_t first, size_t count, size_t every) const {
  constexpr size_t kBand = 64;  // of fields, whose rows then stay in the cache
  const size_t length = transitions() / stride_ / every;
  Matrix result(count, chains_.size() * length);
  for (size_t band = 0; band < count; band += kBand) {
    const size_t end = std::min(count, band + kBand);
    for (size_t chain = 0; chain < chains_.size(); ++chain) {
      for (size_t t = 0; t < length; ++t) {
        const double* state = &chains_[chain].states[((t + 1) * every - 1) * width_ + first];
        for (size_t i = band; i < end; ++i) result(i, chain * length + t) = state[i];
      }
    }
  }
  return result;
}

ChainDraws ChainRecord::thinned_draws(const MixturePreconditioner& preconditioner,
                                      size_t every) const {
  const Vector labels = fields(kChartField, 1, every).values();
  const Indices charts(labels.begin(), labels.end());
  return {.chains = chains_.size(),
          .points = preconditioner.place(
              fields(kPositionField, preconditioner.target().dimension(), every), charts),
          .log_likelihood = fields(kLikelihoodField, 1, every).values(),
          .log_posterior = fields(kPosteriorField, 1, every).values(),
          .charts = charts};
}

ChainDraws ChainRecord::draws(const MixturePreconditioner& preconditioner) const {
  return thinned_draws(preconditioner, 1);
}

ChainDraws ChainRecord::scored_draws(const MixturePreconditioner& preconditioner,
                                     size_t most) const {
  const size_t every = std::max<size_t>(1, chains_.size() * (transitions() / stride_) / most);
  ChainDraws draws = thinned_draws(preconditioner, every);
  const size_t dimension = draws.points.rows();
  if (preconditioner.with_gradient()) {
    draws.scores = preconditioner.place_gradients(
        fields(kPositionField + dimension, dimension, every), draws.charts);
  }
  return draws;
}

}  // namespace retrodict::impl::mcmc
