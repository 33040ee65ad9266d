#include "auto/shaper.h"

#include <algorithm>
#include <cmath>

#include "auto/offer.h"
#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_flow.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr double kPriorShare = 0.02;
constexpr double kModesShare = 0.02;
constexpr double kSpokesShare = 0.06;
constexpr double kParticlesShare = 0.12;
constexpr double kLeastTailShare = 0.1;
constexpr double kCloseMisfit = 0.003;
constexpr double kFairMisfit = 0.05;
constexpr size_t kMostComponents = 24;  // beyond one for each mode
constexpr size_t kMostFlowDimension = 60;

double unknowns_of_gaussian(size_t dimension) { return 1 + dimension * (dimension + 3) / 2.0; }

DensityPtr blend(const std::vector<DensityPtr>& parts, const Vector& shares) {
  auto whole = std::make_shared<Blend>();
  for (size_t j = 0; j < parts.size(); ++j) whole->add(shares[j], parts[j]);
  return whole;
}

/// What spoils an estimate is weight × (posterior / proposal), so a fit leans that way.
struct Leaning {
  Vector weights;
  Vector neglect;  ///< that product, normalised

  Leaning(const Pilot& pilot, const Density* proposal, double least_ess) : neglect(pilot.weights) {
    Vector logs = log_each(pilot.weights);
    if (proposal != nullptr) {
      Vector excess = pilot.log_posterior - proposal->log_density(pilot.points);
      for (double& value : excess) value = std::clamp(value, -50.0, 50.0);
      neglect = normalised_weights(logs + excess);
      for (size_t p = 0; p < excess.size(); ++p) logs[p] += 0.25 * std::clamp(excess[p], 0.0, 2.0);
    }
    weights = flattened_weights(logs, std::min(logs.size() / 4.0, least_ess));
  }
};

/// A Laplace mass can be out by a large factor, so light modes get more than their share.
std::vector<Component> evened(std::vector<Component> modes) {
  double roots = 0;
  for (const Component& mode : modes) roots += std::sqrt(mode.weight);
  for (Component& mode : modes)
    mode.weight = 0.8 * mode.weight + 0.2 * std::sqrt(mode.weight) / roots;
  return modes;
}

Mixture widened(const Mixture& mixture, double factor, double tail_share) {
  std::vector<Component> components = mixture.components();
  for (Component& component : components) component.factor = factor * std::move(component.factor);
  return Mixture(std::move(components), tail_share);
}

/// A model often saturates in one parameter, and leaves a low plateau that runs as far as the
/// prior does. So each of these takes one coordinate from the prior, and the rest from the mode.
DensityPtr spokes_from(const Component& mode, const TargetTraits& traits) {
  constexpr size_t kMostDimension = 20;
  const size_t size = mode.mean.size();
  if (size < 2 || size > kMostDimension || !traits.proper) return nullptr;
  std::vector<Component> spokes;
  for (size_t i = 0; i < size; ++i) {
    if (traits.scale[i] < 1.5 * norm(mode.factor.row(i))) continue;
    Matrix root(size, size + 1);
    root.set_columns(0, 1.5 * mode.factor);
    std::ranges::fill(root.row(i), 0);
    root(i, size) = traits.scale[i];
    spokes.push_back({1, mode.mean, lower_factor(root)});
    spokes.back().mean[i] = traits.centre[i];
  }
  return spokes.empty() ? nullptr : std::make_shared<Mixture>(std::move(spokes), 0.3);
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
  if (!modes_.empty()) {
    mixture_ = Mixture(modes_);
    spokes_ = spokes_from(modes_[0], target_->traits());
  }
  blend_evenly();
}

bool Shaper::is_simple() const { return bent_ && bent_->misfit() < kFairMisfit; }
bool Shaper::is_close() const { return bent_ && bent_->misfit() < kCloseMisfit; }

