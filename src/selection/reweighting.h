#pragma once

#include "problem/problem.h"

namespace retrodict::impl {

/// How the evidence changes from one candidate to a retuned one, by one fixed sample.
class Reweighting {
 public:
  Reweighting(CandidatePtr base, const Sample& sample, size_t most_points, Random random);
  /// For a candidate whose every parameter is integrated in closed form: no sample, and no noise.
  explicit Reweighting(const Candidate& base);

  /// For a penalised candidate: the same for its `penalised_prior`, whose change is divided out.
  void normalise_by(Reweighting prior);

  struct Change {
    double log_ratio = -kInfinity;
    double efficiency = 0;  ///< the share of the sample that still counts
  };
  /// Either the draws stay and their weights change, which suits strong data; or the draws move
  /// with the prior, keeping their quantiles, which suits weak data but runs the model again.
  enum class Way { hold_draws, hold_quantiles };
  Change change(const Candidate& other, Way way) const;
  /// The way with the less noise, judged by candidates a small step away.
  Way best_way(const std::vector<CandidatePtr>& neighbours) const;

 private:
  Change unnormalised_change(const Candidate& other, Way way) const;
  Vector log_changes(const Candidate& other, Way way) const;

  CandidatePtr base_;
  std::optional<double> exact_;  ///< the base's log evidence, in place of all the rest
  Matrix parameters_, normals_;
  Vector weights_, log_likelihood_, log_prior_, penalties_;
  std::shared_ptr<const Reweighting> prior_;
  bool rounded_ = false;  ///< some draws lie on a bound, so their prior density is unknown
};

}  // namespace retrodict::impl
