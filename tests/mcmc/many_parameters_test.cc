#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "methods/mcmc/bridge_proposal.h"
#include "methods/mcmc/marginal_product.h"
#include "modes/search.h"
#include "support/known_posteriors.h"

namespace retrodict::impl {
namespace {

/// One count for each group, with gamma rates that share a mean.
struct GammaPoisson {
  explicit GammaPoisson(size_t groups) {
    for (size_t g = 0; g < groups; ++g) counts.push_back(g * 7 % 5 + g % 3);
    toml = fmt::format(R"toml(
      data.y = [{}]
      likelihood.y = "poisson(exp(x) * rate)"
      prior.x = "normal(0, 1)"
      prior.rate = {{ dist = "gamma(3, 1)", size = {} }}
    )toml",
                       fmt::join(counts, ", "), groups);
  }

  /// Given x, the counts are negative binomial.
  double log_evidence() const {
    constexpr double kStep = 0.005;
    Vector terms;
    for (int k = -200; k <= 200; ++k) {
      const double x = k * kStep;
      double term = std::log(kStep) - 0.5 * (kLogTwoPi + x * x);
      for (const double y : counts)
        term += std::log((y + 1) * (y + 2) / 2) + y * x - (y + 3) * std::log1p(std::exp(x));
      terms.push_back(term);
    }
    return log_sum_exp(terms);
  }

  Vector counts;
  std::string toml;
};

Search search_for_chains(const std::string& toml, Budget& budget) {
  return find_modes(target_from(toml), {.thorough = true, .for_chains = true}, budget, Random(1));
}

TEST(ManyParameters, HaveAnEvidenceThoughEachIsSkewed) {
  const GammaPoisson known(250);
  const Result result = result_from(known.toml, {.method = "nuts", .tolerance = 0.05, .ess = 400});
  ASSERT_TRUE(result.reliable());
  const Estimate& evidence = result.candidates[0].log_evidence;
  EXPECT_NEAR(evidence.value, known.log_evidence(), 4 * evidence.error);
}

// Each u is seen once with unit noise, so y is normal(0, 2 I + 1 1ᵀ) and the Laplace fit is exact.
// The low-rank one narrows each u by about 1 / (16 × groups), which costs a tenth or so in all.
TEST(ManyParameters, HaveALowRankFitWithTheRightMass) {
  constexpr double kGroups = 2000;
  Budget budget;
  const Search search = search_for_chains(fmt::format(R"toml(
        data.y = [{}]
        likelihood.y = "normal(a + u, 1)"
        prior = {{ a = "normal(0, 1)", u = {{ dist = "normal(0, 1)", size = {} }} }}
      )toml",
                                                      fmt::join(Vector(kGroups), ", "), kGroups),
                                          budget);
  ASSERT_EQ(search.modes.size(), 1);
  EXPECT_TRUE(search.is_low_rank());
  EXPECT_NEAR(search.modes[0].log_mass,
              -0.5 * (kGroups * (kLogTwoPi + std::log(2)) + std::log1p(kGroups / 2)), 0.25);
  EXPECT_NEAR(search.modes[0].covariance.sds()[0] * std::sqrt(1 + kGroups / 2), 1, 0.02);
}

TEST(ManyParameters, AreRecentredByWhatTheirOwnDataSay) {
  constexpr size_t kGroups = 300;
  Vector sds;
  for (size_t g = 0; g < kGroups; ++g) sds.push_back(0.1 + g % 4);
  const TargetPtr plain = target_from(fmt::format(R"toml(
    data = {{ y = [{0}], s = [{0}] }}
    likelihood.y = "normal(u, s)"
    prior = {{ tau = "half_normal(1)", u = {{ dist = "normal(0, tau)", size = {1} }} }}
  )toml",
                                                  fmt::join(sds, ", "), kGroups));
  // Given tau, the effects are then standard normal, whatever tau is.
  const TargetPtr target = plain->partially_noncentred(plain->traits().centre);
  const Matrix points = Random(1).normals(kGroups + 1, 3);
  const Matrix gradient = target->evaluate(points, Target::Extra::gradient).gradient;
  EXPECT_LT(norm((gradient + points).row_block(1, kGroups).values()), 1e-5);
}

/// Twelve items, whose slopes trade off against the spread of forty abilities.
std::string item_responses() {
  Random random(3);
  const Vector abilities = random.normals(40), difficulties = random.normals(12);
  Indices items, people, answers;
  for (size_t n = 0; n < abilities.size() * difficulties.size(); ++n) {
    const size_t item = items.emplace_back(n % 12), person = people.emplace_back(n / 12);
    answers.push_back(random.uniform() * (1 + std::exp(difficulties[item] - abilities[person])) <
                      1);
  }
  return fmt::format(R"toml(
    data = {{ item = [{}], person = [{}], y = [{}] }}
    likelihood.y = "bernoulli(inv_logit(a[item] * (theta[person] - b[item])))"
    [prior]
    s = {{ dist = "half_cauchy(2)", size = 3 }}
    theta = {{ dist = "normal(0, s[1])", by = "person" }}
    a = {{ dist = "lognormal(0, s[2])", by = "item" }}
    b = {{ dist = "normal(0, s[3])", by = "item" }}
  )toml",
                     fmt::join(items, ", "), fmt::join(people, ", "), fmt::join(answers, ", "));
}