std::vector<DensityPtr> Shaper::parts(Vector& least) const {
  std::vector<DensityPtr> all;
  if (mixture_) {
    all = {std::make_shared<Mixture>(*mixture_),
           std::make_shared<Mixture>(mixture_->components(), 1)};
  }
  all.insert(all.end(), flows_.begin(), flows_.end());
  if (bent_)
    all.insert(all.end(), {std::make_shared<TriangularMap>(*bent_),
                           std::make_shared<TriangularMap>(bent_->with_tails())});
  least.assign(all.size(), 0);
  if (outskirts_) {
    all.push_back(std::make_shared<Mixture>(outskirts_->components(), 0.2));
    least.push_back(outskirts_share_);
  }
  if (spokes_) {
    all.push_back(spokes_);
    least.push_back(is_simple() ? kSpokesShare / 2 : kSpokesShare);
  }
  if (particles_) {
    all.push_back(particles_);
    least.push_back(kParticlesShare);
  }
  if (refits_ > 0 && modes_.size() > 1) {
    all.push_back(std::make_shared<Mixture>(modes_, 0.5));
    least.push_back(kModesShare);
  }
  if (target_->traits().proper) {
    all.push_back(prior_as_density(target_));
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
  if (!all.empty()) proposal_ = blend(all, shares);
}

double Shaper::blend_for(const Pilot& pilot) {
  Vector least;
  const std::vector<DensityPtr> all = parts(least);
  Matrix log_densities(all.size(), pilot.points.cols());
  for (size_t j = 0; j < all.size(); ++j)
    std::ranges::copy(all[j]->log_density(pilot.points), log_densities.row(j).begin());
  const std::vector<Offer> offers{{std::move(log_densities), pilot.log_posterior, pilot.weights}};
  const size_t paired = 2 + flows_.size() + (bent_ ? 2 : 0);
  if (target_->traits().proper) {
    // Where the prior is itself a fair proposal, a larger share of it bounds the weights cheaply.
    Vector prior_alone(all.size());
    prior_alone.back() = 1;
    least.back() = std::max(kPriorShare, std::min(0.4 / offers[0].cost(prior_alone), 0.25));
  }
  // A close fit knows of mass beyond the pilot, which cannot speak for it.
  if (is_simple()) least[paired - 2] = (is_close() ? 0.6 : 0.2) * (1 - sum(least));
  Vector shares = best_shares(offers, {1}, least);
  for (size_t j = 0; j < paired; j += 2) {
    const double both = shares[j] + shares[j + 1];
    shares[j + 1] =
        std::max(shares[j + 1], (thrifty_ ? kLeastTailShare : 2 * kLeastTailShare) * both);
    shares[j] = both - shares[j + 1];
  }
  flow_share_ = sum(std::span(shares).subspan(2, paired - 2));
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
  if (trained_ || dimension < 2 || dimension > kMostFlowDimension || modes_.size() > 8) return;
  flows_.clear();
  if (is_simple()) return;
  FlowSettings settings{.steps = 0};
  if (modes_.size() > 1) settings.modes = modes_;
  Flow flow = fit_flow(pilot.points, weights, {}, settings, random);
  if (refits_ > 1)
    flow = flow.with_base(improved(flow.base(), flow.to_base(pilot.points), weights, neglect));
  flows_ = {std::make_shared<Flow>(flow), std::make_shared<Flow>(flow.with_tails(1))};
}

void Shaper::refit_outskirts(const Pilot& flattened, double power, double share) {
  if (!mixture_ || flattened.empty()) return;
  const Mixture start = outskirts_ ? *outskirts_ : widened(*mixture_, 1 / std::sqrt(power), 0);
  const auto [weights, neglect] = Leaning(flattened, &start, 30.0 + 10 * target_->dimension());
  outskirts_ = improved(start, flattened.points, weights, neglect);
  outskirts_share_ = share;
}

void Shaper::refit_bent(const Pilot& flattened, double power, Random random) {
  const size_t dimension = target_->dimension();
  const size_t unknowns = TriangularMap::unknowns(dimension);
  if (flattened.weights.size() < 2 * unknowns) return;
  // The heights are exact, so even a point of little weight has much to tell.
  const Vector flat = flattened_weights(
      log_each(flattened.weights), std::min(3.0 * unknowns + 30, 0.4 * flattened.weights.size()));
  const Pilot few =
      make_pilot(flattened.points, (1 / power) * flattened.log_posterior, Vector(flat.size()),
                 log_each(flat), 200 + (thrifty_ ? 20 : 6) * unknowns, random);
  if (bent_) bent_ = bent_->refitted(few.points, few.weights, few.log_posterior);
  if (is_close()) return;
  Indices order = QuadraticMap(few.points, few.weights, few.ess, true).order();
  std::ranges::stable_partition(order, [&](size_t i) {
    return std::ranges::count(target_->traits().structure.noise, i) > 0;
  });
  const size_t orders = dimension > 1 && (thrifty_ || dimension < 5) ? 2 : 1;
  for (size_t i = 0; i < orders && !is_close(); ++i) {
    const auto rival = TriangularMap::fit(few.points, few.weights, few.log_posterior, order);
    if (rival && (!bent_ || rival->misfit() < bent_->misfit())) bent_ = rival;
    std::ranges::reverse(order);
  }
}

bool Shaper::has_lost_mode(const Pilot& pilot) const {
  if (modes_.size() < 2 || pilot.empty()) return false;
  const Vector masses = Mixture(modes_, 0.5).responsibilities(pilot.points) * pilot.weights;
  for (size_t j = 0; j < modes_.size(); ++j) {
    if (modes_[j].weight > 0.15 && masses[j] < 0.01 * modes_[j].weight) return true;
  }
  return false;
}

void Shaper::adopt(DensityPtr flow, DensityPtr heavy_tailed) {
  flows_ = {std::move(flow), std::move(heavy_tailed)};
  trained_ = true;
  flow_share_ = 1;
  proposal_ = blend({flows_[0], flows_[1], proposal_}, {0.65, 0.25, 0.1});
}

double Shaper::refit(const Pilot& pilot, Random random) {
  ++refits_;
  const size_t dimension = target_->dimension();
  const auto [weights, neglect] =
      Leaning(pilot, proposal_.get(), 20.0 + 6 * dimension + 5 * modes_.size());
  if (!mixture_) mixture_ = fit_mixture(pilot.points, weights, effective_size(weights), 4, random);
  mixture_ = improved(*mixture_, pilot.points, weights, neglect);
  if (effective_size(weights) > 3.0 * dimension)
    refit_flow(pilot, weights, neglect, random.child("flow"));
  return blend_for(pilot);
}

void Shaper::restart_from(const Matrix& particles, Random random) {
  ++refits_;
  mixture_ = fit_mixture(particles, {}, particles.cols(), kMostComponents, random);
  particles_ = std::make_shared<Mixture>(widened(*mixture_, 1 + 1.0 / particles.rows(), 0.6));
  bent_.reset();
  if (!trained_) flows_.clear();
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
