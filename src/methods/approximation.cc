#include "methods/approximation.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"
#include "methods/ensemble.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl {

namespace {

/// The mixture over the parameters themselves, where the map to them is affine as far as `probes`
/// can tell; otherwise as it is.
Fit fit_in_parameters(const Target& target, const Mixture& mixture, const Matrix& probes) {
  const Component& first = mixture.components().front();
  const auto image = [&](const Matrix& points) { return target.to_parameters(points).points; };
  const Vector origin = image(Matrix::repeat(first.mean)).values();
  const Matrix axes = shifted(image(shifted(first.covariance.factor(), first.mean)), -1.0 * origin);
  const auto linear = [&](const Matrix& steps) { return axes * first.covariance.whiten(steps); };
  const auto affine = [&](const Matrix& points) {
    return shifted(linear(shifted(points, -1.0 * first.mean)), origin);
  };
  const Matrix some = probes.columns(0, 8);
  const Matrix misses = affine(some) - image(some);
  for (size_t i = 0; i < misses.rows(); ++i) {
    if (norm(misses.row(i)) < 1e-7 * norm(axes.row(i))) continue;
    return describe_fit(mixture.components(), "the unconstrained coordinates");
  }
  Fit fit{"the parameters"};
  for (const Component& component : mixture.components()) {
    const Matrix root = linear(component.covariance.factor());
    fit.weights.push_back(component.weight);
    fit.means.push_back(affine(Matrix::repeat(component.mean)).values());
    fit.covariances.push_back(root * transpose(root));
  }
  return fit;
}

}  // namespace

Fit describe_fit(const std::vector<Component>& components, std::string coordinates) {
  Fit fit{std::move(coordinates)};
  for (const Component& component : components) {
    fit.weights.push_back(component.weight);
    fit.means.push_back(component.mean);
    fit.covariances.push_back(
        component.covariance.colour(transpose(component.covariance.factor())));
  }
  return fit;
}

Matrix matched_draws(const Mixture& mixture, size_t count, Random random) {
  Vector weights;
  for (const Component& component : mixture.components()) weights.push_back(component.weight);
  const Indices owners = resample(weights, count, random);
  Matrix points;
  for (size_t k = 0; k < weights.size(); ++k) {
    const Component& component = mixture.components()[k];
    const size_t share = std::ranges::count(owners, k);
    points.append_columns(
        shifted(component.covariance.colour(matched_normals(mixture.dimension(), share, random)),
                component.mean));
  }
  return points.columns(random.permutation(count));
}

void Approximation::set_mixture(const std::vector<Component>& components, const Context& context) {
  const auto mixture = std::make_shared<Mixture>(components);
  density = mixture;
  widened = std::make_shared<Mixture>(components, 1.0);
  points = matched_draws(*mixture, reported_points(context), context.random.child("points"));
  notes.fit = fit_in_parameters(*target, *mixture, points);
}

void Approximation::set_particles(Matrix particles, double ess, const Context& context) {
  constexpr size_t kMostComponents = 8;
  Random random = context.random.child("particle density");
  const Mixture fitted = fit_mixture(particles, {}, ess, kMostComponents, random);
  density = std::make_shared<Mixture>(fitted.components());
  widened = std::make_shared<Mixture>(fitted.components(), 1.0);
  points = std::move(particles);
  notes.ess = ess;
}

const ConfigNode& method_options(const Context& context, std::vector<std::string> keys) {
  append(keys, {"audit", "audit_evaluations"});
  context.options.allow_only(keys);
  return context.options;
}

size_t reported_points(const Context& context) {
  return 8 * static_cast<size_t>(std::ceil(std::max(context.ess, 4000.0) / 8));
}

bool iterate(const Context& context, size_t most, Inference& notes,
             const std::function<bool(size_t)>& step) {
  size_t done = 0;
  try {
    bool settled = false;
    for (; done < most && !settled; ++done) {
      context.budget.report("fitting", 0.5 * done / most);
      settled = step(done);
    }
    if (!settled) notes.warnings.push_back(note("not-settled", {{"iterations", 1.0 * most}}));
  } catch (const Stopped& stop) {
    notes.warnings.push_back(stopped_flag(stop));
  } catch (const NoFoothold&) {
    notes.warnings.push_back(flag("no-starting-point"));
    return false;
  }
  notes.diagnostics.emplace_back("iterations", done);
  return done > 0;
}

bool search_first(Approximation& answer, const Context& context) {
  try {
    answer.search = find_modes(
        answer.target, {.policy = search_policy(context.thrifty), .scans = Scans::on_trouble},
        context.budget, context.random.child("search"));
  } catch (const Stopped& stop) {
    answer.notes.warnings.push_back(stopped_flag(stop));
    return false;
  }
  answer.target = answer.search->target;
  if (answer.search->modes.empty()) answer.notes.warnings.push_back(flag("no-starting-point"));
  return !answer.search->modes.empty();
}

void record(Inference& notes, const std::string& name, double value) {
  const auto found = std::ranges::find(notes.traces, name, &Trace::name);
  if (found == notes.traces.end()) {
    notes.traces.push_back({name, {value}});
  } else {
    found->values.push_back(value);
  }
}

void set_log_weights(std::vector<Component>& components, const Vector& log_weights) {
  constexpr double kFloor = 1e-8;
  Vector weights = normalised_weights(log_weights);
  for (double& weight : weights) weight = std::max(weight, kFloor);
  const double total = sum(weights);
  for (size_t k = 0; k < weights.size(); ++k) components[k].weight = weights[k] / total;
}

double mixture_change(const std::vector<Component>& before, const std::vector<Component>& after) {
  double change = 0;
  for (size_t k = 0; k < after.size(); ++k) {
    Matrix moved = after[k].covariance.factor() - before[k].covariance.factor();
    moved.append_columns(Matrix::repeat(after[k].mean - before[k].mean));
    moved = after[k].covariance.whiten(std::move(moved));
    const auto [least, most] = std::ranges::minmax(moved.values());
    change += after[k].weight * std::max(-least, most) +
              0.5 * std::abs(after[k].weight - before[k].weight);
  }
  return change;
}

Mixture mixture_at_modes(const Search& search) {
  constexpr size_t kMostModes = 64;
  std::vector<Component> components = heavy_modes(search, kMostModes).components;
  for (Component& component : components) component.weight = std::sqrt(component.weight);
  return Mixture(std::move(components), 0.5);
}

}  // namespace retrodict::impl
