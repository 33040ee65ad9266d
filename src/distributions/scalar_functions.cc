#include "distributions/scalar_functions.h"

#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/expint.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "core/matrix.h"

namespace retrodict::impl::scalar {
namespace {

namespace math = boost::math;
namespace rules = boost::math::policies;
using Quiet =
    rules::policy<rules::domain_error<rules::ignore_error>, rules::pole_error<rules::ignore_error>,
                  rules::overflow_error<rules::ignore_error>,
                  rules::evaluation_error<rules::ignore_error>,
                  rules::rounding_error<rules::ignore_error>, rules::promote_double<false>>;

constexpr double kSmallest = 1e-290;  // below it a tail comes from its leading terms
constexpr double kLogSmallest = -667;

/// The work grows with the order.
bool suits_bessel(double order, double x) { return std::abs(order) <= 1e4 && std::isfinite(x); }

bool is_positive(double x) { return x > 0 && x < kInfinity; }
double log_beta(double a, double b) { return log_gamma(a) + log_gamma(b) - log_gamma(a + b); }

double log_normal_below(double z) {
  if (z > -30) return std::log(0.5 * std::erfc(-z / std::numbers::sqrt2));
  const double r = 1 / (z * z);
  return std::log1p(r * (-1 + r * (3 - 15 * r))) - 0.5 * (z * z + kLogTwoPi) - std::log(-z);
}

/// Past this shape Boost's series take thousands of terms, and a saddle point is good to 1e-10.
constexpr double kLeastSaddleShape = 1e6;

/// Half the deviance of a count from a mean that exceeds it by `surplus`.
double half_deviance(double count, double mean, double surplus) {
  const double u = surplus / count;
  if (std::abs(u) < 1e-3)
    return surplus * u * (0.5 - u * (1.0 / 3 - u * (0.25 - u * (0.2 - u / 6))));
  return surplus - count * (u < -0.5 ? std::log(mean / count) : std::log1p(u));
}

/// The normal score with the same tails, r* of Barndorff-Nielsen (1986). `score` is the plain one,
/// and `at_centre` the limit of the correction where that is 0.
double saddle_score(double deviance, double score, double at_centre) {
  const double root = std::copysign(std::sqrt(deviance), score);
  return root + (std::abs(root) < 1e-4 ? at_centre : std::log(score / root) / root);
}

double gamma_score(double x, double shape) {
  const double sd = std::sqrt(shape);
  return saddle_score(2 * half_deviance(shape, x, x - shape), (x - shape) / sd, 1 / (3 * sd));
}

double beta_score(double x, double a, double b) {
  const double n = a + b;
  const double surplus = b * x - a * (1 - x);
  return saddle_score(
      2 * (half_deviance(a, n * x, surplus) + half_deviance(b, n * (1 - x), -surplus)),
      surplus * std::sqrt(n / (a * b)), (b - a) / (3 * std::sqrt(a * b * n)));
}

/// The t at which `score_at` is `score`, for a law that is nearly normal in t with a small `sd`.
/// Newton's method with that normal's slope gains over a digit a step, but not in the far tails.
template <class Score>
std::optional<double> invert_score(double score, double sd, Score score_at) {
  constexpr double kFarTail = 0.1, kSettled = 1e-10;
  constexpr int kMostSteps = 12;
  double t = score * sd;
  if (!(std::abs(t) < kFarTail)) return std::nullopt;
  for (int step = 0; step < kMostSteps; ++step) {
    const double miss = score - score_at(t);
    t += miss * sd;
    if (std::abs(miss) < kSettled) break;
  }
  return t;
}

/// The x and 1 − x at which the incomplete beta function is exp(log_p).
std::pair<double, double> invert_beta(double log_p, double a, double b) {
  if (!is_positive(a) || !is_positive(b) || !(log_p <= 0)) return {kNaN, kNaN};
  if (std::min(a, b) > kLeastSaddleShape) {
    const auto at = [&](double shift) { return 1 / (1 + b / a * std::exp(-shift)); };
    const std::optional<double> shift =
        invert_score(normal_left_quantile(log_p), std::sqrt(1 / a + 1 / b),
                     [&](double t) { return beta_score(at(t), a, b); });
    if (shift) return {at(*shift), 1 - at(*shift)};
  }
  const double leading = std::exp((log_p + std::log(a) + log_beta(a, b)) / a);
  if (log_p < kLogSmallest || leading * (a + b) < 1e-16) return {leading, 1 - leading};
  double rest = 0;
  const double x = math::ibeta_inv(a, b, std::exp(log_p), &rest, Quiet());
  return {x, rest};
}

double count_below(double count, double mean, double excess) {
  if (excess == 0) return std::exp(log_gamma_above(mean, count + 1));
  if (excess > 0) return std::exp(log_beta_below(1 / (1 + excess * mean), 1 / excess, count + 1));
  const double trials = std::round(-1 / excess);
  return count >= trials ? 1
                         : std::exp(log_beta_below(1 - mean / trials, trials - count, count + 1));
}

}  // namespace

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double exponential_integral(double x) {
  return std::isnan(x) ? x : x == 0 ? -kInfinity : x == -kInfinity ? 0 : math::expint(x, Quiet());
}

double bessel_j(double order, double x) {
  return suits_bessel(order, x) ? math::cyl_bessel_j(order, x, Quiet()) : kNaN;
}

double bessel_y(double order, double x) {
  return suits_bessel(order, x) ? math::cyl_neumann(order, x, Quiet()) : kNaN;
}

double bessel_i(double order, double x) {
  // At a whole order it is even in the order, which Boost does not use at x = 0.
  if (order == std::floor(order)) order = std::abs(order);
  return suits_bessel(order, x) ? math::cyl_bessel_i(order, x, Quiet()) : kNaN;
}

double bessel_k(double order, double x) {
  return suits_bessel(order, x) ? math::cyl_bessel_k(order, x, Quiet()) : kNaN;
}

double digamma(double x) { return std::isfinite(x) ? math::digamma(x, Quiet()) : kNaN; }
double trigamma(double x) { return std::isfinite(x) ? math::trigamma(x, Quiet()) : kNaN; }

double normal_left_quantile(double log_p) {
  if (!std::isfinite(log_p)) return log_p;
  if (log_p > kLogSmallest)
    return -std::numbers::sqrt2 * math::erfc_inv(2 * std::exp(log_p), Quiet());
  double square = -2 * log_p;
  for (int i = 0; i < 6; ++i) {
    const double series = (-1 + (3 - 15 / square) / square) / square;
    square = -2 * log_p - kLogTwoPi - std::log(square) + 2 * std::log1p(series);
  }
  return -std::sqrt(square);
}

double log_gamma_below(double x, double shape) {
  if (!is_positive(shape) || std::isnan(x)) return kNaN;
  if (!is_positive(x)) return x > 0 ? 0 : -kInfinity;
  if (shape > kLeastSaddleShape) return log_normal_below(gamma_score(x, shape));
  const double p = math::gamma_p(shape, x, Quiet());
  if (p > kSmallest) return std::log(p);
  return shape * std::log(x) - x - log_gamma(shape + 1) - std::log1p(-x / (shape + 1));
}

double log_gamma_above(double x, double shape) {
  if (!is_positive(shape) || std::isnan(x)) return kNaN;
  if (!is_positive(x)) return x > 0 ? -kInfinity : 0;
  if (shape > kLeastSaddleShape) return log_normal_below(-gamma_score(x, shape));
  const double q = math::gamma_q(shape, x, Quiet());
  if (q > kSmallest) return std::log(q);
  const double fraction = x + 1 - shape + (shape - 1) / (x + 3 - shape);
  return shape * std::log(x) - x - log_gamma(shape) - std::log(fraction);
}

double log_gamma_quantile(double log_below, double log_above, double shape) {
  if (!is_positive(shape) || std::isnan(log_below + log_above)) return kNaN;
  if (shape > kLeastSaddleShape) {
    const std::optional<double> shift = invert_score(
        log_below < log_above ? normal_left_quantile(log_below) : -normal_left_quantile(log_above),
        1 / std::sqrt(shape), [&](double t) { return gamma_score(shape * std::exp(t), shape); });
    if (shift) return std::log(shape) + *shift;
  }
  const double leading = (log_below + log_gamma(shape + 1)) / shape;
  if (leading < -40 || log_below < kLogSmallest) return leading;
  if (log_below < log_above)
    return std::log(math::gamma_p_inv(shape, std::exp(log_below), Quiet()));
  double x = math::gamma_q_inv(shape, std::exp(std::max(log_above, kLogSmallest)), Quiet());
  for (int i = 0; i < 8 && log_above < kLogSmallest && x < kInfinity; ++i) {
    x += (log_gamma_above(x, shape) - log_above) / (1 - (shape - 1) / x);
  }
  return std::log(x);
}

double log_beta_below(double x, double a, double b) {
  if (!is_positive(a) || !is_positive(b) || std::isnan(x)) return kNaN;
  if (x <= 0 || x >= 1) return x > 0 ? 0 : -kInfinity;
  if (std::min(a, b) > kLeastSaddleShape) return log_normal_below(beta_score(x, a, b));
  const double p = math::ibeta(a, b, x, Quiet());
  if (p > kSmallest) return std::log(p);
  return a * std::log(x) + b * std::log1p(-x) - std::log(a) - log_beta(a, b) -
         std::log1p(-(a + b) * x / (a + 1));
}

double beta_quantile(double log_below, double a, double b) {
  return invert_beta(log_below, a, b).first;
}

double log_student_above(double z, double freedom) {
  const double square = z * z;
  if (!(square < freedom) || !is_positive(freedom)) {
    return log_beta_below(freedom / (freedom + square), freedom / 2, 0.5) - std::numbers::ln2;
  }
  const double p = math::ibetac(0.5, freedom / 2, square / (freedom + square), Quiet()) / 2;
  if (p > kSmallest) return std::log(p);
  return (1 - freedom) / 2 * std::log1p(square / freedom) - kLogTwoPi / 2 - 0.25 / freedom -
         std::log(z) + std::log1p(-freedom / (freedom + 2) / square * (1 - 3 / square));
}

double student_left_quantile(double log_p, double freedom) {
  const auto [x, rest] = invert_beta(std::min(log_p + std::numbers::ln2, 0.0), freedom / 2, 0.5);
  return -std::sqrt(freedom * rest / x);
}

double count_quantile(double score, double mean, double excess) {
  const double variance = mean * (1 + excess * mean);
  if (!std::isfinite(score + variance) || mean < 0) return kNaN;
  if (variance <= 0) return std::round(mean);
  // The Cornish-Fisher expansion, to the skewness, leaves the search a step or two.
  const double skew = variance > 1 ? (1 + 2 * excess * mean) * (score * score - 1) / 6 : 0;
  const double guess = std::max(0.0, std::round(mean + score * std::sqrt(variance) + skew));
  if (guess > 1e15) return guess;
  const double level = std::min(0.5 * std::erfc(-score / std::numbers::sqrt2), 1 - 1e-14);
  const auto reaches = [&](double count) {
    return count >= 0 && !(count_below(count, mean, excess) < level);
  };
  double low = guess - 1;
  double high = guess;
  for (double step = 1; reaches(low); step *= 2)
    high = std::exchange(low, std::max(-1.0, low - step));
  for (double step = 1; !reaches(high); step *= 2) low = std::exchange(high, high + step);
  while (high - low > 1 + 1e-15 * high) {
    const double middle = std::floor((low + high) / 2);
    (reaches(middle) ? high : low) = middle;
  }
  return high;
}

}  // namespace retrodict::impl::scalar
