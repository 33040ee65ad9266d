// Stretching k parameters by a factor r multiplies volume by rᵏ. So a posterior has a finite mass
// only if rᵏ × its density, the mass per unit of log r, falls off along every such ray.

#include "checks/improper.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/linalg.h"
#include "diagnostics/weights.h"
#include "problem/draws.h"

namespace retrodict::impl {
namespace {

constexpr std::array kRadii{1e1, 1e2, 1e4, 1e7, 1e10};
constexpr size_t kMostDrawsRead = 4000;
constexpr size_t kMostProbed = 64;
constexpr size_t kMostPaired = 6;
constexpr double kRunaway = 1e100;
constexpr double kLogLargest = 700;  // of a double, nearly
constexpr double kLeastDecay = 0.02;
constexpr double kLogNegligible = -7;
constexpr double kLogFloor = -500;  // a lower plateau is a guard against underflow, as in inv_logit

/// The line base + r × step, on which `moved` are the parameters that change.
struct Ray {
  Indices moved;
  Vector step;
};

class TailProbe {
 public:
  TailProbe(const Candidate& candidate, const Matrix& draws, const Budget& limit)
      : candidate_(candidate),
        limit_(limit),
        prior_(candidate.target()->variant({.own_parameters = true})),
        traits_(candidate.target()->traits()),
        draws_(draws),
        base_(draws.column(draws.cols() / 2)),
        probed_(candidate.improper) {
    for (size_t i = 0; i < draws.rows(); ++i) {
      const Moments moments = weighted_moments(draws.row_block(i, 1), {});
      mean_.push_back(moments.mean[0]);
      median_.push_back(weighted_quantiles(draws.row(i), {}, {0.5})[0]);
      sd_.push_back(std::sqrt(moments.covariance(0, 0)));
    }
    base_log_density_ = log_densities(Matrix::repeat(base_))[0];
    // Scales come first, since theirs are the usual heavy tails.
    std::ranges::stable_partition(probed_, [&](size_t i) { return std::isfinite(bound(i)); });
    probed_.resize(std::min(probed_.size(), kMostProbed));
  }

  /// The parameters of the first ray along which the mass does not fall off; none if it always
  /// does.
  Indices escaping() const {
    if (!std::isfinite(base_log_density_)) return {};
    const std::vector<Ray> rays = stretches();
    std::vector<Vector> points;
    for (const Ray& ray : rays) {
      for (const double radius : kRadii) points.push_back(base_ + radius * ray.step);
    }
    const Vector found = log_densities(Matrix::from_columns(points));
    for (size_t k = 0; k < rays.size(); ++k) {
      if (keeps_mass(rays[k], std::span(found).subspan(k * kRadii.size(), kRadii.size())))
        return rays[k].moved;
    }
    return level_ridge();
  }

 private:
  /// The log posterior density; NaN where the model gives no answer.
  Vector log_densities(const Matrix& points) const {
    const Vector likelihoods = candidate_.stored_log_likelihood(points, &limit_);
    require_whole(likelihoods.size(), points, limit_);
    return likelihoods + prior_->log_prior(points);
  }

  double bound(size_t i) const {
    return std::isfinite(traits_.lower[i]) ? traits_.lower[i] : traits_.upper[i];
  }

  /// Away from each parameter's bound, or else from `centre`.
  Ray stretch(const Indices& moved, const Vector& centre) const {
    Ray ray{moved, Vector(base_.size())};
    for (const size_t i : moved)
      ray.step[i] = base_[i] - (std::isfinite(bound(i)) ? bound(i) : centre[i]);
    return ray;
  }

  /// Each parameter alone, then pairs, then all together.
  std::vector<Ray> stretches() const {
    std::vector<Ray> rays;
    for (const size_t i : probed_) {
      for (const double sign : {1.0, -1.0}) {
        if (std::isfinite(sign > 0 ? traits_.upper[i] : traits_.lower[i])) continue;
        rays.push_back({{i}, Vector(base_.size())});
        rays.back().step[i] = sign * (std::abs(base_[i]) + sd_[i]);
      }
    }
    std::vector<Indices> groups;
    for (size_t a = 0; a < std::min(probed_.size(), kMostPaired); ++a) {
      for (size_t b = 0; b < a; ++b) groups.push_back({probed_[b], probed_[a]});
    }
    if (probed_.size() > 2) groups.push_back(candidate_.improper);
    for (const Indices& group : groups) {
      rays.push_back(stretch(group, median_));
      rays.push_back(stretch(group, Vector(base_.size())));
    }
    return rays;
  }

