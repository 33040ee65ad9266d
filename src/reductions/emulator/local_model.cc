#include "reductions/emulator/local_model.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

Vector times(Vector a, const Vector& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] *= b[i];
  return a;
}

Matrix in_scales(Matrix curvature, const Vector& scales) {
  for (size_t i = 0; i < scales.size(); ++i) {
    for (size_t j = 0; j < scales.size(); ++j) curvature(i, j) *= scales[i] * scales[j];
  }
  return 0.5 * (curvature + transpose(curvature));
}

}  // namespace

LocalModel::LocalModel(TargetPtr target, Vector point, Vector outputs)
    : target_(std::move(target)),
      point_(std::move(point)),
      outputs_(std::move(outputs)),
      slopes_(outputs_.size(), point_.size()),
      logs_(outputs_.size()),
      moving_(target_->traits().structure.forward) {
  append(moving_, target_->traits().structure.hyper);
}

LocalModel::LocalModel(TargetPtr target, Vector point, const Matrix& outputs, const Vector& steps)
    : LocalModel(std::move(target), std::move(point), outputs.column(0)) {
  const bool positive =
      target_->forward()->log_likelihood(Matrix::repeat(point_),
                                         Matrix::repeat(-1.0 * outputs_))[0] == -kInfinity;
  moving_.clear();
  for (size_t j = 0; j < steps.size(); ++j) {
    if (steps[j] != 0) moving_.push_back(j);
  }
  for (size_t o = 0; o < outputs_.size(); ++o) {
    logs_[o] = positive && outputs_[o] > 0;
    for (const size_t j : moving_) {
      const double moved = outputs(o, j + 1);
      const double slope =
          (logs_[o] ? std::log(moved / outputs_[o]) : moved - outputs_[o]) / steps[j];
      slopes_(o, j) = std::isfinite(slope) ? slope : 0;
    }
  }
}

Vector LocalModel::outputs_at(const Vector& point) const {
  Vector outputs = slopes_ * (point - point_);
  for (size_t o = 0; o < outputs.size(); ++o)
    outputs[o] = logs_[o] ? outputs_[o] * std::exp(outputs[o]) : outputs_[o] + outputs[o];
  return outputs;
}

double LocalModel::foreseen_change(const Vector& point) const {
  return norm(slopes_ * (point - point_));
}

double LocalModel::change(const Vector& from, const Vector& to) const {
  Vector changes = to - from;
  for (size_t o = 0; o < changes.size(); ++o) {
    if (logs_[o]) changes[o] = std::log(to[o] / from[o]);
    if (!std::isfinite(outputs_[o])) changes[o] = 0;
  }
  return norm(changes);
}

double LocalModel::log_density(const Vector& point) const {
  const Matrix at = Matrix::repeat(point);
  return target_->log_prior(at)[0] +
         target_->forward()->log_likelihood(at, Matrix::repeat(outputs_at(point)))[0];
}

Linearisation LocalModel::linearise(const Vector& point) const {
  const Vector outputs = outputs_at(point);
  Matrix slopes = slopes_;
  for (size_t o = 0; o < outputs.size(); ++o) {
    for (double& slope : slopes.row(o)) slope *= logs_[o] ? outputs[o] : 1;
  }
  return target_->forward()->linearise(point, outputs, slopes);
}

Matrix LocalModel::precision(const Vector& point, const Linearisation& local) const {
  constexpr double kLeastCurvature = 0.05;  // a prior may have none in its tails
  constexpr double kStep = 1e-6;
  const Vector& scales = target_->traits().scale;
  const bool informed = target_->traits().has_information;
  Matrix curvature = local.prior_curvature;
  for (size_t j = 0; !informed && j < point.size(); ++j) {
    Vector moved = point;
    moved[j] += kStep * scales[j];
    const Vector gradient = linearise(moved).gradient;
    if (!gradient.empty())
      curvature.set_column(j, (1 / (kStep * scales[j])) * (local.gradient - gradient));
  }
  const Matrix definite = symmetric_spectrum(in_scales(curvature, scales)).map([&](double value) {
    return std::max(std::abs(value), kLeastCurvature);
  });
  Matrix total = informed ? definite + in_scales(gram(local.root), scales) : definite;
  for (size_t j = 0; j < point.size(); ++j) total(j, j) *= 1 + 1e-12;  // outweighs its rounding
  return total;
}

double LocalModel::length(const Vector& offset) const { return norm(pick(offset, moving_)); }

/// Solves (precision + λ M) u = pull, for M the mask of the moving coordinates and the least λ that
/// keeps u within the radius (Moré 1978).
Vector LocalModel::trusted_offset(Matrix precision, Vector pull, double radius,
                                  const Indices& held) const {
  for (const size_t j : held) {
    for (size_t i = 0; i < pull.size(); ++i) precision(i, j) = precision(j, i) = i == j ? 1 : 0;
    pull[j] = 0;
  }
  const auto damped = [&](double damping) {
    Matrix system = precision;
    for (const size_t j : moving_) system(j, j) += damping;
    const std::optional<Matrix> factor = cholesky(system);
    return factor ? solve_cholesky(*factor, pull) : Vector(pull.size(), kNaN);
  };
  if (Vector free = damped(0); length(free) <= radius) return free;
  constexpr double kNearEnough = 1.05;
  double high = 1e30;
  for (double low = 1e-6; high > kNearEnough * low;) {
    const double middle = std::sqrt(low * high);
    (length(damped(middle)) <= radius ? high : low) = middle;
  }
  return damped(high);
}

LocalModel::Peak LocalModel::peak(double radius, const Budget& budget, const Indices& held) const {
  constexpr size_t kMostSteps = 40, kMostHalvings = 40;
  constexpr double kLeastGain = 1e-3;
  const Vector& scales = target_->traits().scale;
  Peak peak{point_, log_density(point_), Covariance::from_sds(scales)};
  Vector offset(point_.size());
  double gain = kInfinity;
  for (size_t step = 0; step < kMostSteps && gain > kLeastGain; ++step) {
    budget.require(0);
    const Linearisation local = linearise(peak.point);
    if (local.gradient.empty()) break;
    const Matrix curvature = precision(peak.point, local);
    const std::optional<Matrix> factor = cholesky(curvature);
    if (!factor || !all_finite(factor->values())) break;
    peak.covariance = Covariance::from_factor(lower_factor(solve_lower_transposed(
                                                  *factor, Matrix::identity(offset.size()))))
                          .scaled(scales);
    Vector move = trusted_offset(curvature, times(local.gradient, scales) + curvature * offset,
                                 radius, held) -
                  offset;
    gain = 0;
    for (size_t halving = 0; halving < kMostHalvings && !(gain > 0); ++halving, move = 0.5 * move) {
      const Vector point = point_ + times(offset + move, scales);
      const double value = log_density(point);
      gain = value - peak.log_density;
      if (!(gain > 0)) continue;
      offset = offset + move;
      peak.point = point;
      peak.log_density = value;
    }
  }
  peak.distance = length(offset);
  return peak;
}

double LocalModel::profile(const Budget& budget) {
  const Peak best = peak(0, budget, moving_);
  point_ = best.point;
  return best.log_density;
}

}  // namespace retrodict::impl
