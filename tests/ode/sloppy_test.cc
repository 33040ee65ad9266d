// Two decays whose rates are a product and a ratio of parameters, each known to within six decades.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "contract/coarse.h"
#include "core/vector_math.h"
#include "methods/optimize/optimisers.h"
#include "methods/population/population.h"
#include "modes/survey.h"
#include "support/approximations.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

const Vector kDecayTimes{0.5, 1, 2}, kFastDecay{0.37, 0.13, 0.02}, kSlowDecay{0.87, 0.73, 0.55};
constexpr double kDecayNoise = 0.01;

std::string decays(const std::string& prior = "log_uniform(1e-3, 1e3)") {
  return fmt::format(
      "[data]\nt = [{0}]\nfast = [{1}]\nslow = [{2}]\n"
      "[ode]\ntime = 't'\nstart = 0\n"
      "states.x = {{ initial = 1, rate = '-a * b * x' }}\n"
      "states.y = {{ initial = 1, rate = '-c / d * y' }}\n"
      "[likelihood]\nfast = 'normal(x, {3})'\nslow = 'normal(y, {3})'\n"
      "[prior]\na = '{4}'\nb = '{4}'\nc = '{4}'\nd = '{4}'\n",
      fmt::join(kDecayTimes, ", "), fmt::join(kFastDecay, ", "), fmt::join(kSlowDecay, ", "),
      kDecayNoise, prior);
}

struct DecayTruth {
  double best_log_likelihood = 0, log_evidence = 0;
};

/// The log of each rate has a triangular prior, so each decay is one integral.
DecayTruth decay_truth() {
  constexpr double kStep = 1e-4;
  const double reach = std::log(1e6);
  DecayTruth truth;
  for (const Vector& data : {kFastDecay, kSlowDecay}) {
    Vector fits, masses;
    for (int k = -30'000; k < 30'000; ++k) {
      double fit = -3 * (0.5 * kLogTwoPi + std::log(kDecayNoise));
      for (size_t i = 0; i < data.size(); ++i)
        fit -=
            0.5 *
            std::pow((std::exp(-std::exp(k * kStep) * kDecayTimes[i]) - data[i]) / kDecayNoise, 2);
      fits.push_back(fit);
      masses.push_back(fit + std::log(kStep * (reach - std::abs(k * kStep)) / (reach * reach)));
    }
    truth.best_log_likelihood += largest(fits);
    truth.log_evidence += log_sum_exp(masses);
  }
  return truth;
}

TEST(Sloppy, MeansAnOdeWithPriorsOverDecades) {
  EXPECT_TRUE(is_sloppy(*target_from(decays())));
  EXPECT_FALSE(is_sloppy(*target_from(decays("lognormal(0, 1)"))));
  EXPECT_FALSE(is_sloppy(*target_from(decays("uniform(0, 10)"))));
}

TEST(Sloppy, TheCoarseFormIsCloseButNotTheSame) {
  const TargetPtr own = target_from(decays())->variant({.own_parameters = true});
  const Matrix point = Matrix::repeat({2, 1, 3, 10});
  const double fine = own->evaluate(point).log_likelihood[0];
  const double coarse = coarse_form(*own)->evaluate(point).log_likelihood[0];
  EXPECT_NE(coarse, fine);
  EXPECT_NEAR(coarse, fine, 0.01);
}

TEST(Sloppy, TheSurveyFindsTheTopOfALevelValley) {
  const MethodRun run(decays());
  const Inference found = run_mle(run.target, run.context);
  EXPECT_FALSE(found.flagged());
  EXPECT_NEAR(found.optima.at(0).log_likelihood, decay_truth().best_log_likelihood, 1e-3);
}

TEST(Sloppy, ASurveyThatIsCutShortKeepsItsBestPointAndSaysSo) {
  const MethodRun run(decays());
  const Search search = find_modes(run.target, {.most_evaluations = 100}, *run.budget, Random(1));
  EXPECT_TRUE(search.cut_short);
  EXPECT_FALSE(search.saturated);
  EXPECT_FALSE(search.modes.empty());
}

TEST(Sloppy, ThePopulationGivesTheEvidence) {
  MethodRun run(decays());
  run.context.tolerance = 0.03;
  const Inference found =
      run_population_from(find_modes(run.target, {}, *run.budget, Random(1)), run.context);
  ASSERT_FALSE(found.flagged());
  const Estimate evidence = found.log_evidence.value();
  EXPECT_NEAR(evidence.value, decay_truth().log_evidence, 4 * evidence.error);
}

}  // namespace
}  // namespace retrodict::impl
