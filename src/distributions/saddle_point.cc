#include "distributions/saddle_point.h"

#include <algorithm>

#include "distributions/special.h"

namespace retrodict::impl {
namespace {

/// log Poisson(k; k), by Stirling's series where k is large.
Node log_poisson_peak(Node k) {
  const Node r = 1 / k;
  return select(
      less(k, 100), times(k, log(k)) - k - log_gamma(k + 1),
      -0.5 * (kLogTwoPi + log(k)) - r * (1.0 / 12 - square(r) * (1.0 / 360 - square(r) / 1260)));
}

/// log Poisson(k; mean) − log Poisson(k; k), with surplus = mean − k.
Node log_poisson_fall(Node k, Node log_mean, Node surplus) {
  const Node divisor = select(k, k, 1);
  const Node share = surplus / divisor;
  return times(k, select(less(share, -0.5), log_mean - log(divisor), log1p(share))) - surplus;
}

}  // namespace

bool is_huge(Node count) {
  constexpr double kLeastHuge = 1e5;  // the usual forms err by 1e-10 a datum here
  return count.is_constant() && std::ranges::max(count.values()) > kLeastHuge;
}

Terms poisson_saddle_point(Node count, Node mean) {
  return {log_poisson_fall(count, log(mean), mean - count), log_poisson_peak(count)};
}

// Binomial(k; n, p) = Poisson(k; n p) Poisson(n − k; n q) / Poisson(n; n)
Terms binomial_saddle_point(const TrialOutcome& success, const TrialOutcome& failure,
                            Node surplus) {
  const Node trials = success.count + failure.count;
  return {
      log_poisson_fall(success.count, log(trials) + success.log_probability, surplus),
      log_poisson_fall(failure.count, log(trials) + failure.log_probability, -surplus),
      log_poisson_peak(success.count) + log_poisson_peak(failure.count) - log_poisson_peak(trials)};
}

}  // namespace retrodict::impl
