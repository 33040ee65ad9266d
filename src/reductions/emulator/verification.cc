#include "reductions/emulator/verification.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "importance/weighted_sample.h"
#include "problem/model.h"

namespace retrodict::impl {
namespace {

/// `outputs` gives those of some consecutive points: all of them together might not fit in memory.
Densities densities(const Candidate& candidate, const Matrix& parameters,
                    const std::function<Matrix(size_t first, size_t count)>& outputs) {
  constexpr size_t kBlock = 128;
  const Target& target = *candidate.target();
  Mapped mapped = target.from_parameters(parameters);
  Densities found{{},
                  log_ratios(target.log_prior(mapped.points), mapped.log_jacobian),
                  std::move(mapped.log_jacobian)};
  for (size_t first = 0; first < parameters.cols(); first += kBlock) {
    const size_t count = std::min(kBlock, parameters.cols() - first);
    append(found.log_likelihood, target.forward()->log_likelihood(
                                     mapped.points.columns(first, count), outputs(first, count)));
  }
  return found;
}

/// The ratio of two sums of weights over the same draws, with its relative variance by the delta
/// method: Σ (vᵢ − wᵢ)², for the normalised weights.
struct Ratio {
  Ratio(const Vector& log_above, const Vector& log_below)
      : log_value(log_sum_exp(log_above) - log_sum_exp(log_below)) {
    const Vector above = normalised_weights(log_above), below = normalised_weights(log_below);
    if (!std::isfinite(log_value)) return;
    variance = std::pow(norm(above - below), 2);
    effective = std::min(effective_size(above), effective_size(below));
  }
  double log_value, variance = kInfinity, effective = 0;
};

/// Each point's squared distance from the mean, in sds, for each parameter.
Matrix squared_scores(Matrix points, const Vector& weights) {
  for (size_t i = 0; i < points.rows(); ++i) {
    const double mean = dot(points.row(i), weights);
    for (double& x : points.row(i)) x = (x - mean) * (x - mean);
    const double variance = dot(points.row(i), weights);
    for (double& x : points.row(i)) x = variance > 0 && variance < kInfinity ? x / variance : 1;
  }
  return points;
}

/// The greatest root mean square error of a derived quantity, over its sd at weighted runs.
std::pair<double, std::string> worst_quantity(const Candidate& candidate,
                                              std::shared_ptr<Emulator> emulator,
                                              const Matrix& parameters, const Vector& weights) {
  constexpr double kLeastSd = 1e-4;  // of its size: less than that does not show in a summary
  const NamedRows truth = candidate.quantities(parameters);
  const Matrix emulated =
      candidate.with_stand_in(std::move(emulator), nullptr)->quantities(parameters).values;
  std::pair<double, std::string> worst;
  for (size_t i = 0; i < emulated.rows(); ++i) {
    double total = 0, mean = 0, squares = 0, errors = 0;
    for (size_t p = 0; p < weights.size(); ++p) {
      const double value = truth.values(i, p), error = emulated(i, p) - value;
      if (!std::isfinite(error)) continue;
      total += weights[p], mean += weights[p] * value, squares += weights[p] * value * value;
      errors += weights[p] * error * error;
    }
    const double variance = std::max(squares - mean * mean / total, kLeastSd * kLeastSd * squares);
    if (errors > 0)
      worst = std::max(worst, {std::sqrt(errors / std::max(variance, errors)), truth.names[i]});
  }
  return worst;
}

/// The draws lean towards the tails, so they may all miss a peak that the emulator has made up. The
/// mass above the highest of them is judged by the other runs there, even those that it has learnt.
/// `at_draws` and `at_runs` are emulated log posteriors, and `gaps` the runs' log(true / emulated).
double error_above(double level, const Vector& at_draws, const Vector& at_runs,
                   const Vector& gaps) {
  double total = 0, count = 0;
  for (size_t p = 0; p < at_runs.size(); ++p) {
    if (at_runs[p] > level) total += std::fmin(std::abs(std::expm1(gaps[p])), 1), ++count;
  }
  const auto above = std::ranges::count_if(at_draws, [&](double x) { return x > level; });
  return count > 0 ? total / count * above / at_draws.size() : 0;
}

}  // namespace

Vector Densities::log_posterior() const {
  return log_ratios(log_likelihood + log_prior, -1.0 * log_jacobian);
}

bool has_forecasts(const Candidate& candidate) {
  const Model& model = *candidate.model();
  const std::scoped_lock lock(model.graph().mutex);
  return std::ranges::any_of(model.derived, [&](const NamedValue& value) {
    return depends_on(value.second.node, {model.forward->outputs});
  });
}

Densities emulated_densities(const Candidate& candidate, const Emulator& emulator,
                             const Matrix& parameters) {
  return densities(candidate, parameters, [&](size_t first, size_t count) {
    return emulator.outputs(inputs_of(candidate, parameters.columns(first, count)));
  });
}

void Verifier::add(const std::shared_ptr<Emulator>& emulator, const Design& design,
                   const RunLog& log, const Indices& runs) {
  constexpr double kLeastShownWeight = 0.01;  // of an equal share
  const size_t size = design.log_proposal.size(), known = parameters_.cols();
  parameters_.append_columns(design.parameters);
  const auto outputs = [&](size_t first, size_t count) {
    return log.outputs(std::span(runs).subspan(first, count));
  };
  for (size_t k = 0; k < candidates_.size(); ++k)
    append(log_likelihoods_[k],
           densities(*candidates_[k], design.parameters, outputs).log_likelihood);
  if (size == 0 || !emulator) return;
  const Matrix parameters = design.parameters.columns(0, size);
  Round round{emulator, known, size};
  for (size_t k = 0; k < candidates_.size(); ++k) {
    const Densities emulated = emulated_densities(*candidates_[k], *round.emulator, parameters);
    const auto own = log_likelihoods_[k].begin() + known;
    const Vector truth(own, own + size);
    const Vector rest = design.log_proposal - emulated.log_prior;
    const Vector log_weights = log_ratios(emulated.log_likelihood, rest);
    const Ratio ratio(log_ratios(truth, rest), log_weights);
    round.tallies.push_back({ratio.log_value, ratio.variance, ratio.effective});
    const Vector weights = normalised_weights(log_weights);
    if (has_forecasts(*candidates_[k]))
      round.tallies.back().worst_quantity =
          worst_quantity(*candidates_[k], emulator, parameters, weights);
    for (size_t p = 0; p < size; ++p) {
      if (weights[p] * size > kLeastShownWeight && truth[p] > -kInfinity)
        gaps_[k].push_back(truth[p] - emulated.log_likelihood[p]);
    }
  }
  if (rounds_.size() == policy_.most_pooled_rounds) rounds_.erase(rounds_.begin());
  rounds_.push_back(std::move(round));
}

/// Emulators improve, so the rounds that are pooled are the latest, as far back as that helps.
void Verifier::pool(size_t k, const Emulator& latest, const Matrix& draws,
                    Verified& verified) const {
  constexpr double kLeastOfRound = 2;  // effective runs: one alone shows no spread
  constexpr double kFewRuns = 6;       // the variance of skewed errors is mostly underestimated
  const Candidate& candidate = *candidates_[k];
  if (rounds_.empty()) return;
  const Densities of_draws = emulated_densities(candidate, latest, draws);
  const Densities of_runs = emulated_densities(candidate, latest, parameters_);
  const Vector &own = of_draws.log_likelihood, gaps = log_likelihoods_[k] - of_runs.log_likelihood;
  const Vector at_draws = of_draws.log_posterior(), at_runs = of_runs.log_posterior();
  double effective = 0, total = 0, variance = 0, level = -kInfinity;
  for (auto round = rounds_.rbegin(); round != rounds_.rend(); ++round) {
    const Tally& tally = round->tallies[k];
    if (tally.effective < kLeastOfRound) continue;
    const Ratio earlier(
        log_ratios(emulated_densities(candidate, *round->emulator, draws).log_likelihood, own),
        Vector(own.size()));
    if (effective < policy_.least_verifying && tally.worst_quantity.first > verified.quantity_error)
      std::tie(verified.quantity_error, verified.worst_quantity) = tally.worst_quantity;
    effective += tally.effective;
    total += tally.effective * (tally.log_ratio + earlier.log_value);
    variance += std::pow(tally.effective, 2) *
                (tally.variance * tally.effective / (tally.effective - 1) + earlier.variance);
    for (size_t p = 0; p < round->verifying; ++p)
      level = std::fmax(level, at_runs[round->first + p]);
    const double correction = total / effective;
    // The latest emulator knows these runs too, so a correction is also a disagreement.
    const double error = std::hypot(std::sqrt(variance * (1 + kFewRuns / effective)) / effective,
                                    correction / 2, error_above(level, at_draws, at_runs, gaps));
    if (verified.effective >= policy_.least_verifying && !(error < verified.error)) continue;
    verified.correction = correction;
    verified.error = error;
    verified.spread = std::sqrt(variance / effective);
    verified.effective = effective;
  }
}

Verified Verifier::judge(size_t k, const Emulator& latest, const Sample& posterior,
                         Random random) const {
  constexpr size_t kLeastDraws = 150, kMostDraws = 600, kDrawsInAll = 6000;
  constexpr double kMostOptimism = 8;  // in log-likelihood
  constexpr double kOutlier = 3.5;     // in sds
  const size_t count = std::clamp(kDrawsInAll / candidates_.size(), kLeastDraws, kMostDraws);
  const Vector weights = weights_of(posterior);
  Verified verified;
  pool(k, latest, posterior.parameters.columns(resample(weights, count, random)), verified);

  // These draws reach further into the tails, and to those that a variance rests on.
  const Matrix squares = squared_scores(posterior.parameters, weights);
  Vector leverages(weights.size());
  for (size_t p = 0; p < weights.size(); ++p)
    leverages[p] = weights[p] * largest(squares.column(p));
  const Vector chances =
      0.5 * (normalised_weights(0.5 * log_each(weights)) + normalised_weights(log_each(leverages)));
  const Indices wide = resample(chances, count / 2, random);
  const Vector shares =
      normalised_weights(log_each(pick(weights, wide)) - log_each(pick(chances, wide)));
  verified.doubtful = posterior.parameters.columns(wide);
  const auto doubts = latest.doubts(inputs_of(*candidates_[k], verified.doubtful));
  Vector variances(squares.rows());
  verified.unknown = 0;
  for (size_t p = 0; p < wide.size(); ++p) {
    const double untested = doubts[p].is_tested ? 0 : doubts[p].error;
    verified.untested += shares[p] * std::fmin(untested, 1);
    verified.unknown += untested < 1 ? 0 : shares[p];
    // Few verifying runs fall among the outliers, even where the emulator has been tested.
    Vector own = (shares[p] * std::fmin(doubts[p].error, 1)) * squares.column(wide[p]);
    for (size_t i = 0; i < own.size(); ++i)
      own[i] = squares(i, wide[p]) > kOutlier * kOutlier ? own[i] : 0;
    variances = variances + own;
    verified.doubts.push_back(shares[p] * std::expm1(std::fmin(untested, kMostOptimism)) +
                              largest(own));
  }
  verified.untested_variance = largest(variances);
  verified.error = std::hypot(verified.error, verified.untested);
  return verified;
}

}  // namespace retrodict::impl
