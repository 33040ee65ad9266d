#include "belief/auto/shaper.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_flow.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr double kPriorShare = 0.02;
constexpr double kModesShare = 0.02;
constexpr double kLeastTailShare = 0.12;
constexpr size_t kMostComponents = 24;  // beyond one for each mode
constexpr size_t kMostFlowDimension = 60;

double unknowns_of_gaussian(size_t dimension) { return 1 + dimension * (dimension + 3) / 2.0; }

/// The weights raised to the largest power, up to 1, at which they are worth `ess` points.
Vector tempered(const Vector& weights, double ess) {
  const Vector logs = log_each(weights);
  Vector result = weights;
  for (double power = 0.8; power > 0.01 && effective_size(result) < ess; power *= 0.8) {
    result = normalised_weights(power * logs);
  }
  return result;
}

/// A Laplace mass can be out by a large factor, so light modes get more than their share.
std::vector<Component> evened(std::vector<Component> modes) {
  double roots = 0;
  for (const Component& mode : modes) roots += std::sqrt(mode.weight);
  for (Component& mode : modes)
    mode.weight = 0.8 * mode.weight + 0.2 * std::sqrt(mode.weight) / roots;
  return modes;
}

Component component_at(const Mixture& mixture, const Vector& point, double weight) {
  const Vector shares =
      Mixture(mixture.components(), 1).responsibilities(Matrix::repeat(point)).values();
  return {weight, point,
          mixture.components()[std::ranges::max_element(shares) - shares.begin()].factor};
}

}  // namespace

Shaper::Shaper(TargetPtr target, std::vector<Component> modes, bool thrifty)
    : target_(std::move(target)), modes_(evened(std::move(modes))), thrifty_(thrifty) {
  if (!modes_.empty()) mixture_ = Mixture(modes_);
  blend_evenly();
}

std::vector<DensityPtr> Shaper::parts(Vector& least) const {
  std::vector<DensityPtr> all;
  if (mixture_) {
    all = {std::make_shared<Mixture>(*mixture_),
           std::make_shared<Mixture>(mixture_->components(), 1)};
  }
  if (flow_)
    all.insert(all.end(),
               {std::make_shared<Flow>(*flow_), std::make_shared<Flow>(flow_->with_tails(1))});
  least.assign(all.size(), 0);
  if (refits_ > 0 && modes_.size() > 1) {
    all.push_back(std::make_shared<Mixture>(modes_, 0.5));
    least.push_back(kModesShare);
  }
  if (target_->traits().proper) {
    all.push_back(prior_density(target_));
    least.push_back(kPriorShare);
  }
  return all;
}

void Shaper::blend_evenly() {
  Vector shares;
  std::vector<DensityPtr> all = parts(shares);
  // In many dimensions a heavy tail's draws nearly all miss, and explore nothing.
  const double tail = target_->dimension() > 20 ? kLeastTailShare : 0.35;
  for (size_t j = 0; j < shares.size(); ++j) {
    shares[j] = shares[j] > 0 ? shares[j] : j % 2 == 0 ? 1 - tail : tail;
  }
  if (!all.empty()) proposal_ = blend(std::move(all), std::move(shares));
}

double Shaper::blend_for(const Pilot& pilot) {
  Vector least;
  const std::vector<DensityPtr> all = parts(least);
  Matrix log_densities(all.size(), pilot.points.cols());
  for (size_t j = 0; j < all.size(); ++j)
    std::ranges::copy(all[j]->log_density(pilot.points), log_densities.row(j).begin());
  const std::vector<Offer> offers{{std::move(log_densities), pilot.log_posterior, pilot.weights}};
  Vector shares = best_shares(offers, least);
  for (size_t j = 0; j < (flow_ ? 4 : 2); j += 2) {
    const double both = shares[j] + shares[j + 1];
    shares[j + 1] = std::max(shares[j + 1], kLeastTailShare * both);
    shares[j] = both - shares[j + 1];
  }
  flow_share_ = flow_ ? shares[2] + shares[3] : 0;
  Indices used;
  for (size_t j = 0; j < all.size(); ++j) {
    if (shares[j] > 0.005) used.push_back(j);
  }
  proposal_ = blend(pick(all, used), pick(shares, used));
  return offers[0].cost(shares);
}

