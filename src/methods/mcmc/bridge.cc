#include "methods/mcmc/bridge.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/chains.h"

namespace retrodict::impl::mcmc {
namespace {

constexpr size_t kProposalBatchesPerAddition = 2;
/// Each side's share of the variance is about 1 / (its draws in the overlap), and so cannot exceed
/// 1 however far out the estimate is. Above this it means nothing.
constexpr double kMostVariance = 0.1;

/// Few enough to stay in the cache, where there are many parameters.
size_t points_per_part(const Target& target) {
  constexpr size_t kValues = 1 << 18, kLeast = 64;
  return std::max(kLeast, kValues / target.dimension());
}

/// exp(log_ratio − shift), kept finite.
Vector shifted_ratios(Vector log_ratios, double shift) {
  for (double& value : log_ratios) value = std::min(value - shift, 300.0);
  return exp_each(std::move(log_ratios));
}

double mean_of(const Vector& values) { return sum(values) / values.size(); }

/// variance / mean²
double relative_variance(const Vector& values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value / mean - 1) * (value / mean - 1);
  return squares / (values.size() - 1);
}

}  // namespace

Vector Bridge::log_posterior_at(const Matrix& points) const {
  if (integral_) return integral_->log_density(points);
  const Evaluation evaluation = target_->evaluate(points);
  return evaluation.log_likelihood + evaluation.log_prior;
}

Vector Bridge::log_ratios(const Matrix& points, const Vector& log_posterior) const {
  Vector ratios = log_posterior - proposal_->log_density(points);
  std::ranges::replace_if(ratios, [](double value) { return std::isnan(value); }, -kInfinity);
  return ratios;
}

Vector Bridge::paired_log_ratios(const Matrix& points, const Vector& log_posterior) {
  const auto* mixture = dynamic_cast<const Mixture*>(proposal_.get());
  if (mixture == nullptr) return log_ratios(points, log_posterior);
  const std::vector<Component>& components = mixture->components();
  const Matrix shares = components.size() > 1 ? mixture->responsibilities(points) : Matrix();
  Matrix mirrored(points.rows(), points.cols());
  for (size_t c = 0; c < points.cols(); ++c) {
    size_t k = 0;
    for (double u = random_.uniform(); k + 1 < components.size() && (u -= shares(k, c)) > 0;) ++k;
    for (size_t i = 0; i < points.rows(); ++i)
      mirrored(i, c) = 2 * components[k].mean[i] - points(i, c);
  }
  Vector ratios = log_ratios(points, log_posterior);
  const Vector others = log_ratios(mirrored, log_posterior_at(mirrored));
  for (size_t c = 0; c < ratios.size(); ++c) {
    ratios[c] = log_add_exp(ratios[c], others[c]) - std::numbers::ln2;
  }
  return ratios;
}

void Bridge::add(const ChainDraws& draws) {
  const size_t part = points_per_part(*target_);
  Vector ratios;
  for (size_t first = 0; first < draws.size(); first += part) {
    const size_t count = std::min(part, draws.size() - first);
    const auto known = draws.log_posterior.begin() + first;
    Matrix points = draws.points.columns(first, count);
    if (integral_) points = integral_->rest_of(points);
    append(ratios, paired_log_ratios(points, integral_ ? log_posterior_at(points)
                                                       : Vector(known, known + count)));
  }
  from_chains_.append_columns(Matrix(draws.chains, draws.size() / draws.chains, ratios));
  for (size_t batch = 0; batch < kProposalBatchesPerAddition; ++batch) add_proposed(draws.size());
}

void Bridge::add_proposed(size_t count) {
  const size_t part = points_per_part(*target_);
  for (size_t first = 0; first < count; first += part) {
    const Matrix points = proposal_->draw(std::min(part, count - first), random_);
    append(from_proposal_, paired_log_ratios(points, log_posterior_at(points)));
  }
}

// With ρ = posterior / proposal and s the posterior's share of the effective draws, the evidence
// solves Z = mean_proposal[ρ / (sρ + (1 − s)Z)] / mean_posterior[1 / (sρ + (1 − s)Z)]. The two
// means are independent, so their relative variances add (Frühwirth-Schnatter 2004).
std::optional<Estimate> Bridge::log_evidence() const {
  if (from_proposal_.empty()) return std::nullopt;
  const size_t chains = from_chains_.rows();
  Vector sorted = from_chains_.values();
  std::ranges::nth_element(sorted, sorted.begin() + sorted.size() / 2);
  const double shift = sorted[sorted.size() / 2];
  const Vector posterior = shifted_ratios(from_chains_.values(), shift);
  const Vector proposal = shifted_ratios(from_proposal_, shift);

  Vector above(proposal.size());
  Vector below(posterior.size());
  for (size_t i = 0; i < below.size(); ++i) below[i] = 1 / (posterior[i] + 1);
  const double effective = mean_effective_size(below, chains);
  const double share = effective / (effective + proposal.size());
  double evidence = 1;
  for (size_t iteration = 0; iteration < 200; ++iteration) {
    const double rest = (1 - share) * evidence;
    for (size_t i = 0; i < above.size(); ++i) above[i] = proposal[i] / (share * proposal[i] + rest);
    for (size_t i = 0; i < below.size(); ++i) below[i] = 1 / (share * posterior[i] + rest);
    const double before = std::exchange(evidence, mean_of(above) / mean_of(below));
    if (!(std::abs(evidence / before - 1) > 1e-7)) break;
  }
  const double ess = mean_effective_size(below, chains);
  // A region that holds about 1 / ess of the mass can go unvisited, and so leave no scatter.
  const double unseen = 1.5 / ess;
  const double variance =
      relative_variance(above) / above.size() + relative_variance(below) / ess + unseen * unseen;
  if (!(evidence > 0) || !std::isfinite(shift) || !(variance < kMostVariance)) return std::nullopt;
  return Estimate{shift + std::log(evidence), std::sqrt(variance)};
}

}  // namespace retrodict::impl::mcmc
