#include "methods/mcmc/pilot.h"

#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl::mcmc {
namespace {

constexpr double kScatter = 0.5;  // of the prior's spread
constexpr size_t kRounds = 3;
constexpr size_t kWindow = 15;  // transitions; each round has two windows
/// The first frames are poor, and long trajectories in them would be wasted.
constexpr size_t kMostDepth = 7;

Matrix carried(const Matrix& points, const Target& from, const Target& to) {
  return to.from_parameters(from.to_parameters(points).points).points;
}

/// With independent coordinates.
Component gaussian_of(const Matrix& points) {
  Vector means(points.rows()), sds(points.rows());
  for (size_t i = 0; i < means.size(); ++i) {
    means[i] = sum(points.row(i)) / points.cols();
    for (const double value : points.row(i)) sds[i] += std::pow(value - means[i], 2);
    sds[i] = sds[i] > 0 ? std::sqrt(sds[i] / points.cols()) : 1;
  }
  return {1, std::move(means), Covariance::from_sds(std::move(sds))};
}

/// Moves to the coordinates that remove the funnel near the draws, if there are such.
ChainStart recentred(const TargetPtr& target, const Matrix& draws, const Matrix& ends) {
  const Component bulk = gaussian_of(draws);
  if (const TargetPtr better = target->partially_noncentred(bulk.mean)) {
    const Matrix moved = carried(draws, *target, *better);
    if (all_finite(moved.values()))
      return {better, {gaussian_of(moved)}, carried(ends, *target, *better)};
  }
  return {target, {bulk}, ends};
}

}  // namespace

ChainStart start_from_pilot(TargetPtr target, ChainPlan plan, const Context& context) {
  const auto origin = [&] { return target->traits().start.value_or(target->traits().centre); };
  if (TargetPtr guess = target->partially_noncentred(origin())) target = std::move(guess);
  ChainStart start{target,
                   {{1, origin(), Covariance::from_sds(kScatter * target->traits().scale)}}};
  plan.metric = Metric::diagonal;
  plan.kernel = make_nuts_kernel(kMostDepth);
  for (size_t round = 0; round < kRounds; ++round) {
    ChainSet chains(start.target, start.modes, plan, kWindow,
                    context.random.child("pilot").child(round));
    chains.start(start.modes, start.points);
    chains.tune(kWindow);
    chains.adapt_frames();
    chains.tune(kWindow);
    start = recentred(start.target, chains.draws().points, chains.present_points());
  }
  return start;
}

}  // namespace retrodict::impl::mcmc
