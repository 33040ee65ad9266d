#include <gtest/gtest.h>

#include <cmath>

#include "diagnostics/weights.h"
#include "methods/kalman/kalman.h"
#include "methods/variational/variational.h"
#include "support/approximations.h"

namespace retrodict::impl {
namespace {

// Its posterior is N(1, 1/2).
const char* const kConjugate =
    "data.y = 2\nlikelihood.y = 'normal(m, 1)'\nprior.m = 'normal(0, 1)'";

template <int TenthsOfSd>
Approximation shifted_gaussian(const TargetPtr& target, const Context& context) {
  const double sd = std::sqrt(0.5);
  Approximation answer{target};
  answer.set_mixture({{1, {1 + 0.1 * TenthsOfSd * sd}, Covariance::from_sds({sd})}}, context);
  return answer;
}

TEST(Audit, MeasuresTheTotalVariationAndCorrectsTheFit) {
  for (const auto& [method, shift] : std::vector<std::pair<Approximator, double>>{
           {shifted_gaussian<0>, 0}, {shifted_gaussian<3>, 0.3}, {shifted_gaussian<20>, 2}}) {
    const Inference result = MethodRun(kConjugate).audit(method);
    const double distance = std::erf(shift / std::sqrt(8.0));
    EXPECT_NEAR(result.audit->distance, distance, 0.03 * distance + 0.005);
    EXPECT_EQ(has_warning(result, "poor-fit"), distance > 0.2);
    EXPECT_EQ(result.flagged(), distance > 0.2);
    const Sample& corrected = result.audit->corrected;
    EXPECT_NEAR(weighted_moments(corrected.parameters, corrected.weights).mean[0], 1,
                4 * std::sqrt(0.5 / result.audit->ess));
    EXPECT_NEAR(result.log_evidence->value, -1 - 0.5 * (kLogTwoPi + std::log(2)),
                4 * result.log_evidence->error);
  }
}

TEST(Audit, ErrorBarsHoldWhenTheFitIsPoor) {
  constexpr int kRuns = 12;
  double squares = 0;
  for (int seed = 1; seed <= kRuns; ++seed) {
    const Inference result = MethodRun(kRidgeProblem, "", seed).audit(fit_laplace);
    EXPECT_TRUE(has_warning(result, "poor-fit"));
    squares +=
        std::pow((result.log_evidence->value - kRidgeLogEvidence) / result.log_evidence->error, 2);
  }
  EXPECT_LT(squares, 32.9);  // the 99.9% point of chi-squared
}

// The far mode holds 1 / (1 + e^2.4) = 8% of the mass: too little for the distance to flag.
TEST(Audit, FindsALightModeThatTheFitMissed) {
  const Inference result = MethodRun(R"toml(
    data.y = 3
    likelihood.y = "normal(abs(x), 0.02)"
    prior.x = "normal(1.6, 2)"
  )toml")
                               .audit(fit_vi);
  EXPECT_NEAR(result.audit->distance, 0.083, 0.02);
  EXPECT_TRUE(has_warning(result, "missed-mode"));
  EXPECT_FALSE(has_warning(result, "poor-fit"));
}

TEST(Audit, ItsCostIsCountedApartAndCanBeCapped) {
  const MethodRun bare(kRidgeProblem, "audit = false");
  const Inference unaudited = bare.audit(fit_uki);
  EXPECT_TRUE(has_warning(unaudited, "unaudited"));
  EXPECT_FALSE(unaudited.audit || unaudited.log_evidence);

  const MethodRun capped(kRidgeProblem, "audit_evaluations = 500");
  const Inference result = capped.audit(fit_uki);
  EXPECT_LE(result.audit->evaluations, 500);
  EXPECT_EQ(capped.budget->spent(), bare.budget->spent() + result.audit->evaluations);
  EXPECT_TRUE(has_warning(result, "audit-inconclusive"));
}

TEST(Audit, RankingCannotDoWithoutIt) {
  MethodRun run(kConjugate, "audit = false");
  run.context.ranking = true;
  EXPECT_THROW(run.audit(fit_laplace), InputError);
}

TEST(Audit, MeetsAToleranceThatTheUserSets) {
  MethodRun run(kConjugate);
  run.context.tolerance = 0.002;
  const Inference result = run.audit(shifted_gaussian<3>);
  EXPECT_LE(result.log_evidence->error, 0.002);
  EXPECT_FALSE(result.flagged());
}

TEST(Audit, AnImproperPriorGetsAVerdictButNoEvidence) {
  const Inference result =
      MethodRun("data.y = 2\nlikelihood.y = 'normal(m, 1)'\nprior.m = 'flat()'").audit(fit_laplace);
  EXPECT_LT(result.audit->distance, 1e-3);
  EXPECT_FALSE(result.log_evidence || result.flagged());
}

TEST(Audit, EveryMethodIsFlaggedWhenItsBudgetEnds) {
  for (const Approximator method : {fit_laplace, fit_uki, fit_gmki, fit_eki, fit_es_mda, fit_aldi,
                                    fit_vi, fit_gmvi, fit_svgd, fit_normalising_flow}) {
    for (const size_t budget : {1, 100, 600}) {
      const MethodRun run(kRidgeProblem, "", 1, budget);
      EXPECT_TRUE(has_warning(run.audit(method), "budget-spent")) << budget;
      EXPECT_LE(run.budget->spent(), budget);
    }
  }
}

}  // namespace
}  // namespace retrodict::impl
