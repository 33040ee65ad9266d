#include "reductions/emulator/charts.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr double kLeastRelativeSpread = 1e-6;  // of an axis: a smaller one is rounding
constexpr double kConstant = 1e-13;            // a spread this small beside the value is none

/// The median, and the root mean square deviation from it, which a few wild values do not swell.
std::pair<double, double> centre_and_spread(std::span<const double> values) {
  constexpr double kMostOverTypical = 5;
  const double centre = weighted_quantiles(values, {}, {0.5})[0];
  Vector gaps;
  for (const double value : values) gaps.push_back(std::abs(value - centre));
  const double typical = weighted_quantiles(gaps, {}, {0.8})[0];
  const double spread = norm(gaps) / std::sqrt(gaps.size());
  return {centre, typical > 0 ? std::min(spread, kMostOverTypical * typical) : spread};
}

Vector column_norms(const Matrix& matrix) {
  const Matrix columns = transpose(matrix);
  Vector norms;
  for (size_t c = 0; c < columns.rows(); ++c) norms.push_back(norm(columns.row(c)));
  return norms;
}

/// Gram-Schmidt with pivoting, until no column has more than `tolerance` left. It has a row for
/// each vector.
Matrix pivoted_basis(const Matrix& cloud, double tolerance, size_t most) {
  Matrix rest = transpose(cloud), basis;
  while (basis.rows() < most) {
    Vector left;
    for (size_t c = 0; c < rest.rows(); ++c) left.push_back(norm(rest.row(c)));
    const size_t pivot = std::ranges::max_element(left) - left.begin();
    if (!(left[pivot] > tolerance)) break;
    const Vector unit = (1 / left[pivot]) * rest.row_block(pivot, 1).values();
    for (size_t c = 0; c < rest.rows(); ++c) {
      const double along = dot(rest.row(c), unit);
      for (size_t i = 0; i < unit.size(); ++i) rest(c, i) -= along * unit[i];
    }
    basis.append_rows(Matrix(1, unit.size(), unit));
  }
  return basis;
}

}  // namespace

InputChart::InputChart(const Matrix& cloud, bool logs, size_t most_axes)
    : bends_(cloud.rows()), centre_(cloud.rows()), scales_(cloud.rows(), 1) {
  for (size_t i = 0; logs && i < cloud.rows(); ++i) {
    if (std::ranges::min(cloud.row(i)) > 0)
      bends_[i] = weighted_quantiles(cloud.row(i), {}, {0.05})[0] / 2;
  }
  const Matrix warped = standardised(cloud);
  for (size_t i = 0; i < cloud.rows(); ++i) {
    std::tie(centre_[i], scales_[i]) = centre_and_spread(warped.row(i));
    scales_[i] = std::max({scales_[i], kConstant * std::abs(centre_[i]), 1e-100});
  }
  const Matrix points = standardised(cloud);
  const Matrix span = pivoted_basis(points, kLeastRelativeSpread, 3 * most_axes);
  const Spectrum spectrum = symmetric_spectrum(gram(transpose(span * points)));
  const Matrix axes = transpose(spectrum.vectors) * span;
  for (size_t k = axes.rows(); k-- > 0 && size() < most_axes;) {
    spreads_.push_back(std::sqrt(std::max(spectrum.values[k] / cloud.cols(), kConstant)));
    axes_.append_rows(axes.row_block(k, 1));
  }
  if (size() > 0) thickness_ = largest(distances_off(cloud));
}

Matrix InputChart::standardised(Matrix inputs) const {
  for (size_t i = 0; i < inputs.rows(); ++i) {
    for (double& x : inputs.row(i))
      x = ((bends_[i] > 0 ? std::asinh(x / bends_[i]) : x) - centre_[i]) / scales_[i];
  }
  return inputs;
}

Matrix InputChart::coordinates(const Matrix& inputs) const { return axes_ * standardised(inputs); }

Vector InputChart::distances_off(const Matrix& inputs) const {
  const Matrix points = standardised(inputs);
  const Vector off = column_norms(points - transpose(axes_) * (axes_ * points));
  return off - kLeastRelativeSpread * column_norms(points);
}

