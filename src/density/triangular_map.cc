#include "density/triangular_map.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

// The skew is r = u + κ (√(w² + u²) − w), with this w.
constexpr double kSkewWidth = 2;
constexpr double kMostSkew = 0.7;
constexpr double kMostLogSpread = 14;
constexpr double kMostBent = 40;  // beyond it squares stop growing, or they would compound to ∞

/// 1, the first i rows, then their products.
Matrix bend_features(const Matrix& white, size_t i) {
  Matrix features((i + 1) * (i + 2) / 2, white.cols(), 1);
  Matrix held = white.row_block(0, i);
  std::ranges::copy(held.values(), features.data() + white.cols());
  for (double& value : held.values()) value = std::clamp(value, -kMostBent, kMostBent);
  for (size_t a = 0, row = i + 1; a < i; ++a) {
    for (size_t b = 0; b <= a; ++b, ++row) {
      for (size_t p = 0; p < white.cols(); ++p) features(row, p) = held(a, p) * held(b, p);
    }
  }
  return features;
}

/// Σ weight × row × rowᵀ over the columns, with `ridge` added to the diagonal.
Matrix weighted_gram(Matrix rows, const Vector& weights, const Vector& ridge) {
  const Matrix plain = transpose(rows);
  for (size_t r = 0; r < rows.rows(); ++r) {
    for (size_t p = 0; p < rows.cols(); ++p) rows(r, p) *= weights[p];
  }
  Matrix gram = rows * plain;
  for (size_t r = 0; r < gram.rows(); ++r) gram(r, r) += ridge[r];
  return gram;
}

Vector each_times(Vector a, const Vector& b) {
  for (size_t p = 0; p < a.size(); ++p) a[p] *= b[p];
  return a;
}

/// Cauchy's loss on the gaps about their level, and the weights that minimise it by least squares.
struct RobustGaps {
  Vector gaps, weights;
  double loss = 0;

  RobustGaps(Vector raw, const Vector& given) : gaps(std::move(raw)), weights(given) {
    for (double& gap : gaps) gap = std::isfinite(gap) ? gap : 1e100;
    double level = weighted_quantiles(gaps, given, {0.5}).front();
    for (int pass = 0; pass < 3; ++pass) {
      for (size_t p = 0; p < gaps.size(); ++p)
        weights[p] = given[p] / (1 + (gaps[p] - level) * (gaps[p] - level));
      level = dot(weights, gaps) / sum(weights);
    }
    Vector terms(gaps.size());
    for (size_t p = 0; p < gaps.size(); ++p) {
      gaps[p] -= level;
      terms[p] = 1 + gaps[p] * gaps[p];
    }
    loss = 0.5 * dot(given, log_each(std::move(terms)));
  }
};

}  // namespace

size_t TriangularMap::start_of(size_t i) {
  size_t start = 0;
  for (size_t j = 0; j < i; ++j) start += mean_terms(j) + j + 2;
  return start;
}

Matrix TriangularMap::whiten(const Matrix& points) const {
  Matrix ordered(dimension(), points.cols());
  for (size_t i = 0; i < dimension(); ++i)
    std::ranges::copy(points.row(order_[i]), ordered.row(i).begin());
  return solve_lower(factor_, shifted(std::move(ordered), -1.0 * centre_));
}

std::pair<Vector, Vector> TriangularMap::conditional(size_t i, const Matrix& white) const {
  Matrix both(2, mean_terms(i));
  const auto own = coefficients_.begin() + start_of(i);
  std::copy_n(own, mean_terms(i) + i + 1, both.data());
  const Matrix values = both * bend_features(white, i);
  Vector log_spread = values.row_block(1, 1).values();
  for (double& value : log_spread) value = std::clamp(value, -kMostLogSpread, kMostLogSpread);
  return {values.row_block(0, 1).values(), std::move(log_spread)};
}

Matrix TriangularMap::straighten(const Matrix& white, Vector& log_jacobian, Matrix* slopes) const {
  const size_t count = white.cols();
  Matrix normals(dimension(), count);
  for (size_t i = 0; i < dimension(); ++i) {
    const size_t last = start_of(i + 1) - 1;
    const double skew = coefficients_[last];
    const auto [mean, log_spread] = conditional(i, white);
    const Vector narrowing = exp_each(-1.0 * log_spread);
    Vector stretch(count), by_mean(count), by_spread(count);
    for (size_t p = 0; p < count; ++p) {
      const double u = (white(i, p) - mean[p]) * narrowing[p];
      const double h = std::sqrt(kSkewWidth * kSkewWidth + u * u);
      const double r = normals(i, p) = u + skew * (h - kSkewWidth);
      stretch[p] = 1 + skew * u / h;
      if (slopes == nullptr) continue;
      const double by_u =
          skew * kSkewWidth * kSkewWidth / (h * h * h * stretch[p]) - r * stretch[p];
      by_mean[p] = -by_u * narrowing[p];
      by_spread[p] = -by_u * u - 1;
      (*slopes)(last, p) = u / (h * stretch[p]) - r * (h - kSkewWidth);
    }
    log_jacobian = log_jacobian + log_each(std::move(stretch)) - log_spread;
    if (slopes == nullptr) continue;
    const Matrix features = bend_features(white, i);
    for (size_t t = 0, row = start_of(i); row < last; ++t, ++row) {
      const Vector& by = t < mean_terms(i) ? by_mean : by_spread;
      const std::span<const double> feature = features.row(t % mean_terms(i));
      for (size_t p = 0; p < count; ++p) (*slopes)(row, p) = by[p] * feature[p];
    }
  }
  return normals;
}

