#include "methods/mcmc/bridge_proposal.h"

#include "core/linalg.h"
#include "density/fit_mixture.h"
#include "methods/mcmc/marginal_product.h"

namespace retrodict::impl::mcmc {
namespace {

constexpr double kLeastGain = 0.25;  // in log density: with less, a Gaussian's reflections win
constexpr size_t kJudgedDraws = 250;

/// Null where the charts do as well.
std::shared_ptr<const Density> better_product(const ChainSet& chains,
                                              const MixturePreconditioner& charts) {
  if (charts.target().dimension() <= kMostMixtureDimension || charts.charts().size() > 1 ||
      !charts.with_gradient())
    return nullptr;
  const ChainDraws draws = chains.fitting_draws();
  auto product =
      std::make_shared<MarginalProduct>(charts.charts()[0].map, draws.points, draws.scores);
  Indices spaced(kJudgedDraws);
  for (size_t k = 0; k < spaced.size(); ++k) spaced[k] = k * draws.size() / spaced.size();
  const Matrix judged = draws.points.columns(spaced);
  const Vector gains = product->log_density(judged) - charts.mixture().log_density(judged);
  const size_t clear = std::ranges::count_if(gains, [](double gain) { return gain > kLeastGain; });
  return 2 * clear > kJudgedDraws ? product : nullptr;
}

}  // namespace

std::shared_ptr<const Density> first_proposal(const ChainSet& chains) {
  const MixturePreconditioner& charts = chains.state().preconditioner;
  if (auto product = better_product(chains, charts)) return product;
  return std::make_shared<Mixture>(charts.mixture());
}

std::shared_ptr<const Density> improved_proposal(const ChainSet& chains, const ChainDraws& draws,
                                                 double ess, Metric metric, Random random) {
  MixturePreconditioner refitted = chains.state().preconditioner;
  refitted.set_charts(chains.fitted_charts(metric));
  if (auto product = better_product(chains, refitted)) return product;
  auto charts = std::make_shared<Mixture>(refitted.mixture());
  const size_t half = draws.size() / 2;
  if (metric != Metric::dense || ess < 4.0 * draws.points.rows()) return charts;
  auto fitted = std::make_shared<Mixture>(
      fit_mixture(draws.points.columns(0, half), {}, ess / 2, 12, random));
  const Matrix held_out = draws.points.columns(half, half);
  return sum(fitted->log_density(held_out)) > sum(charts->log_density(held_out)) ? fitted : charts;
}

Bridge integrating_bridge(const Target& target, std::shared_ptr<const LinearIntegral> integral,
                          const ChainDraws& draws, double ess, Random random) {
  const size_t length = draws.size() / draws.chains;
  Indices early, late;
  for (size_t n = 0; n < draws.size(); ++n) (n % length < length / 2 ? early : late).push_back(n);
  auto proposal = std::make_shared<Mixture>(
      fit_mixture(integral->rest_of(draws.points.columns(early)), {}, ess / 2, 12, random));
  Bridge bridge(target, std::move(proposal), random.child("draws"), std::move(integral));
  bridge.add({.chains = draws.chains,
              .points = draws.points.columns(late),
              .log_posterior = pick(draws.log_posterior, late)});
  return bridge;
}

}  // namespace retrodict::impl::mcmc