std::vector<bool> InputChart::holds(const Matrix& inputs) const {
  constexpr double kMargin = 3;
  std::vector<bool> held;
  for (const double off : distances_off(inputs))
    held.push_back(off <= kMargin * std::max(thickness_, kLeastRelativeSpread));
  return held;
}

Matrix InputChart::whitening(double power) const {
  Vector scales;
  double squares = 0;
  for (const double spread : spreads_)
    squares += std::pow(scales.emplace_back(std::pow(spread, -power)) * spread, 2);
  const Matrix map = Matrix::diagonal((1 / std::sqrt(squares)) * scales);
  return axes_.rows() == axes_.cols() ? transpose(axes_) * map : map;
}

double OutputChart::Warp::operator()(double output) const {
  constexpr double kNearestEnd = 1e-13;  // nearer to 1, the odds are mostly rounding
  if (!logs) return output;
  if (!bounds.at_one) return std::log(output);
  const double p = std::clamp(output, kNearestEnd, 1 - kNearestEnd);
  return std::log(p / (1 - p));
}

void OutputChart::Warp::undo(std::span<double> values) const {
  if (logs) vector_kernels().exp(values.data(), values.size());
  if (!bounds.at_zero) return;
  for (double& y : values) {
    if (logs && bounds.at_one) y = 1 / (1 + 1 / y);
    y = std::clamp(y, 0.0, bounds.at_one ? 1 : kInfinity);
  }
}

OutputChart::OutputChart(const Matrix& cloud, bool logs, size_t most_rank, OutputBounds bounds)
    : warps_(cloud.rows()), centre_(cloud.rows(), kNaN), scales_(cloud.rows()) {
  constexpr double kWidestLogRange = 1e12;
  constexpr double kTolerance = 1e-3;
  constexpr size_t kFewOutputs = 16;
  for (size_t i = 0; i < cloud.rows(); ++i) {
    Vector values(cloud.row(i).begin(), cloud.row(i).end());
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    if (2 * values.size() <= cloud.cols()) continue;
    const auto [low, high] = std::ranges::minmax(values);
    Warp& warp = warps_[i];
    warp.bounds = {bounds.at_zero && low >= 0,
                   bounds.at_zero && bounds.at_one && low >= 0 && high <= 1};
    warp.logs = logs && (warp.bounds.at_one || (low > 0 && high < kWidestLogRange * low));
    std::ranges::transform(values, values.begin(), warp);
    std::tie(centre_[i], scales_[i]) = centre_and_spread(values);
    if (!(scales_[i] > kConstant * std::abs(centre_[i]))) scales_[i] = 0;
    varying_ += scales_[i] > 0 ? 1 : 0;
  }
  if (cloud.rows() <= kFewOutputs || varying_ == 0) return;
  Matrix points = standardised(cloud);
  std::ranges::replace_if(points.values(), [](double x) { return !std::isfinite(x); }, 0.0);
  basis_ = transpose(pivoted_basis(points, kTolerance, most_rank));
}

Matrix OutputChart::standardised(Matrix outputs) const {
  for (size_t i = 0; i < outputs.rows(); ++i) {
    for (double& y : outputs.row(i))
      y = scales_[i] > 0 ? (warps_[i](y) - centre_[i]) / scales_[i] : 0;
  }
  return outputs;
}

Matrix OutputChart::coordinates(const Matrix& outputs) const {
  return basis_.empty() ? standardised(outputs) : transpose(basis_) * standardised(outputs);
}

Matrix OutputChart::outputs(const Matrix& coordinates) const {
  Matrix outputs = basis_.empty() ? coordinates : basis_ * coordinates;
  for (size_t i = 0; i < outputs.rows(); ++i) {
    for (double& y : outputs.row(i)) y = centre_[i] + scales_[i] * y;
    warps_[i].undo(outputs.row(i));
  }
  return outputs;
}

}  // namespace retrodict::impl