/// Adds components where the proposal most neglects the posterior, then runs EM.
Mixture Shaper::improved(const Mixture& mixture, const Matrix& points, const Vector& weights,
                         const Vector& neglect) const {
  constexpr size_t kMostAdded = 3;
  std::vector<Component> components = mixture.components();
  const double supported = effective_size(weights) / (2 * unknowns_of_gaussian(points.rows()));
  const double most = std::min<double>(supported, kMostComponents + modes_.size());
  Vector wanting = neglect;
  for (size_t added = 0; added < kMostAdded && components.size() + 1 <= most; ++added) {
    const size_t worst = std::ranges::max_element(wanting) - wanting.begin();
    const Component& fresh =
        components.emplace_back(component_at(mixture, points.column(worst), 0.1));
    const Vector nearness = Mixture({fresh}).log_density(points);
    for (size_t p = 0; p < wanting.size(); ++p) {
      if (nearness[worst] - nearness[p] < 1.0 + points.rows()) wanting[p] = 0;
    }
    if (largest(wanting) <= 0) break;
  }
  Mixture result(std::move(components), 0.05);
  for (int pass = 0; pass < (thrifty_ ? 6 : 2); ++pass)
    result = refine_mixture(result, points, weights, 2);
  components = result.components();
  std::erase_if(components, [](const Component& component) { return component.weight < 1e-5; });
  return Mixture(std::move(components));
}

void Shaper::refit_flow(const Pilot& pilot, const Vector& weights, const Vector& neglect,
                        const Random& random) {
  const size_t dimension = target_->dimension();
  if (dimension < 2 || dimension > kMostFlowDimension || modes_.size() > 8) return;
  FlowSettings settings{.steps = 0};
  if (modes_.size() > 1) settings.modes = modes_;
  flow_ = fit_flow(pilot.points, weights, {}, settings, random);
  if (refits_ < 2) return;
  flow_ = flow_->with_base(improved(flow_->base(), flow_->to_base(pilot.points), weights, neglect));
}

double Shaper::refit(const Pilot& pilot, Random random) {
  ++refits_;
  const size_t dimension = target_->dimension();
  // What spoils an estimate is weight × (posterior / proposal), so the fit leans that way.
  Vector neglect = pilot.weights;
  Vector leaning = log_each(pilot.weights);
  if (proposal_) {
    Vector excess = pilot.log_posterior - proposal_->log_density(pilot.points);
    for (double& value : excess) value = std::clamp(value, -50.0, 50.0);
    neglect = normalised_weights(leaning + excess);
    for (size_t p = 0; p < excess.size(); ++p) leaning[p] += 0.25 * std::clamp(excess[p], 0.0, 2.0);
  }
  const double wanted =
      std::min(pilot.weights.size() / 4.0, 20.0 + 6 * dimension + 5 * modes_.size());
  const Vector weights = tempered(normalised_weights(leaning), wanted);
  if (!mixture_) mixture_ = fit_mixture(pilot.points, weights, effective_size(weights), 4, random);
  mixture_ = improved(*mixture_, pilot.points, weights, neglect);
  if (effective_size(weights) > 3.0 * dimension)
    refit_flow(pilot, weights, neglect, random.child("flow"));
  return blend_for(pilot);
}

void Shaper::restart_from(const Matrix& particles, Random random) {
  ++refits_;
  mixture_ = fit_mixture(particles, {}, particles.cols(), kMostComponents, random);
  flow_.reset();
  const DensityPtr before = proposal_;
  blend_evenly();
  if (before) proposal_ = blend({proposal_, before}, {0.8, 0.2});
}

void Shaper::reach_for(const Vector& point) {
  if (!mixture_ || !all_finite(point)) return;
  std::vector<Component> components = mixture_->components();
  components.push_back(component_at(*mixture_, point, 0.02));
  proposal_ = blend({proposal_, std::make_shared<Mixture>(std::vector{components.back()}, 0.5)},
                    {0.7, 0.3});
  mixture_ = Mixture(std::move(components));
}

}  // namespace retrodict::impl
