// Hierarchies with one shared parameter, against quadrature.

#include <numbers>

#include "groups/fixture.h"

namespace retrodict::impl {
namespace {

/// Effects tau × z, with tau ~ half_normal(1). The groups repeat a few patterns of data.
struct OneSpread {
  std::string effect = "normal(0, tau)", likelihood;
  std::function<double(double z)> standard = [](double z) { return normal_density(z); };
  std::function<double(double y, double u)> density;
  std::vector<Vector> patterns;
  size_t repeats = 8;

  std::string toml() const {
    Vector y;
    for (size_t r = 0; r < repeats; ++r) {
      for (const Vector& pattern : patterns) append(y, pattern);
    }
    return labels_line("g", repeats * patterns.size(), patterns[0].size()) + data_line("y", y) +
           fmt::format(
               "likelihood.y = '{}'\nprior.tau = 'half_normal(1)'\n"
               "prior.u = {{ dist = '{}', by = 'g' }}\n",
               likelihood, effect);
  }

  /// ∫ u^power × density, by the trapezoid rule in asinh z.
  double integral(const Vector& pattern, double tau, int power = 0) const {
    constexpr double kStep = 0.025;
    double total = 0;
    for (int i = -240; i <= 240; ++i) {
      const double z = std::sinh(i * kStep), u = tau * z;
      double term = kStep * std::cosh(i * kStep) * standard(z) * std::pow(u, power);
      for (const double y : pattern) term *= density(y, u);
      if (std::isfinite(term)) total += term;
    }
    return total;
  }

