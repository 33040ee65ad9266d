#pragma once

#include <cstdlib>

#include "problem/problem.h"

namespace retrodict::impl {

/// Loads a problem and evaluates it, with its gradient, at the centre of its first prior.
inline void exercise(const Description& description) {
  const TargetPtr target = load_problem(description).candidates.front()->target();
  const Evaluation at =
      target->evaluate(Matrix::repeat(target->traits().centre), Target::Extra::gradient);
  if (!(at.log_likelihood[0] < kInfinity) || !(at.log_prior[0] < kInfinity)) std::abort();
}

}  // namespace retrodict::impl
