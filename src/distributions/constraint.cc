#include "distributions/constraint.h"

namespace retrodict::impl {

Node without_bounds(const Distribution& prior, Node x) {
  if (prior.lower && prior.upper) return log(x - prior.lower) - log(prior.upper - x);
  if (prior.lower) return log(x - prior.lower);
  return prior.upper ? log(prior.upper - x) : x;
}

Node within_bounds(const Distribution& prior, Node v) {
  if (prior.lower && prior.upper) return prior.lower + (prior.upper - prior.lower) * inv_logit(v);
  if (prior.lower) return prior.lower + exp(v);
  return prior.upper ? prior.upper - exp(v) : v;
}

Node log_stretch_of_bounds(const Distribution& prior, Node v) {
  if (prior.lower && prior.upper) {
    return total(log(prior.upper - prior.lower), v.size()) + sum(v - 2 * softplus(v));
  }
  return prior.lower || prior.upper ? sum(v) : v.graph().constant(0);
}

Pieces pieces_within_bounds(const Distribution& prior, Node x, Node v) {
  Pieces pieces;
  if (prior.lower && prior.upper) {
    if (prior.lower.is(0)) pieces.emplace_back(log(x), log(prior.upper) - softplus(-v));
    if (prior.upper.is(1)) pieces.emplace_back(log1p(-x), log1p(-prior.lower) - softplus(v));
  }
  pieces.emplace_back(x, within_bounds(prior, v));
  return pieces;
}

}  // namespace retrodict::impl
