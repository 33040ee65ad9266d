#pragma once

#include "methods/mcmc/preconditioner.h"

namespace retrodict::impl::mcmc {

/// Chains of equal length, one after another, in the target's coordinates.
struct ChainDraws {
  size_t chains = 1;
  Matrix points;
  Vector log_likelihood, log_posterior;
  Indices charts;
  Matrix scores;  ///< where asked for, and the chains use gradients

  size_t size() const { return points.cols(); }
};

/// The states that the chains have passed through, thinned evenly to a bounded number.
class ChainRecord {
 public:
  /// `capacity` is in states of one chain.
  ChainRecord(size_t chains, size_t capacity) : chains_(chains), capacity_(capacity) {}

  void record(size_t chain, const Walker& walker);
  /// Thins what is held and what is to come, so that `more` transitions of each chain fit.
  void make_room(size_t more);
  /// Forgets the states, and goes on thinning as before.
  void clear();

  /// Of each chain, since the last `clear`.
  size_t transitions() const;
  /// As many as fit with no further thinning.
  size_t most_transitions() const { return capacity_ * stride_; }
  size_t stride() const { return stride_; }
  /// The atlas must be the one in which the states were recorded.
  ChainDraws draws(const MixturePreconditioner& preconditioner) const;
  /// Thinned evenly to about `most`.
  ChainDraws scored_draws(const MixturePreconditioner& preconditioner, size_t most) const;

 private:
  struct Log {
    size_t transitions = 0;
    Vector states;  ///< `width_` numbers each: the scalars, the position, the gradient
  };
  /// Of each chain's last state in `every`.
  Matrix fields(size_t first, size_t count, size_t every) const;
  ChainDraws thinned_draws(const MixturePreconditioner& preconditioner, size_t every) const;

  std::vector<Log> chains_;
  size_t capacity_;
  size_t stride_ = 1;
  size_t width_ = 0;
};

}  // namespace retrodict::impl::mcmc
