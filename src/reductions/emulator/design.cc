#include "reductions/emulator/design.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/density_mixture.h"
#include "density/mixture.h"
#include "diagnostics/weights.h"
#include "importance/weighted_sample.h"

namespace retrodict::impl {
namespace {

/// An emulated posterior p, times p^−γ down to a floor. It is drawn by resampling.
class TiltedPosterior {
 public:
  TiltedPosterior(const Claimant& claimant, const Emulator& emulator, double efficiency,
                  Random& random)
      : candidate_(*claimant.candidate), emulator_(emulator) {
    constexpr size_t kMostPoints = 3000;
    constexpr double kDeepest = 0.998, kDeeper = 2;  // the sample knows little of what lies below
    constexpr double kMostPower = 0.6, kPowerStep = 0.02;
    const Sample& sample = claimant.inference->sample;
    Vector weights = weights_of(sample);
    points_ = sample.parameters;
    if (points_.cols() > kMostPoints) {
      points_ = points_.columns(resample(weights, kMostPoints, random));
      weights.assign(kMostPoints, 1.0 / kMostPoints);
    }
    const Vector values = emulated_densities(candidate_, emulator, points_).log_posterior();
    floor_ = weighted_quantiles(values, weights, {1 - kDeepest})[0] - kDeeper;
    const Vector log_weights = log_each(weights);
    double log_mean = 0;
    // n / ESS of the tilted draws is E[tilt] E[1 / tilt].
    for (power_ = kMostPower;; power_ -= kPowerStep) {
      const Vector tilts = log_tilts(values);
      log_mean = log_sum_exp(log_weights + tilts);
      weights_ = normalised_weights(log_weights + tilts);
      if (power_ < kPowerStep ||
          log_mean + log_sum_exp(log_weights - tilts) < -std::log(efficiency))
        break;
    }
    log_constant_ = best_log_evidence(*claimant.inference) + log_mean;
  }

  Matrix draw(size_t count, Random& random) const {
    return points_.columns(resample(weights_, count, random));
  }

  Vector log_density(const Matrix& parameters) const {
    const Densities found = emulated_densities(candidate_, emulator_, parameters);
    return log_ratios(found.log_likelihood + found.log_prior,
                      Vector(parameters.cols(), log_constant_) - log_tilts(found.log_posterior()));
  }

 private:
  Vector log_tilts(Vector values) const {
    for (double& value : values) value = -power_ * std::fmax(value - floor_, 0);
    return values;
  }

  const Candidate& candidate_;
  const Emulator& emulator_;
  Matrix points_;
  Vector weights_;
  double floor_ = 0, power_ = 0, log_constant_ = 0;
};

bool has_exact_sample(const Claimant& claimant) {
  return std::isfinite(best_log_evidence(*claimant.inference)) &&
         !claimant.inference->approximate_sample &&
         claimant.inference->sample.parameters.cols() > 0;
}

/// Points that only train: where the emulator is in doubt, or the best guess at a posterior.
Matrix training_points(const Claimant& claimant, size_t count, double least_doubt, Random& random) {
  const Sample& sample = claimant.inference->sample;
  if (sample.parameters.cols() == 0)
    return prior_draws(*claimant.candidate, count, Random(random.bits()));
  if (!has_exact_sample(claimant))
    return sample.parameters.columns(resample(weights_of(sample), count, random));
  const Verified& verified = *claimant.verified;
  const double total = sum(verified.doubts);
  if (!(total > least_doubt)) return {};
  Indices chosen = resample((1 / total) * verified.doubts, count, random);
  chosen.erase(std::ranges::unique(chosen).begin(), chosen.end());
  return verified.doubtful.columns(chosen);
}

}  // namespace

Design first_design(const SharedSearch& search, size_t count, const EmulatorPolicy& policy,
                    Random random) {
  constexpr double kWidening = 1.2, kFlattening = 0.3;  // a Laplace mass may be far out
  std::vector<std::pair<const Target*, Component>> fits;
  Vector log_shares;
  for (const auto& [candidate, modes] : search.leaders) {
    for (const Mode& mode : modes) {
      const double below = modes[0].log_mass - mode.log_mass;
      if (below > policy.weighty) break;
      fits.emplace_back(candidate->target().get(),
                        Component{1, mode.point, mode.covariance.scaled(kWidening)});
      log_shares.push_back(-kFlattening * below);
    }
  }
  Design design;
  if (fits.empty()) return design;
  const Indices counts = allot(normalised_weights(log_shares), count, random);
  for (size_t f = 0; f < fits.size(); ++f) {
    if (counts[f] == 0) continue;
    const auto& [target, fit] = fits[f];
    design.parameters.append_columns(
        target->to_parameters(Mixture({fit}).draw(counts[f], random)).points);
  }
  return design;
}

Design next_design(std::vector<Claimant> claimants, const Emulator& emulator, size_t count,
                   const EmulatorPolicy& policy, Random random) {
  constexpr double kMostShortfall = 25;
  std::ranges::stable_sort(claimants, std::greater(), &Claimant::shortfall);
  claimants.resize(std::min(claimants.size(), policy.most_claimants));
  Vector shares;
  for (const Claimant& claimant : claimants)
    shares.push_back(0.5 * std::log(std::clamp(claimant.shortfall, 1.0, kMostShortfall)));
  Indices counts = allot(normalised_weights(shares), count, random);

  Design design;
  Matrix training;
  std::vector<TiltedPosterior> posteriors;
  shares.clear();
  for (size_t c = 0; c < claimants.size(); ++c) {
    const double share = has_exact_sample(claimants[c]) ? policy.doubted_share : 1;
    const size_t doubted = std::min<size_t>(counts[c], share * counts[c] + random.uniform());
    if (doubted > 0) {
      const Matrix points = training_points(claimants[c], doubted, policy.least_doubt, random);
      counts[c] -= points.cols();
      if (!points.empty()) training.append_columns(points);
    }
    if (counts[c] == 0) continue;
    posteriors.emplace_back(claimants[c], emulator, policy.draw_efficiency, random);
    design.parameters.append_columns(posteriors.back().draw(counts[c], random));
    shares.push_back(counts[c]);
  }
  Matrix log_densities;
  for (const TiltedPosterior& posterior : posteriors)
    log_densities.append_rows(Matrix::from_rows({posterior.log_density(design.parameters)}));
  if (!shares.empty()) design.log_proposal = log_mixture(log_densities, (1 / sum(shares)) * shares);
  if (!training.empty()) design.parameters.append_columns(training);
  return design;
}

}  // namespace retrodict::impl
