// A Special takes three arguments. So the whole number of trials and a fraction travel as their
// sum.

#include "distributions/beta_binomial.h"

#include <algorithm>
#include <cmath>

#include "distributions/scalar_functions.h"
#include "distributions/special.h"

namespace retrodict::impl {
namespace {

/// Up to here, the fraction beside the trials still tells each count from the next.
constexpr double kMostSummedTrials = 1 << 25;
/// A draw this far from both ends comes from the beta law with the same mean and variance.
constexpr double kLongestSum = 1e4;

/// Walks through the probabilities of 0, 1, 2 … successes.
class BetaBinomialMasses {
 public:
  BetaBinomialMasses(double trials, double a, double b) : trials_(trials), a_(a), b_(b) {
    if (trials > kLongestSum) {
      log_mass = scalar::log_gamma(trials + b) - scalar::log_gamma(trials + a + b) +
                 scalar::log_gamma(a + b) - scalar::log_gamma(b);
      return;
    }
    for (size_t i = 0; i < trials; ++i) log_mass -= std::log1p(a / (b + i));
  }
  void advance() {
    log_mass +=
        std::log((trials_ - count) / (count + 1) * (count + a_) / (trials_ - count - 1 + b_));
    ++count;
  }

  double count = 0, log_mass = 0;

 private:
  double trials_, a_, b_;
};

bool are_shapes(double a, double b) { return a > 0 && b > 0 && a + b < kInfinity; }

/// log P(X ≤ k), where the fraction is (k + ½) / (trials + 1).
double summed_log_below(double trials_and_fraction, double a, double b) {
  const double trials = std::floor(trials_and_fraction);
  if (!are_shapes(a, b) || !(trials < kMostSummedTrials)) return kNaN;
  const double last = std::floor((trials_and_fraction - trials) * (trials + 1));
  BetaBinomialMasses masses(trials, a, b);
  double log_sum = masses.log_mass;
  while (masses.count < last) {
    masses.advance();
    log_sum = std::max(log_sum, masses.log_mass) +
              std::log1p(std::exp(-std::abs(log_sum - masses.log_mass)));
  }
  return std::min(log_sum, 0.0);
}

/// The fraction is half the level, so that a level of 1 adds no trial.
double summed_quantile(double trials_and_fraction, double a, double b) {
  const double trials = std::floor(trials_and_fraction);
  const double level = 2 * (trials_and_fraction - trials);
  if (!are_shapes(a, b) || !(level >= 0)) return kNaN;
  bool from_the_top = a > b;
  if (trials > 2 * kLongestSum) {
    const double shrink = (trials - 1) / (trials + a + b);
    const double rough = trials * scalar::beta_quantile(std::log(level), shrink * a, shrink * b);
    if (std::min(rough, trials - rough) > kLongestSum) return std::round(rough);
    from_the_top = rough > trials / 2;
  }
  BetaBinomialMasses masses(trials, from_the_top ? b : a, from_the_top ? a : b);
  const double wanted = from_the_top ? 1 - level : level;
  const double last = std::min(trials, 2 * kLongestSum);
  for (double passed = std::exp(masses.log_mass); passed < wanted && masses.count < last;) {
    masses.advance();
    passed += std::exp(masses.log_mass);
  }
  return from_the_top ? trials - masses.count : masses.count;
}

}  // namespace

Tails beta_binomial_tails(Node count, Node trials, Node a, Node b) {
  const auto with_trials = [=](Node k) {
    return trials + (min(max(k, 0), trials) + 0.5) / (trials + 1);
  };
  return {each<summed_log_below>(nullptr, with_trials(count), a, b),
          each<summed_log_below>(nullptr, with_trials(trials - count - 1), b, a)};
}

Node beta_binomial_quantile(const Tails& p, Node trials, Node a, Node b) {
  return each<summed_quantile>(nullptr, trials + 0.5 * exp(p.below), a, b);
}

}  // namespace retrodict::impl