Vector TriangularMap::log_density(const Matrix& points) const {
  Vector values(points.cols(), -log_diagonal(factor_));
  const Matrix normals = straighten(whiten(points), values, nullptr);
  values = values + base_.log_density(normals);
  std::ranges::replace_if(values, [](double v) { return !std::isfinite(v); }, -kInfinity);
  return values;
}

Matrix TriangularMap::draw(size_t count, Random& random) const {
  Matrix white = base_.draw(count, random);
  for (size_t i = 0; i < dimension(); ++i) {
    const double skew = coefficients_[start_of(i + 1) - 1];
    const double rest = 1 - skew * skew;
    const auto [mean, log_spread] = conditional(i, white);
    const Vector spread = exp_each(log_spread);
    for (size_t p = 0; p < count; ++p) {
      const double a = white(i, p) + skew * kSkewWidth;
      const double u = (a - skew * std::sqrt(a * a + kSkewWidth * kSkewWidth * rest)) / rest;
      white(i, p) = mean[p] + spread[p] * u;
    }
  }
  const Matrix ordered = shifted(factor_ * white, centre_);
  Matrix points(dimension(), count);
  for (size_t i = 0; i < dimension(); ++i)
    std::ranges::copy(ordered.row(i), points.row(order_[i]).begin());
  return points;
}

TriangularMap TriangularMap::with_tails(double share) const {
  TriangularMap copy = *this;
  copy.base_ = Mixture(base_.components(), share);
  return copy;
}

void TriangularMap::regress_means(const Matrix& white, const Vector& weights) {
  const double ess = effective_size(weights);
  for (size_t i = 1; i < dimension(); ++i) {
    const Matrix features = bend_features(white, i);
    const Vector own = white.row_block(i, 1).values();
    const auto factor = cholesky(weighted_gram(features, weights, Vector(mean_terms(i), 1 / ess)));
    if (!factor) continue;
    const Vector mean = solve_cholesky(*factor, features * each_times(own, weights));
    const Vector left = own - transpose(features) * mean;
    const double variance = dot(each_times(left, weights), left);
    // Only a bend that stands out from chance is a better start than none.
    if (!(variance < 0.8 - 2 * mean_terms(i) / ess)) continue;
    std::ranges::copy(mean, coefficients_.begin() + start_of(i));
    coefficients_[start_of(i) + mean_terms(i)] = 0.5 * std::log(variance + 1e-12);
  }
}

/// Levenberg and Marquardt's method. A ridge holds the coefficients to their start, by as much as
/// the misfit would make them uncertain.
void TriangularMap::descend(const Matrix& white, const Vector& weights, const Vector& log_target) {
  constexpr double kRidge = 30;
  const size_t size = coefficients_.size();
  const double ess = effective_size(weights);
  const Vector start = coefficients_;
  const auto judge = [&](Matrix* slopes) {
    Vector log_q(white.cols());
    const Matrix normals = straighten(white, log_q, slopes);
    return RobustGaps(log_target - log_q - base_.log_density(normals), weights);
  };
  double damping = 1e-3;
  Matrix slopes(size, white.cols());
  for (size_t step = 0; step < (size < 40 ? 25 : 8); ++step) {
    const RobustGaps here = judge(&slopes);
    misfit_ = here.loss;
    const double ridge = kRidge * 2 * here.loss / ess + 1e-12;
    const auto penalty = [&] { return 0.5 * ridge * std::pow(norm(coefficients_ - start), 2); };
    const double before = here.loss + penalty();
    const Vector level = (-1 / sum(here.weights)) * (slopes * here.weights);
    slopes = shifted(std::move(slopes), level);
    const Matrix gram = weighted_gram(slopes, here.weights, Vector(size, ridge));
    const Vector from = coefficients_;
    const Vector pull = slopes * each_times(here.gaps, here.weights) - ridge * (from - start);
    double after = kInfinity;
    for (; damping < 1e3; damping *= 8) {
      Matrix damped = gram;
      for (size_t r = 0; r < size; ++r) damped(r, r) *= 1 + damping;
      const std::optional<Matrix> factor = cholesky(damped);
      if (!factor) continue;
      coefficients_ = from + solve_cholesky(*factor, pull);
      for (size_t i = 1; i <= dimension(); ++i) {
        double& skew = coefficients_[start_of(i) - 1];
        skew = std::clamp(skew, -kMostSkew, kMostSkew);
      }
      const double loss = judge(nullptr).loss;
      after = all_finite(coefficients_) ? loss + penalty() : kInfinity;
      if (after < before) {
        misfit_ = loss;
        break;
      }
    }
    if (!(after < before)) coefficients_ = from;
    if (!(after < 0.97 * before) || misfit_ < 1e-10) return;
    damping /= 10;
  }
}

TriangularMap TriangularMap::refitted(const Matrix& points, const Vector& weights,
                                      const Vector& log_target) const {
  TriangularMap bent = *this;
  bent.descend(whiten(points), weights, log_target);
  return bent;
}

std::optional<TriangularMap> TriangularMap::fit(const Matrix& points, const Vector& weights,
                                                const Vector& log_target, Indices order) {
  const size_t size = order.size();
  const Moments moments = weighted_moments(points, weights);
  Matrix covariance(size, size);
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j < size; ++j) covariance(i, j) = moments.covariance(order[i], order[j]);
  }
  std::optional<Matrix> factor = cholesky(covariance);
  if (!factor) return std::nullopt;
  TriangularMap bent;
  bent.centre_ = pick(moments.mean, order);
  bent.order_ = std::move(order);
  bent.factor_ = std::move(*factor);
  bent.coefficients_.resize(unknowns(size));
  bent.base_ = Mixture({{1, Vector(size), Covariance::identity(size)}});
  const Matrix white = bent.whiten(points);
  bent.regress_means(white, weights);
  bent.descend(white, weights, log_target);
  return bent;
}

}  // namespace retrodict::impl
