#include "methods/optimize/standard_errors.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "optimize/curvature.h"

namespace retrodict::impl {
namespace {

/// A curvature among the free parameters, scaled to a unit diagonal.
struct ScaledCurvature {
  Vector units;  ///< a parameter's change for one scaled unit
  Vector gradient;
  Information::Damped damped;
  double level = 0;  ///< eigenvalues below this cannot be told from 0
};

std::optional<ScaledCurvature> scaled_curvature(Matrix root, Matrix rest, Vector gradient,
                                                double level) {
  if (!all_finite(root.values()) || !all_finite(rest.values())) return std::nullopt;
  Vector units(gradient.size());
  const Matrix columns = transpose(root);
  for (size_t i = 0; i < units.size(); ++i) {
    const double size = dot(columns.row(i), columns.row(i)) + std::abs(rest(i, i));
    if (!std::isfinite(size)) return std::nullopt;
    units[i] = size > 0 ? 1 / std::sqrt(size) : 1;
    gradient[i] *= units[i];
    for (size_t r = 0; r < root.rows(); ++r) root(r, i) *= units[i];
  }
  for (size_t r = 0; r < units.size(); ++r) {
    for (size_t c = 0; c < units.size(); ++c) rest(r, c) *= units[r] * units[c];
  }
  std::optional<Matrix> factor = Information(root, std::move(rest)).factor(level);
  if (!factor) return std::nullopt;
  return ScaledCurvature{units, gradient, {level, std::move(*factor)}, level};
}

Matrix among(const Matrix& square, const Indices& free) {
  return transpose(square.columns(free)).columns(free);
}

std::optional<ScaledCurvature> fisher_curvature(const Target& own, const Vector& values,
                                                const Indices& free) {
  const TargetTraits& traits = own.traits();
  if (!traits.has_information || traits.information_rows * values.size() > 1e8) return std::nullopt;
  const Linearisation line = own.linearise(Matrix::repeat(values)).front();
  if (line.log_likelihood + line.log_prior == -kInfinity) return std::nullopt;
  return scaled_curvature(line.root.columns(free), among(line.prior_curvature, free),
                          pick(line.gradient, free), traits.exact_gradient ? 1e-20 : 1e-10);
}

std::optional<ScaledCurvature> differenced_curvature(const Target& own, const Vector& values,
                                                     const Indices& free, const Vector& steps) {
  const size_t count = free.size();
  Matrix points = Matrix::repeat(values, 2 * count + 1);
  for (size_t k = 0; k < count; ++k) {
    points(free[k], k) += steps[free[k]];
    points(free[k], count + k) -= steps[free[k]];
  }
  const Evaluation found = own.evaluate(points, Target::Extra::gradient);
  if (!all_finite(found.log_likelihood + found.log_prior)) return std::nullopt;
  Matrix curvature(count, count);
  for (size_t k = 0; k < count; ++k) {
    const Vector fall = found.gradient.column(count + k) - found.gradient.column(k);
    curvature.set_column(k, (0.25 / steps[free[k]]) * pick(fall, free));
  }
  return scaled_curvature(Matrix(1, count), curvature + transpose(curvature),
                          pick(found.gradient.column(2 * count), free),
                          own.traits().exact_gradient ? 1e-7 : 1e-4);
}

/// Gauss-Jordan elimination: the same space, spanned by vectors with few entries.
void make_sparse(std::vector<Vector>& directions) {
  for (Vector& direction : directions) {
    const auto pivot =
        std::ranges::max_element(direction, {}, [](double x) { return std::abs(x); });
    const size_t place = pivot - direction.begin();
    direction = (1 / *pivot) * direction;
    for (Vector& other : directions) {
      if (&other != &direction) other = other - other[place] * direction;
    }
  }
  for (Vector& direction : directions) {
    std::ranges::replace_if(direction, [](double x) { return std::abs(x) < 1e-3; }, 0.0);
  }
}

/// Rows that are one standard error long, in scaled units, and the directions that have none.
Matrix split_axes(const ScaledCurvature& curvature, std::vector<Vector>& level) {
  const Matrix& factor = curvature.damped.factor;
  Matrix inverse = solve_lower(factor, Matrix::identity(factor.rows()));
  if (dot(inverse.values(), inverse.values()) * curvature.level < 1e-5) return inverse;
  const SingularValues parts = singular_values(transpose(factor));
  Matrix axes(0, factor.rows());
  for (size_t k = 0; k < parts.values.size(); ++k) {
    const double value = parts.values[k] * parts.values[k] - curvature.damped.damping;
    const Vector direction = parts.right.column(k);
    if (value > curvature.level) {
      axes.append_rows(Matrix(1, direction.size(), (1 / std::sqrt(value)) * direction));
    } else {
      level.push_back(direction);
    }
  }
  make_sparse(level);
  return axes;
}

/// From the axes and the level directions.
void set_errors(Uncertainty& result, const Indices& free) {
  const size_t size = result.errors.size();
  result.covariance = transpose(result.axes) * result.axes;
  for (size_t i : free) {
    const auto moves = [&](const Vector& direction) { return direction[i] != 0; };
    if (std::ranges::none_of(result.level_directions, moves)) {
      result.errors[i] = std::sqrt(result.covariance(i, i));
    }
  }
  for (size_t r = 0; r < size; ++r) {
    for (size_t c = 0; c < size; ++c) {
      if (std::isnan(result.errors[r] + result.errors[c])) result.covariance(r, c) = kNaN;
    }
  }
}

}  // namespace

Uncertainty uncertainty_at(const Target& own, const Vector& values, const Indices& free,
                           const Vector& steps) {
  const size_t size = values.size();
  Uncertainty result{.errors = Vector(size, kNaN)};
  if (free.empty()) {
    result.gain_left = 0;
    return result;
  }
  std::optional<ScaledCurvature> curvature = fisher_curvature(own, values, free);
  if (!curvature) curvature = differenced_curvature(own, values, free, steps);
  if (!curvature) return result;

  const auto unscaled = [&](std::span<const double> scaled) {
    Vector whole(size);
    for (size_t k = 0; k < free.size(); ++k) whole[free[k]] = scaled[k] * curvature->units[k];
    return whole;
  };
  std::vector<Vector> level;
  const Matrix axes = split_axes(*curvature, level);
  const Vector slopes = axes * curvature->gradient;
  result.gain_left = 0.5 * dot(slopes, slopes);
  result.axes = Matrix(axes.rows(), size);
  for (size_t k = 0; k < axes.rows(); ++k) {
    std::ranges::copy(unscaled(axes.row(k)), result.axes.row(k).begin());
  }
  for (const Vector& direction : level) result.level_directions.push_back(unscaled(direction));

  set_errors(result, free);
  return result;
}

Uncertainty uncertainty_by_coordinates(const Target& objective, const Vector& point, Indices free,
                                       const Vector& steps) {
  constexpr double kNoRoom = 1e-9;  // of a parameter's range
  constexpr double kNoPart = 1e-6;  // of a direction's length
  const TargetTraits& traits = objective.traits();
  const size_t size = point.size();
  const auto at = [&](double side) {
    return objective.to_parameters(shifted(side * Matrix::diagonal(steps), point)).points;
  };
  Matrix slopes = at(1) - at(-1);
  for (size_t r = 0; r < size; ++r) {
    for (size_t c = 0; c < size; ++c) slopes(r, c) /= 2 * steps[c];
  }
  // Where earlier elements have taken all of a simplex, a later coordinate moves nothing.
  std::erase_if(free, [&](size_t i) {
    const double range = traits.upper[i] - traits.lower[i];
    return std::ranges::binary_search(traits.structure.constrained, i) && std::isfinite(range) &&
           std::abs(slopes(i, i)) < kNoRoom * range;
  });
  Uncertainty result = uncertainty_at(objective, point, free, steps);
  if (result.covariance.empty()) return result;
  result.axes = result.axes * transpose(slopes);
  for (Vector& direction : result.level_directions) {
    direction = slopes * direction;
    const double least = kNoPart * norm(direction);
    std::ranges::replace_if(direction, [&](double x) { return std::abs(x) < least; }, 0.0);
  }
  Indices moved = traits.structure.constrained;
  std::erase_if(moved, [&](size_t i) {
    const double room = kNoRoom * std::min(traits.upper[i] - traits.lower[i], 1.0);
    return !std::ranges::binary_search(free, i) && norm(result.axes.column(i)) < room;
  });
  append(moved, free);
  result.errors.assign(size, kNaN);
  set_errors(result, moved);
  return result;
}

Diagnostic not_identified_note(const Vector& direction, const Vector& values,
                               const std::vector<std::string>& names) {
  Indices moved;
  for (size_t i = 0; i < direction.size(); ++i) {
    if (direction[i] != 0) moved.push_back(i);
  }
  const size_t a = moved.front(), b = moved.back();
  if (moved.size() == 1) return note("not-identified", {{"name", names[a]}}, "one");
  if (moved.size() == 2) {
    const double weight = -direction[a] / direction[b], power = weight * values[b] / values[a];
    const auto is_unit = [](double x) { return std::abs(std::abs(x) - 1) < 1e-4; };
    const char* joint = is_unit(weight)  ? (weight > 0 ? "+" : "-")
                        : is_unit(power) ? (power > 0 ? "*" : "/")
                                         : nullptr;
    if (joint) {
      return note("not-identified", {{"a", names[a]}, {"b", names[b]}, {"operator", joint}},
                  "pair");
    }
  }
  NamedValues slopes;
  for (const size_t i : moved) slopes.emplace_back(names[i], direction[i] / direction[a]);
  return note("not-identified", {{"slopes", slopes}});
}

}  // namespace retrodict::impl
