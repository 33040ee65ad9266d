#include "methods/kalman/stencil.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "methods/ensemble.h"

namespace retrodict::impl {
namespace {

Evaluation slice_of(const Evaluation& all, size_t first, size_t count) {
  const auto part = [&](const Vector& values) {
    return Vector(values.begin() + first, values.begin() + first + count);
  };
  return {part(all.log_likelihood), part(all.log_prior), {}, all.residuals.columns(first, count)};
}

}  // namespace

std::vector<std::optional<Expansion>> Stencil::probe(std::vector<Component>& components) {
  const size_t d = problem_.dimension();
  const size_t width = 2 * d + 1;
  Matrix points(d, width * components.size());
  for (size_t k = 0; k < components.size(); ++k) {
    const Component& component = components[k];
    points.set_column(k * width, component.mean);
    points.set_columns(k * width + 1,
                       shifted(reach_ * component.covariance.factor(), component.mean));
    points.set_columns(k * width + 1 + d,
                       shifted(-reach_ * component.covariance.factor(), component.mean));
  }
  const Evaluation all = problem_.evaluate(points);

  anchors_.resize(components.size());
  std::vector<std::optional<Expansion>> probes(components.size());
  for (size_t k = 0; k < components.size(); ++k) {
    const Evaluation found = slice_of(all, k * width, width);
    if (!accept_centre(components[k], anchors_[k], potentials(found).front())) continue;
    probes[k] = differences(found, points.columns(k * width, width));
    if (!probes[k]) components[k].covariance = components[k].covariance.scaled(0.5);
  }
  return probes;
}

bool Stencil::has_foothold() const {
  return std::ranges::any_of(anchors_, [](const Anchor& anchor) { return !anchor.mean.empty(); });
}

bool Stencil::accept_centre(Component& component, Anchor& anchor, double potential) {
  // The methods do not descend on the potential, so only a leap in it counts as a bad step.
  const double slack = 10.0 + problem_.dimension();
  if (potential < anchor.potential + slack) {
    anchor = {component.mean, potential};
    return true;
  }
  if (anchor.mean.empty()) {
    component.mean = random_.normals(problem_.dimension());
  } else {
    const double kept = std::pow(0.5, ++anchor.retreats);
    component.mean = anchor.mean + kept * (component.mean - anchor.mean);
  }
  return false;
}

std::optional<Expansion> Stencil::differences(const Evaluation& found, const Matrix& points) const {
  const size_t d = problem_.dimension();
  const Vector potential = potentials(found);
  Vector at_centre(points.cols());
  at_centre.front() = 1;
  Matrix rows = problem_.data_rows(found, at_centre, variance_share_ / (2 * reach_ * reach_));
  rows.append_rows(points);

  const Vector centre = rows.column(0);
  rows = shifted(std::move(rows), -1.0 * centre);
  const Vector lengths = squared_lengths(rows);
  const auto works = [&](size_t j) { return std::isfinite(potential[j] + lengths[j]); };
  for (size_t up = 1, down = 1 + d; up <= d; ++up, ++down) {
    if (!works(up) && !works(down)) return std::nullopt;
    if (!works(up)) rows.set_column(up, -1.0 * rows.column(down));
    if (!works(down)) rows.set_column(down, -1.0 * rows.column(up));
  }
  const Matrix above = rows.columns(1, d);
  const Matrix below = rows.columns(1 + d, d);
  return Expansion{potential.front(), centre, (0.5 / reach_) * (above - below),
                   (0.5 / (reach_ * reach_)) * (above + below)};
}

void assimilate(Component& component, const Matrix& y, const Vector& f, double h) {
  // The QR factor of [I 0; √h·Y √h·F] is [R r] with RᵀR = S and Rᵀr = h·YᵀF. Forming S itself
  // would lose the weakly informed directions where the data are much sharper than the prior.
  const size_t width = y.cols();
  Matrix stacked = Matrix::identity(width);
  stacked.append_columns(Matrix(width, 1));
  Matrix data = y;
  data.append_columns(Matrix::repeat(f));
  stacked.append_rows(std::sqrt(h) * std::move(data));
  const Matrix upper = qr_factor(stacked).row_block(0, width);

  Matrix z(component.mean.size(), width);
  z.set_columns(0, component.covariance.factor());
  const Matrix root = transpose(solve_lower(transpose(upper.columns(0, width)), transpose(z)));
  component.mean = component.mean - root * upper.column(width);
  component.covariance = Covariance::from_factor(lower_factor(root));
}

}  // namespace retrodict::impl