  /// Judges by the two furthest points at which the model answers. A tail so low that it gathers
  /// no mass within the range of a double changes no result, and passes.
  bool keeps_mass(const Ray& ray, std::span<const double> along) const {
    size_t far = along.size() - 1;
    while (far > 1 && std::isnan(along[far])) --far;
    if (!std::isfinite(along[far] + along[far - 1])) return false;
    const double count = ray.moved.size();
    const double slope =
        count + (along[far] - along[far - 1]) / std::log(kRadii[far] / kRadii[far - 1]);
    const double log_radius = std::log(kRadii[far]);
    double log_mass = along[far] - base_log_density_ + count * log_radius;
    if (log_mass - slope * log_radius < kLogFloor) return false;
    for (const size_t i : ray.moved)
      log_mass += std::log(std::max(1.0, std::abs(ray.step[i]) / sd_[i]));
    log_mass += std::clamp(slope, 0.0, count) * (kLogLargest - log_radius) + std::log(kLogLargest);
    return slope > -kLeastDecay && log_mass > kLogNegligible;
  }

  /// Where only a combination is measured, the draws lie along a ridge. Follows their regression
  /// on each parameter far beyond them, to see whether the density stays level.
  Indices level_ridge() const {
    constexpr double kMostFall = 5;
    const double reach = std::clamp(std::sqrt(draws_.cols()), 10.0, 30.0);  // standard deviations
    const Matrix offsets = shifted(draws_, -1.0 * mean_);
    std::vector<Vector> points;
    for (const size_t i : probed_) {
      Vector step(mean_.size());
      for (size_t j = 0; j < step.size(); ++j)
        step[j] = dot(offsets.row(i), offsets.row(j)) / (offsets.cols() * sd_[i]);
      Vector aside = mean_;
      aside[i] += reach * sd_[i];
      points.insert(points.end(), {mean_ + 0.5 * reach * step, mean_ + reach * step, aside});
    }
    const Vector found = log_densities(Matrix::from_columns(points));
    const double level = base_log_density_ - kMostFall;
    Indices on_ridge;
    for (size_t k = 0; k < probed_.size(); ++k) {
      // Where it stays level beside the ridge too, the sampler has merely not moved far.
      if (found[3 * k] > level && found[3 * k + 1] > level && found[3 * k + 2] < level)
        on_ridge.push_back(probed_[k]);
    }
    return on_ridge;
  }

  const Candidate& candidate_;
  const Budget& limit_;
  TargetPtr prior_;
  const TargetTraits& traits_;
  const Matrix& draws_;
  Vector base_, mean_, median_, sd_;
  Indices probed_;
  double base_log_density_ = kNaN;
};

/// The parameters whose draws have reached the edge of floating point.
Indices runaways(const Candidate& candidate, const Matrix& draws) {
  Indices found = candidate.improper;
  std::erase_if(found, [&](size_t i) {
    return std::ranges::none_of(draws.row(i), [](double x) { return std::abs(x) > kRunaway; });
  });
  return found;
}

Diagnostic::Facts named(const Candidate& candidate, Indices parameters) {
  std::ranges::sort(parameters);
  return {{"names", pick(candidate.target()->traits().names, parameters)}};
}

}  // namespace

std::optional<Diagnostic> improper_warning(const Candidate& candidate, const Result& result,
                                           bool has_simulator, const Budget& limit) {
  if (candidate.improper.empty()) return std::nullopt;
  const CandidateResult& found = result.candidates[0];  // it can have no rivals
  Indices escaping;
  if (!found.draws.values.empty()) {
    const Matrix draws = posterior_draws(found, kMostDrawsRead);
    escaping = runaways(candidate, draws);
    // A costly model answers from its store alone.
    const bool safe = !has_simulator || candidate.target()->traits().costly;
    try {
      if (escaping.empty() && safe) escaping = TailProbe(candidate, draws, limit).escaping();
    } catch (const Stopped&) {
      return flag("cut-short", named(candidate, candidate.improper), "improper");
    }
  }
  if (!escaping.empty()) return flag("improper-posterior", named(candidate, escaping));
  const bool flagged = !result.reliable();
  if (!flagged && !has_simulator) return std::nullopt;
  return note("possibly-improper", named(candidate, candidate.improper), flagged ? "" : "untested");
}

}  // namespace retrodict::impl
