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

Matrix ChainRecord::fields(size_t first, size_t count) const {
  const size_t length = transitions() / stride_;
  Matrix result(count, chains_.size() * length);
  for (size_t chain = 0; chain < chains_.size(); ++chain) {
    for (size_t t = 0; t < length; ++t) {
      const double* state = &chains_[chain].states[t * width_ + first];
      for (size_t i = 0; i < count; ++i) result(i, chain * length + t) = state[i];
    }
  }
  return result;
}

ChainDraws ChainRecord::draws(const MixturePreconditioner& preconditioner) const {
  const Vector labels = fields(kChartField, 1).values();
  const Indices charts(labels.begin(), labels.end());
  return {.chains = chains_.size(),
          .points = preconditioner.place(
              fields(kPositionField, preconditioner.target().dimension()), charts),
          .log_likelihood = fields(kLikelihoodField, 1).values(),
          .log_posterior = fields(kPosteriorField, 1).values(),
          .charts = charts};
}

Matrix ChainRecord::scores(const MixturePreconditioner& preconditioner,
                           const ChainDraws& draws) const {
  const size_t dimension = draws.points.rows();
  return preconditioner.place_gradients(fields(kPositionField + dimension, dimension),
                                        draws.charts);
}

}  // namespace retrodict::impl::mcmc
