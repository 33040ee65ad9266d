// Continuous distributions, seen as the prior of one parameter.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "support/targets.h"

namespace retrodict::impl {
namespace {

using std::exp, std::log, std::pow, std::sqrt, std::numbers::pi, testing::HasSubstr;

std::string with_prior(const std::string& law) {
  return "likelihood.log_density = 0\nprior.x = '" + law + "'";
}

double phi(double z) { return exp(-z * z / 2) / sqrt(2 * pi); }
double phi_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

double quantile_at(const Target& target, double score) {
  return target.to_parameters(target.from_normal(Matrix(1, 1, score))).points(0, 0);
}

double level_of(const Target& target, double x) {
  return phi_below(target.to_normal(target.from_parameters(Matrix(1, 1, x)).points)(0, 0));
}

/// The prior's mass between two coordinates, by the midpoint rule.
double mass_between(const Target& target, double from, double to) {
  constexpr size_t kNodes = 20'000;
  // Nodes crowd about the middle, and reach far into heavy tails.
  const double centre = target.traits().centre[0];
  const double scale = target.traits().scale[0];
  const double first = std::asinh((from - centre) / scale);
  const double step = (std::asinh((to - centre) / scale) - first) / kNodes;
  Matrix nodes(1, kNodes);
  for (size_t i = 0; i < kNodes; ++i)
    nodes(0, i) = centre + scale * std::sinh(first + (i + 0.5) * step);
  const Vector densities = target.log_prior(nodes);
  double mass = 0;
  for (size_t i = 0; i < kNodes; ++i)
    mass += exp(densities[i]) * std::hypot(scale, nodes(0, i) - centre) * step;
  return std::abs(mass);  // under an upper bound alone, the coordinate falls as the value rises
}

struct DensityAt {
  std::string law;
  double x, density;
};

std::vector<DensityAt> known_densities() {
  return {{"normal(1, 2)", 2, phi(0.5) / 2},
          {"normal(sd=2, mean=1)", 2, phi(0.5) / 2},
          {"half_normal(2)", 1, phi(0.5)},
          {"lognormal(1, 0.5)", 2, phi((log(2) - 1) / 0.5)},
          {"cauchy(1, 2)", 5, 1 / (10 * pi)},
          {"half_cauchy(2)", 4, 1 / (5 * pi)},
          {"student_t(3, 1, 2)", 7, 1 / (16 * pi * sqrt(3))},
          {"student_t(1e15, 1, 2)", 2, phi(0.5) / 2},
          {"laplace(1, 2)", -3, exp(-2) / 4},
          {"logistic(1, 2)", 3, 1 / (8 * pow(std::cosh(0.5), 2))},
          {"uniform(-1, 3)", 2, 0.25},
          {"log_uniform(0.1, 10)", 2, 1 / (2 * log(100))},
          {"exponential(3)", 2, 3 * exp(-6)},
          {"gamma(3, 2)", 1.5, 9 * exp(-3)},
          {"gamma(0.5, 2)", 1.5, sqrt(2 / (1.5 * pi)) * exp(-3)},
          {"inverse_gamma(3, 2)", 0.5, 64 * exp(-4)},
          {"beta(2, 3)", 0.25, 12 * 0.25 * 0.75 * 0.75},
          {"beta(0.5, 0.5)", 0.25, 1 / (pi * sqrt(0.25 * 0.75))},
          {"log_laplace(1, 2)", exp(3), exp(-4) / 4},
          {"weibull(2, 3)", 6, 4 * exp(-4) / 3},
          {"normal(1, 2, lower=0)", 2, phi(0.5) / 2 / phi_below(0.5)},
          {"normal(1, 2, upper=0, lower=-inf)", -1, phi(1) / 2 / phi_below(-0.5)},
          {"normal(0, 1, lower=20, upper=21)", 20.1, phi(20.1) / (phi_below(-20) - phi_below(-21))},
          {"normal(0, 1, upper=-35)", -35.01, phi(35.01) / phi_below(-35)},
          {"cauchy(0, 1, lower=-1, upper=1)", 0, 2 / pi},
          {"student_t(3, 0, 2, lower=0)", 6, 1 / (8 * pi * sqrt(3))},
          {"laplace(0, 1, lower=900)", 902, exp(-2)},
          {"logistic(0, 1, upper=-900)", -902, exp(-2)},
          {"exponential(2, lower=500)", 501, 2 * exp(-2)},
          {"gamma(2, 1, lower=800)", 801, exp(-1)},
          {"half_normal(1, lower=-5, upper=1)", 0.5, phi(0.5) / (phi_below(1) - 0.5)},
          {"lognormal(0, 1, lower=0, upper=1)", 0.5, 4 * phi(log(2))},
          {"beta(2, 1, lower=0.5)", 0.75, 2},
          {"uniform(0, 4, lower=3)", 3.5, 1},
          {"flat(lower=1, upper=5)", 2, 0.25},
          {"mixture(1, normal(-2, 1), 3, normal(2, 0.5))", 1, phi(3) / 4 + 1.5 * phi(2)},
          {"mixture(0.5, exponential(1), 0.5, lognormal(0, 1), upper=1)", 0.5,
           (exp(-0.5) + 2 * phi(log(2))) / (1.5 - exp(-1))}};
}

TEST(Priors, MatchTheirClosedForms) {
  for (const auto& [law, x, density] : known_densities()) {
    EXPECT_NEAR(plain_target_from(with_prior(law))->log_prior(Matrix(1, 1, x))[0], log(density),
                1e-9)
        << law;
  }
}

TEST(Priors, HoldTheMassThatTheirQuantilesClaim) {
  for (const DensityAt& known : known_densities()) {
    const TargetPtr target = target_from(with_prior(known.law));
    const Vector scores{-5, -1, 0.5, 5};
    const Vector ends = target->from_normal(Matrix(1, 4, scores)).values();
    for (size_t k = 1; k < ends.size(); ++k) {
      EXPECT_NEAR(mass_between(*target, ends[k - 1], ends[k]),
                  phi_below(scores[k]) - phi_below(scores[k - 1]), 1e-6)
          << known.law;
    }
  }
}

TEST(Priors, QuantilesAndLevelsUndoEachOther) {
  const Vector scores{-4.5, -2, -0.3, 0, 1e-3, 1, 3, 4.5};
  for (const DensityAt& known : known_densities()) {
    SCOPED_TRACE(known.law);
    const TargetPtr target = target_from(with_prior(known.law));
    const Matrix points = target->from_normal(Matrix(1, scores.size(), scores));
    expect_close(target->to_normal(points).values(), scores, 1e-6);
  }
}

TEST(Priors, QuantilesReachFarIntoBothTails) {
  const Vector scores{-25, -9, -7, 7, 9, 25};
  for (const std::string law :
       {"normal(1, 2)", "half_normal(2)", "lognormal(0, 1)", "cauchy(0, 1)", "half_cauchy(3)",
        "student_t(4, 0, 1)", "laplace(0, 1)", "logistic(0, 1)", "exponential(2)", "gamma(3, 2)",
        "inverse_gamma(3, 2)", "weibull(2, 3)"}) {
    SCOPED_TRACE(law);
    const TargetPtr target = target_from(with_prior(law));
    const Matrix points = target->from_normal(Matrix(1, scores.size(), scores));
    expect_close(target->to_normal(points).values(), scores, 1e-6);
  }
}

TEST(Priors, AMixtureHasNoMassBetweenItsParts) {
  const std::string toml = with_prior("mixture(1, uniform(0, 1), 3, uniform(2, 4))");
  const Vector densities = plain_target_from(toml)->log_prior(Matrix(1, 3, {0.5, 1.5, 3}));
  EXPECT_DOUBLE_EQ(densities[0], log(0.25));
  EXPECT_EQ(densities[1], -kInfinity);
  EXPECT_DOUBLE_EQ(densities[2], log(0.375));
  EXPECT_NEAR(quantile_at(*target_from(toml), 0), 2 + 2.0 / 3, 1e-9);
}

TEST(Priors, PassThroughTwoGivenQuantiles) {
  for (const std::string family :
       {"normal", "lognormal", "cauchy", "laplace", "logistic", "uniform", "log_uniform", "gamma",
        "inverse_gamma", "beta", "weibull"}) {
    for (const auto& [low, high] : {std::pair{0.2, 0.7}, {0.001, 0.9}, {0.4, 0.401}}) {
      const std::string law =
          family + "(q90=" + std::to_string(high) + ", q2_5=" + std::to_string(low) + ")";
      const TargetPtr target = target_from(with_prior(law));
      EXPECT_NEAR(level_of(*target, low), 0.025, 1e-6) << law;
      EXPECT_NEAR(level_of(*target, high), 0.9, 1e-6) << law;
    }
  }
}

TEST(Priors, QuantilesAreThoseOfTheFamilyBeforeTruncation) {
  const TargetPtr target = target_from(with_prior("cauchy(q25=-1, q75=1, lower=0)"));
  EXPECT_NEAR(quantile_at(*target, 0), 1, 1e-12);
}

TEST(Priors, AJointNormalHasItsDensityAndCovariance) {
  const std::string toml = with_prior("multi_normal([1, -1], [[4, 1], [1, 2]])");
  // The inverse is [2 −1; −1 4] / 7.
  EXPECT_NEAR(plain_target_from(toml)->log_prior(Matrix::repeat({2, 1}))[0],
              -1 - log(2 * pi * sqrt(7)), 1e-12);
  const TargetPtr target = target_from(toml);
  const Matrix root =
      shifted(target->to_parameters(target->from_normal(Matrix::identity(2))).points, {-1, 1});
  expect_close((root * transpose(root)).values(), {4, 1, 1, 2}, 1e-12);
}

TEST(Priors, ImpossibleOnesAreRefused) {
  for (const auto& [law, message] : std::vector<std::pair<std::string, std::string>>{
           {"normal(0, -1)", "'sd' must be positive"},
           {"normal(0)", "the form is normal(mean, sd)"},
           {"normal(0, 1, sd=2)", "'sd' is given twice"},
           {"normal(0, 1, lowr=2)", "did you mean 'lower'"},
           {"uniform(2, 1)", "its range is empty"},
           {"beta(1, 1, lower=2)", "its range is empty"},
           {"normal(q05=2, q95=1)", "the higher quantile must have the larger value"},
           {"lognormal(q05=-1, q95=1)", "no lognormal distribution has these quantiles"},
           {"beta(q05=0.5, q95=2)", "no beta distribution has these quantiles"},
           {"half_normal(q05=1, q95=2)", "two-argument family"},
           {"poisson(3)", "is for observations"},
           {"censored(normal(0, 1), lower=0)", "censored is for observations"},
           {"mixture(1, normal(0, 1), 1, flat())", "cannot stand inside"},
           {"mixture(0, normal(0, 1), 0, normal(1, 1))", "weights"},
           {"multi_normal(0, [[1, 2], [2, 1]])", "positive definite"},
           {"multi_normal(0, [[1, 0.5], [0, 1]])", "symmetric"},
           {"multi_normal([0, 0, 0], [[1, 0], [0, 1]])", "lengths differ"},
           {"multi_normal(0, [[1, 0], [0, 1]], lower=0)", "can be truncated"}}) {
    EXPECT_THAT(refusal_of(with_prior(law)), HasSubstr(message)) << law;
  }
}

}  // namespace
}  // namespace retrodict::impl
