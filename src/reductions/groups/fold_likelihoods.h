#pragma once

// A posterior hardly changes when one group is left out, except in that group's own effects, where
// it changes too much to be reweighted. So those are integrated out (Merkle, Furr and Rabe-Hesketh
// 2019).

#include <map>

#include "problem/problem.h"

namespace retrodict::impl {

/// log p(observations | shared parameters), for the groups that lie wholly within one fold.
class FoldLikelihoods {
 public:
  /// `owners` has each observation's fold, and `parameters` a column for each point. It covers no
  /// observation where there are no such groups. Throws Stopped.
  FoldLikelihoods(const Candidate& candidate, Indices owners, const Matrix& parameters,
                  const Context& context);

  /// As given, but with no fold for the observations that it covers.
  const Indices& owners_of_rest() const { return owners_; }
  /// `values` has a row for each fold from `first` on.
  void add_to(Matrix& values, size_t first) const;

 private:
  Indices owners_;
  std::map<size_t, Vector> by_fold_;  ///< at each distinct value of the shared parameters
  Indices places_;                    ///< of each point among those
};

}  // namespace retrodict::impl
