#include "optimize/scaled_objective.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"

namespace retrodict::impl {
namespace {

Matrix points_of(const std::vector<Probe>& probes, const Indices& which) {
  Matrix points(probes.front().point.size(), which.size());
  for (size_t c = 0; c < which.size(); ++c) points.set_column(c, probes[which[c]].point);
  return points;
}

void scale_columns(Matrix& a, const Vector& scale) {
  for (size_t r = 0; r < a.rows(); ++r) {
    for (size_t c = 0; c < a.cols(); ++c) a(r, c) *= scale[c];
  }
}

/// Finite, and small enough to be squared.
bool tame(const Vector& values) { return std::isfinite(dot(values, values)); }

void set_slope(Probe& probe, double log_density, Vector gradient) {
  probe.log_density = log_density;
  if (log_density > -kInfinity && tame(gradient)) probe.gradient = std::move(gradient);
}

}  // namespace

bool ScaledObjective::offers_information() const {
  if (!traits().has_information) return false;
  if (!traits().exact_gradient) return true;  // it comes free with the differences
  // Beyond these, a factorisation costs more than the steps that it saves L-BFGS.
  constexpr size_t kMostDimension = 300;
  constexpr double kMostEntries = 2e7, kMostOperations = 5e8;
  const double entries = static_cast<double>(traits().information_rows) * dimension();
  return dimension() <= kMostDimension && entries <= kMostEntries &&
         entries * dimension() <= kMostOperations;
}

Matrix ScaledObjective::from_target(Matrix points) const {
  for (size_t r = 0; r < points.rows(); ++r) {
    for (double& entry : points.row(r)) entry /= scale_[r];
  }
  return points;
}

Matrix ScaledObjective::to_target(Matrix points) const {
  for (size_t r = 0; r < points.rows(); ++r) {
    const double scale = scale_[r];
    for (double& entry : points.row(r)) entry *= scale;
  }
  return points;
}

Evaluation ScaledObjective::evaluate(const Matrix& points, Target::Extra extra) {
  Evaluation values = target_->evaluate(to_target(points), extra);
  spent_ += points.cols() * (extra == Target::Extra::gradient ? gradient_cost() : 1);
  values.gradient = to_target(std::move(values.gradient));
  return values;
}

Vector ScaledObjective::log_densities(const Matrix& points) {
  const Evaluation values = evaluate(points);
  return values.log_likelihood + values.log_prior;
}

Matrix ScaledObjective::gradients(const Matrix& points) {
  Evaluation values = evaluate(points, Target::Extra::gradient);
  for (size_t c = 0; c < points.cols(); ++c) {
    if (values.log_likelihood[c] + values.log_prior[c] > -kInfinity) continue;
    values.gradient.set_column(c, Vector(dimension(), kNaN));
  }
  return values.gradient;
}

void ScaledObjective::add_gradients(std::vector<Probe>& probes, const Indices& which) {
  if (which.empty()) return;
  const Evaluation values = evaluate(points_of(probes, which), Target::Extra::gradient);
  for (size_t c = 0; c < which.size(); ++c) {
    set_slope(probes[which[c]], values.log_likelihood[c] + values.log_prior[c],
              values.gradient.column(c));
  }
}

void ScaledObjective::add_information(std::vector<Probe>& probes, const Indices& which) {
  const Vector& scale = scale_;
  const size_t entries = (traits().information_rows + dimension()) * dimension();
  const size_t batch = std::max<size_t>(1, (4 << 20) / entries);
  for (size_t first = 0; first < which.size(); first += batch) {
    const Indices part(which.begin() + first,
                       which.begin() + std::min(which.size(), first + batch));
    std::vector<Linearisation> lines = target_->linearise(to_target(points_of(probes, part)));
    spent_ += part.size() * gradient_cost();
    parallel_for(part.size(), 300 + 0.3 * entries * dimension(), [&](size_t c) {
      Linearisation& line = lines[c];
      Probe& probe = probes[part[c]];
      if (line.log_likelihood + line.log_prior == -kInfinity) return;
      for (size_t i = 0; i < scale.size(); ++i) line.gradient[i] *= scale[i];
      set_slope(probe, line.log_likelihood + line.log_prior, std::move(line.gradient));
      scale_columns(line.root, scale);
      scale_columns(line.prior_curvature, scale);
      Matrix prior = to_target(std::move(line.prior_curvature));
      if (!probe.has_slope() || !tame(line.root.values()) || !tame(prior.values())) return;
      probe.information = std::make_shared<Information>(line.root, std::move(prior));
    });
  }
}

std::vector<Probe> ScaledObjective::probe(const std::vector<ProbeRequest>& requests) {
  std::vector<Probe> probes(requests.size());
  Indices doubtful;
  for (size_t i = 0; i < requests.size(); ++i) {
    probes[i].point = requests[i].point;
    if (gradient_cost() > 2 && requests[i].worth_above > -kInfinity) doubtful.push_back(i);
  }
  std::vector<bool> wanted(requests.size(), true);
  if (!doubtful.empty()) {
    const Vector found = log_densities(points_of(probes, doubtful));
    for (size_t c = 0; c < doubtful.size(); ++c) {
      probes[doubtful[c]].log_density = found[c];
      wanted[doubtful[c]] = found[c] > requests[doubtful[c]].worth_above;
    }
  }
  Indices plain, informed;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (wanted[i]) (requests[i].information ? informed : plain).push_back(i);
  }
  add_gradients(probes, plain);
  add_information(probes, informed);
  return probes;
}

}  // namespace retrodict::impl
