#include "support/known_posteriors.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace retrodict::impl {
namespace {

double gaussian_density(double x, double variance) {
  return std::exp(-x * x / (2 * variance)) / std::sqrt(2 * M_PI * variance);
}

/// From the joint density of x and the data, by the midpoint rule.
KnownPosterior by_quadrature(std::string toml, double (*joint)(double)) {
  constexpr double kStep = 1e-3;
  double mass = 0, first = 0, second = 0;
  for (int i = -12000; i < 12000; ++i) {
    const double x = (i + 0.5) * kStep;
    const double weight = joint(x) * kStep;
    mass += weight;
    first += weight * x;
    second += weight * x * x;
  }
  const double mean = first / mass;
  return {std::move(toml), std::log(mass), mean, std::sqrt(second / mass - mean * mean)};
}

}  // namespace

KnownPosterior correlated_gaussian() {
  return by_quadrature(
      R"toml(
    data.y = 1.5
    likelihood.y = "normal(x + w, 0.1)"
    prior = { x = "normal(0, 1)", w = "normal(0, 1)" }
  )toml",
      [](double x) { return gaussian_density(x, 1) * gaussian_density(1.5 - x, 1.01); });
}

KnownPosterior skewed_rate() {
  return {R"toml(
    data.y = [0, 1, 0]
    likelihood.y = "poisson(x)"
    prior.x = "exponential(1)"
  )toml",
          -std::log(16.0), 0.5, std::sqrt(2.0) / 4};
}

KnownPosterior unequal_modes() {
  return by_quadrature(R"toml(
    likelihood.log_density = "logaddexp(log(8) - 200 * (x + 9)^2, -(x - 6)^2 / 2)"
    prior = { x = "normal(0, 6)", w = "normal(0, 1)" }
  )toml",
                       [](double x) {
                         return gaussian_density(x, 36) * (8 * std::exp(-200 * (x + 9) * (x + 9)) +
                                                           std::exp(-(x - 6) * (x - 6) / 2));
                       });
}

KnownPosterior hidden_wall() {
  return by_quadrature(R"toml(
    likelihood.log_density = "ifelse(x > -0.5, 0, -inf)"
    prior.x = "normal(0, 1)"
  )toml",
                       [](double x) { return x > -0.5 ? gaussian_density(x, 1) : 0; });
}

KnownPosterior curved_ridge() {
  return by_quadrature(
      R"toml(
    data.y = 0
    likelihood.y = "normal(w - x^2, 0.3)"
    prior = { x = "normal(0.5, 1)", w = "normal(0, 2)" }
  )toml",
      [](double x) { return gaussian_density(x - 0.5, 1) * gaussian_density(x * x, 4.09); });
}

KnownPosterior spike_on_slab() {
  const double narrow = 1 / 401.0;  // the posterior variances
  const double broad = 0.5;
  const double spike = std::exp(15.0) * std::pow(narrow, 3);
  const double slab = std::pow(broad, 3);
  return {R"toml(
    model.squares = "x^2 + sum(w^2)"
    likelihood.log_density = "logaddexp(15 - 200 * squares, -squares / 2)"
    prior = { x = "normal(0, 1)", w = { dist = "normal(0, 1)", size = 5 } }
  )toml",
          std::log(spike + slab), 0, std::sqrt((spike * narrow + slab * broad) / (spike + slab))};
}

void expect_recovers(const KnownPosterior& known, const std::string& method,
                     const std::string& more_toml) {
  SCOPED_TRACE(method + known.toml + more_toml);
  const Result result = result_from(known.toml + more_toml, {.method = method, .tolerance = 0.02});
  for (const Warning& warning : result.warnings) EXPECT_FALSE(warning.flags) << warning.message;
  const CandidateResult& found = result.candidates.front();
  EXPECT_LE(found.log_evidence.error, 0.02);
  EXPECT_NEAR(found.log_evidence.value, known.log_evidence, 4 * found.log_evidence.error + 1e-6);
  EXPECT_FALSE(found.ess < 1900);                   // a grid has none
  const double error = known.sd / std::sqrt(2000);  // of a mean, and more than that of most sds
  EXPECT_NEAR(quantity(found.posterior, "x").mean, known.mean, 4 * error);
  EXPECT_NEAR(quantity(found.posterior, "x").sd, known.sd, 4 * error);
}

double evidence_rms_z(const KnownPosterior& known, const std::string& method, size_t seeds) {
  double squares = 0;
  for (size_t seed = 1; seed <= seeds; ++seed) {
    const RunOptions options{.method = method, .tolerance = 0.05, .ess = 400, .seed = seed};
    const Estimate found = result_from(known.toml, options).candidates.front().log_evidence;
    squares += std::pow((found.value - known.log_evidence) / found.error, 2);
  }
  return std::sqrt(squares / seeds);
}

bool has_warning_code(const Result& result, std::string_view code) {
  return std::ranges::find(result.warnings, code, &Warning::code) != result.warnings.end();
}

}  // namespace retrodict::impl
