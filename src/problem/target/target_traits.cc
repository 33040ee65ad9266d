// What a ModelTarget says about itself, and the other charts that it offers.

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "forward/ode/coarse.h"
#include "problem/penalty.h"
#include "problem/target/data_pull.h"
#include "problem/target/information.h"
#include "problem/target/model_target.h"
#include "problem/target/structure.h"

namespace retrodict::impl {
namespace {

constexpr size_t kProbes = 7;

void append_bounds(Vector& bounds, Node bound, size_t size, double open) {
  append(bounds, bound && bound.is_constant() ? spread(bound, size).values() : Vector(size, open));
}

/// The origin; corners of the cube ±1, in opposite pairs; and a blend of two, to test linearity.
Matrix probe_normals(size_t dimension) {
  Matrix normals(dimension, 2 * kProbes + 2);
  Random random(0);
  for (size_t i = 0; i < dimension; ++i) {
    for (size_t k = 0; k < kProbes; ++k) {
      normals(i, 1 + 2 * k) = random.uniform() < 0.5 ? 1 : -1;
      normals(i, 2 + 2 * k) = -normals(i, 1 + 2 * k);
    }
    normals(i, 2 * kProbes + 1) = 2.5 * normals(i, 1) + 0.5 * normals(i, 3);
  }
  return normals;
}

}  // namespace

const TargetTraits& ModelTarget::traits() const {
  std::call_once(described_, [&] { traits_ = find_traits(); });
  return traits_;
}

TargetTraits ModelTarget::find_traits() const {
  const Model& model = *model_;
  TargetTraits traits{.names = model.parameter_names()};
  traits.nanoseconds = posterior_[0].get().nanoseconds();
  if (forward_) {
    traits.costly = forward_->traits().costly;
    traits.exact_gradient = forward_->traits().has_jacobian || forward_->traits().has_adjoint;
    traits.nanoseconds += forward_->traits().nanoseconds;
  }
  {
    const std::scoped_lock lock(model.graph().mutex);
    for (const Parameter& parameter : model.parameters) {
      traits.proper = traits.proper && parameter.prior.proper();
      append_bounds(traits.lower, parameter.prior.lower, parameter.value.size(), -kInfinity);
      append_bounds(traits.upper, parameter.prior.upper, parameter.value.size(), kInfinity);
    }
    if (const Node residuals = all_residuals(model)) {
      traits.gaussian_noise = true;
      traits.fixed_noise = !has_random_noise(model);
      traits.residual_count = residuals.size();
    }
    traits.structure = read_structure(model);
    traits.constrained = !constraint_terms(model).empty();
    traits.information_rows = information_rows(model);
    traits.has_information = traits.information_rows > 0;

    std::vector<Node> identity = sharing_identity(model);
    traits.likelihood_id = model.build->identify(identity);
    identity.push_back(parameterisation_.parameters);
    traits.parameterisation_id = model.build->identify(identity);
  }
  measure_prior(traits);
  return traits;
}

void ModelTarget::measure_prior(TargetTraits& traits) const {
  const Matrix probes = from_normal(probe_normals(traits.names.size()));
  traits.normal_prior = traits.proper;
  for (size_t i = 0; i < probes.rows(); ++i) {
    const double centre = std::isfinite(probes(i, 0)) ? probes(i, 0) : 0;
    double squares = 0;
    for (size_t k = 0; k < kProbes; ++k)
      squares += std::pow(probes(i, 1 + 2 * k) - probes(i, 2 + 2 * k), 2);
    const double scale = std::sqrt(squares / kProbes) / 2;
    traits.centre.push_back(centre);
    traits.scale.push_back(scale > 0 && scale < kInfinity ? scale : 1);
    const double if_affine = 2.5 * probes(i, 1) + 0.5 * probes(i, 3) - 2 * centre;
    if (!(std::abs(probes(i, 2 * kProbes + 1) - if_affine) < 1e-7 * scale))
      traits.normal_prior = false;
  }

  Vector start = to_parameters(Matrix::repeat(traits.centre)).points.values();
  bool given = false;
  auto next = start.begin();
  for (const Parameter& parameter : model_->parameters) {
    std::ranges::copy(parameter.start, next);
    next += parameter.value.size();
    given = given || !parameter.start.empty();
  }
  if (!given) return;
  traits.start = from_parameters(Matrix::repeat(start)).points.values();
  for (size_t i = 0; i < start.size(); ++i) {
    // A start on a bound has no coordinate, so it moves a little inside.
    double& coordinate = (*traits.start)[i];
    if (std::isinf(coordinate))
      coordinate = traits.centre[i] + std::copysign(3 * traits.scale[i], coordinate);
    if (std::isnan(coordinate)) coordinate = traits.centre[i];
  }
}

TargetPtr ModelTarget::reparameterised(ParameterisationChoice choice) const {
  const std::scoped_lock lock(model_->graph().mutex);
  return std::make_shared<ModelTarget>(model_, std::move(choice), log_);
}

TargetPtr ModelTarget::variant(Variant variant) const {
  return reparameterised({variant, false, choice_.standardises, choice_.pulls, choice_.forward});
}

TargetPtr ModelTarget::coarse() const {
  ParameterisationChoice choice = choice_;
  choice.forward = forward_ ? coarse_ode(*model_->forward->model) : nullptr;
  if (!choice.forward) return nullptr;
  // Where it gives up, the model itself need not fail.
  const std::scoped_lock lock(model_->graph().mutex);
  return std::make_shared<ModelTarget>(model_, std::move(choice), std::make_shared<FailureLog>());
}

TargetPtr ModelTarget::partially_noncentred(const Vector& point) const {
  Indices framed;
  std::vector<ParameterBlock> blocks;
  {
    const std::scoped_lock lock(model_->graph().mutex);
    for (size_t k = 0, first = 0; k < model_->parameters.size(); ++k) {
      const Parameter& parameter = model_->parameters[k];
      const size_t size = parameter.value.size();
      if (has_random_location_or_scale(parameter)) {
        framed.push_back(k);
        blocks.push_back({first, size, parameter.prior.rows, bool(parameter.prior.factor)});
      }
      first += size;
    }
  }
  if (framed.empty() || choice_.variant.own_parameters) return nullptr;
  const TargetPtr likelihood = reparameterised(
      {.variant = {.with_prior = false}, .with_jacobian = false, .standardises = false});
  const Matrix free =
      likelihood->from_parameters(to_parameters(Matrix::repeat(point)).points).points;
  std::vector<DataPull> pulls = data_pulls(*likelihood, free.values(), blocks);
  if (pulls.empty()) return nullptr;
  ParameterisationChoice choice = choice_;
  for (size_t k = 0; k < framed.size(); ++k) choice.pulls[framed[k]] = std::move(pulls[k]);
  return reparameterised(std::move(choice));
}

}  // namespace retrodict::impl