TEST(Funnel, IsNotTakenForManyModes) {
  Budget budget;
  const Search search = search_for_chains(item_responses(), budget);
  EXPECT_TRUE(search.in_funnel);
  EXPECT_LE(search.starts, 16);
  const Result result = result_from(item_responses(), {.method = "nuts", .ess = 200});
  EXPECT_TRUE(result.reliable());
}

TEST(MarginalProduct, FollowsASkewAndIsNormalised) {
  // The log of a gamma(4) variable has the score 4 − eˣ.
  constexpr size_t kCount = 4000;
  Random random(1);
  Matrix points(1, kCount), scores(1, kCount);
  for (size_t p = 0; p < kCount; ++p) {
    points(0, p) = std::log(random.gamma(4));
    scores(0, p) = 4 - std::exp(points(0, p));
  }
  const mcmc::MarginalProduct product(mcmc::AffineMap({1.2}, {0.5}, {}, {}), points, scores);
  const Matrix draws = product.draw(kCount, random);
  Vector ratios = -1.0 * product.log_density(draws);
  for (size_t p = 0; p < kCount; ++p)
    ratios[p] += 4 * draws(0, p) - std::exp(draws(0, p)) - std::log(6);
  const double spread = norm(ratios) / std::sqrt(kCount);
  EXPECT_LT(spread, 0.05);  // a Gaussian's is 0.2
  EXPECT_NEAR(sum(exp_each(ratios)) / kCount, 1, 4 * spread / std::sqrt(kCount));
}

// With y = 1 seen through exp(x) u and noise of sd 0.1, each y is normal(0, exp(2x) + 0.01).
TEST(Bridge, IntegratesLinearCoordinatesOut) {
  constexpr size_t kSize = 40, kDraws = 800;
  constexpr double kStep = 0.002;
  const TargetPtr target = target_from(fmt::format(R"toml(
    data.y = [{}]
    likelihood.y = "normal(exp(x) * u, 0.1)"
    prior = {{ x = "normal(0, 1)", u = {{ dist = "normal(0, 1)", size = {} }} }}
  )toml",
                                                   fmt::join(Vector(kSize, 1), ", "), kSize));
  Vector grid, logs;
  for (int k = -500; k <= 500; ++k) {
    const double x = grid.emplace_back(k * kStep), variance = std::exp(2 * x) + 0.01;
    logs.push_back(-0.5 *
                   (kLogTwoPi + x * x + kSize * (kLogTwoPi + std::log(variance) + 1 / variance)));
  }
  Random random(1);
  mcmc::ChainDraws draws{.chains = 4, .points = random.normals(kSize + 1, kDraws)};
  const double total = log_sum_exp(logs);
  for (size_t p = 0; p < kDraws; ++p) {
    size_t k = 0;
    for (double left = random.uniform(); (left -= std::exp(logs[k] - total)) > 0;) ++k;
    const double scale = std::exp(draws.points(0, p) = grid[k]),
                 precision = 1 + 100 * scale * scale;
    for (size_t i = 1; i <= kSize; ++i)
      draws.points(i, p) = 100 * scale / precision + draws.points(i, p) / std::sqrt(precision);
  }
  const Evaluation found = target->evaluate(draws.points);
  draws.log_posterior = found.log_likelihood + found.log_prior;

  const auto integral = mcmc::LinearIntegral::of(*target, draws);
  ASSERT_TRUE(integral);
  EXPECT_NEAR(integral->log_density(Matrix(1, 1, grid[100]))[0], logs[100], 1e-8);
  const Estimate evidence = mcmc::integrating_bridge(*target, integral, draws, kDraws, Random(2))
                                .log_evidence()
                                .value_or(Estimate());
  EXPECT_NEAR(evidence.value, total + std::log(kStep), 4 * evidence.error);
  EXPECT_LT(evidence.error, 0.02);

  draws.log_posterior[0] += 0.01;
  EXPECT_FALSE(mcmc::LinearIntegral::of(*target, draws));
}

TEST(Bridge, GivesNoEvidenceWithoutOverlap) {
  const TargetPtr target = target_from(R"toml(
    likelihood.log_density = "0 * sum(x)"
    prior.x = { dist = "normal(0, 1)", size = 100 }
  )toml");
  mcmc::ChainDraws draws{.chains = 4, .points = Random(1).normals(100, 1000)};
  draws.log_posterior = target->log_prior(draws.points);
  const auto evidence = [&](double sd) {
    const Component gaussian{1, Vector(100), Covariance::from_sds(Vector(100, sd))};
    mcmc::Bridge bridge(*target, std::make_shared<Mixture>(std::vector{gaussian}), Random(2));
    bridge.add(draws);
    return bridge.log_evidence();
  };
  const Estimate near = evidence(1.1).value_or(Estimate());
  EXPECT_NEAR(near.value, 0, 4 * near.error);
  EXPECT_FALSE(evidence(3).has_value());
}

}  // namespace
}  // namespace retrodict::impl