  double log_likelihood(double tau) const {
    double total = 0;
    for (const Vector& pattern : patterns) total += repeats * std::log(integral(pattern, tau));
    return total;
  }
};

struct Quadrature {
  explicit Quadrature(const OneSpread& model) {
    constexpr double kStep = 0.04;
    double mass = 0;
    Vector without(model.patterns.size());
    for (int i = 0; i < 100; ++i) {
      const double at = (i + 0.5) * kStep;
      Vector parts;
      double weight = 2 * kStep * normal_density(at);
      for (const Vector& pattern : model.patterns)
        weight *= std::pow(parts.emplace_back(model.integral(pattern, at)), model.repeats);
      if (!(weight > 0)) continue;
      mass += weight;
      tau += weight * at;
      first += weight * model.integral(model.patterns[0], at, 1) / parts[0];
      for (size_t p = 0; p < parts.size(); ++p) without[p] += weight / parts[p];
    }
    log_evidence = std::log(mass);
    tau /= mass;
    first /= mass;
    for (const double own : without) elpd += model.repeats * std::log(mass / own);
  }
  double log_evidence = 0, tau = 0, first = 0, elpd = 0;
};

void expect_exact(const OneSpread& model) {
  const Quadrature exact(model);
  const CandidateResult found = reduced_result(model.toml());
  EXPECT_NEAR(found.log_evidence.value, exact.log_evidence, 4 * found.log_evidence.error + 1e-4);
  EXPECT_LE(found.log_evidence.error, 0.0105);
  for (const auto& [name, mean] : {std::pair{"tau", exact.tau}, {"u[1]", exact.first}}) {
    const Quantity& own = quantity(found.posterior, name);
    EXPECT_NEAR(own.mean, mean, 4 * own.mcse + 1e-4) << name;
  }
}

OneSpread counts() {
  return {.likelihood = "poisson(exp(1 + u[g]))",
          .density = [](double y, double u) { return poisson_mass(y, std::exp(1 + u)); },
          .patterns = {{9, 12}, {0, 0}, {2, 4}, {1, 0}, {5, 3}}};
}

TEST(Groups, Counts) { expect_exact(counts()); }

TEST(Groups, HeavyTailedEffectsWithAnOutlier) {
  OneSpread model = counts();
  model.effect = "student_t(2, 0, tau)";
  model.standard = [](double z) { return std::pow(2 + z * z, -1.5); };
  model.patterns[0] = {30, 26};
  expect_exact(model);
}

TEST(Groups, ASpreadThatMayBeZeroWithOneRowEach) {
  OneSpread model = counts();
  model.patterns = {{3}, {2}, {4}, {1}, {3}};
  expect_exact(model);
}

TEST(Groups, GaussianOnesInClosedForm) {
  expect_exact({.likelihood = "normal(u[g], 0.7)",
                .density = [](double y, double u) { return normal_density(y, u, 0.7); },
                .patterns = {{1.2, 0.4}, {-0.3, 0.1}, {-1.5, -0.9}, {0.2, 0.6}}});
}

TEST(Groups, CensoredRows) {
  expect_exact({.likelihood = "censored(normal(u[g], 0.5), lower=0)",
                .density =
                    [](double y, double u) {
                      return y > 0 ? normal_density(y, u, 0.5)
                                   : std::erfc(u * std::numbers::sqrt2) / 2;
                    },
                .patterns = {{0, 0}, {0, 0.3}, {1.5, 0.9}, {0.2, 0.6}}});
}

TEST(Groups, EachWithTwoModes) {
  expect_exact(
      {.likelihood = "normal((u[g] - 0.2)^2, 0.4)",
       .density = [](double y, double u) { return normal_density(y, std::pow(u - 0.2, 2), 0.4); },
       .patterns = {{2.2, 1.9}, {0.1, 0.4}, {1.2, 0.8}, {3, 2.7}}});
}

TEST(Groups, AShelfWhereTheSpreadVanishes) {
  OneSpread model = counts();
  model.patterns = {{3}, {2}, {4}, {1}, {3}};
  std::string toml = model.toml();
  toml.replace(toml.find("prior.tau = 'half_normal(1)'"), 28, "prior.tau = 'lognormal(0, 100)'");
  double mass = std::erfc(0.1 / std::numbers::sqrt2) / 2;  // of log tau < −10, where it is level
  const double level = model.log_likelihood(0);
  for (int i = 0; i < 60; ++i) {
    const double at = -9.9 + 0.2 * i;
    mass += 0.2 * normal_density(at, 0, 100) * std::exp(model.log_likelihood(std::exp(at)) - level);
  }
  const Estimate found = reduced_result(toml).log_evidence;
  EXPECT_NEAR(found.value, level + std::log(mass), 4 * found.error);
}

TEST(Groups, AShelfWithNoEndIsImproper) {
  OneSpread model = counts();
  model.patterns = {{3}, {2}, {4}, {1}, {3}};
  model.effect = "normal(0, exp(tau))";
  std::string toml = model.toml();
  toml.replace(toml.find("half_normal(1)"), 14, "flat()");
  EXPECT_FALSE(result_from(toml, {.ess = 200, .max_evaluations = 300'000}).reliable());
}

TEST(Groups, CanBeTurnedOff) {
  const std::string toml = counts().toml() + "run.auto.groups = false";
  EXPECT_THAT(result_from(toml, {.tolerance = 0.1, .ess = 100}).candidates[0].route,
              testing::Not(testing::HasSubstr("groups")));
}

TEST(Groups, AnOdeGivesItsFormulasAnswer) {
  const OneSpread model{
      .likelihood = "normal(x, 0.1)",
      .density = [](double y, double u) { return normal_density(y, std::exp(-std::exp(u)), 0.1); },
      .patterns = {{0.2}, {0.35}, {0.6}, {0.5}}};
  const CandidateResult found =
      reduced_result(model.toml() + data_line("time", Vector(32, 1)) +
                     "[ode]\ntime = 'time'\nstart = 0\nby = 'g'\n"
                     "states.x = { initial = '1', rate = '-exp(u[g]) * x' }");
  EXPECT_NEAR(found.log_evidence.value, Quadrature(model).log_evidence,
              4 * found.log_evidence.error + 1e-4);
}

TEST(Groups, WithNothingShared) {
  const OneSpread model = counts();
  std::string toml = model.toml();
  toml.replace(toml.find("'half_normal(1)'"), 16, "0.8");
  const CandidateResult found = reduced_result(toml);
  EXPECT_NEAR(found.log_evidence.value, model.log_likelihood(0.8),
              4 * found.log_evidence.error + 1e-6);
}

TEST(Groups, TheErrorBarIsHonest) {
  constexpr size_t kSeeds = 30;
  const double exact = Quadrature(counts()).log_evidence;
  double squares = 0;
  for (size_t seed = 1; seed <= kSeeds; ++seed) {
    const Estimate found = reduced_result(counts().toml(), {.ess = 200, .seed = seed}).log_evidence;
    squares += std::pow((found.value - exact) / found.error, 2);
  }
  EXPECT_LT(squares / kSeeds, 1 + 4 * std::sqrt(2.0 / kSeeds));
}

TEST(Groups, ASpentBudgetIsFlagged) {
  for (const size_t most : {10, 300, 3000, 20'000}) {
    const Result result =
        result_from(counts().toml(), {.tolerance = 1e-5, .max_evaluations = most});
    EXPECT_FALSE(result.reliable()) << most;
  }
}

TEST(Groups, AWholeGroupIsLeftOutWithNoRefit) {
  OneSpread gamma = counts();  // its prior's coordinates keep a shared parameter
  gamma.effect = "gamma(6, 3 / tau)";
  gamma.likelihood = "poisson(u[g])";
  gamma.standard = [](double z) {
    return z > 0 ? std::pow(3 * z, 5) * 3 * std::exp(-3 * z) / 120 : 0;
  };
  gamma.density = poisson_mass;
  for (const OneSpread& model : {counts(), gamma}) {
    const Loo loo = reduced_result(model.toml(), {.loo_by = "g"}).loo.value();
    EXPECT_EQ(loo.pointwise.size(), 40);
    EXPECT_EQ(loo.refits, 0);
    EXPECT_NEAR(loo.elpd, Quadrature(model).elpd, 4 * loo.mcse + 0.005);
  }
}

TEST(Groups, TheMarginalLikelihoodIsMaximised) {
  const OneSpread model = counts();
  const CandidateResult found =
      reduced_result(model.toml() + "run.mle.marginal = true", {.method = "mle"});
  const Optimum& best = found.optima.at(0);
  const double tau = best.values[0], step = 0.01;
  const double here = model.log_likelihood(tau), up = model.log_likelihood(tau + step),
               down = model.log_likelihood(tau - step);
  const double error = step / std::sqrt(2 * here - up - down);
  EXPECT_NEAR(best.log_likelihood, here, 0.02);
  EXPECT_NEAR((up - down) / (2 * step) * error, 0, 0.02);
  EXPECT_NEAR(best.errors[0] / error, 1, 0.02);
  const Vector& first = model.patterns[0];
  const double mass = model.integral(first, tau), mean = model.integral(first, tau, 1) / mass;
  const double sd = std::sqrt(model.integral(first, tau, 2) / mass - mean * mean);
  EXPECT_NEAR(best.values[1], mean, 0.02 * sd);
  EXPECT_NEAR(best.errors[1] / sd, 1, 4 / std::sqrt(2000));
}

}  // namespace
}  // namespace retrodict::impl
