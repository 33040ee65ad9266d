#include <gtest/gtest.h>

#include <cmath>

#include "core/linalg.h"
#include "density/mixture.h"
#include "importance/measure.h"
#include "importance/mixture_fitter.h"
#include "importance/mixture_weights.h"
#include "support/approximations.h"

namespace retrodict::impl {
namespace {

/// Its posterior is normal(1, √½), and its evidence normal(2 | 0, √2).
constexpr const char* kOneNormal =
    "data.y = 2\nlikelihood.y = 'normal(x, 1)'\nprior.x = 'normal(0, 1)'";
const double kOneNormalLogEvidence = -1 - 0.5 * (std::log(2) + kLogTwoPi);

DensityPtr normal_proposal(double mean, double sd) {
  return std::make_shared<Mixture>(std::vector<Component>{{1, {mean}, Covariance::from_sds({sd})}});
}

Batch batch_of(Vector log_weights) {
  const size_t count = log_weights.size();
  return {{Matrix(1, count), Vector(count), Vector(count), std::move(log_weights)}};
}

/// The quantiles of weights with a Pareto tail of shape k.
Batch pareto_batch(double shape, size_t count) {
  Vector log_weights;
  for (size_t i = 0; i < count; ++i) log_weights.push_back(-shape * std::log((i + 0.5) / count));
  return batch_of(std::move(log_weights));
}

TEST(Estimator, ItsErrorIsTheSpreadOfItsEstimates) {
  constexpr size_t kRepeats = 200;
  const MethodRun run(kOneNormal);
  double squares = 0;
  for (size_t seed = 0; seed < kRepeats; ++seed) {
    Random random(seed);
    EvidenceEstimator estimator(1, 100);
    estimator.add({draw_weighted(*run.target, *normal_proposal(0, 2), 300, random), {}, {0.3}});
    estimator.add({draw_weighted(*run.target, *normal_proposal(1, 1), 100, random), {}, {1}});
    const Estimate found = estimator.log_evidence(0);
    squares += std::pow((found.value - kOneNormalLogEvidence) / found.error, 2);
  }
  EXPECT_NEAR(squares / kRepeats, 1, 4 * std::sqrt(2.0 / kRepeats));
}

TEST(Estimator, CandidatesThatShareDrawsShareTheirErrors) {
  Batch batch = pareto_batch(0.2, 1000);
  batch.log_priors = Matrix::from_rows({Vector(1000, 0.0), Vector(1000, -800.0)});
  EvidenceEstimator estimator(2, 1e4);
  estimator.add(batch);
  EXPECT_NEAR(estimator.log_evidence(0).value - estimator.log_evidence(1).value, 800, 1e-9);
  EXPECT_NEAR(estimator.correlation()(0, 1), 1, 1e-6);
}

TEST(Estimator, HasNoHeaviestPointWhereEveryWeightIsZero) {
  EvidenceEstimator estimator(1, 100);
  estimator.add(batch_of(Vector(50, -kInfinity)));
  EXPECT_EQ(estimator.ess(0), 0);
  EXPECT_TRUE(estimator.heaviest_point(0).empty());
}

TEST(Measurement, FlagsHeavyWeightsOnly) {
  for (const double shape : {0.3, 0.8}) {
    Measurement measurement(1, StoppingRule(0.1, 200));
    measurement.estimator.add(pareto_batch(shape, 100'000));
    EXPECT_NEAR(measurement.estimator.pareto_k(0), shape, 0.05);
    EXPECT_EQ(measurement.verdict(0).value_or(Diagnostic{}).code,
              shape > StoppingRule::kMostParetoK ? "heavy-weights" : "");
  }
}

TEST(Measurement, DrawsUntilTheRuleIsMetAndLittleMore) {
  const MethodRun run(kOneNormal);
  SingleSource source(run.target, normal_proposal(0, 2), 2);
  Measurement measurement(1, StoppingRule(0.005, 200));
  measurement.run(source, {}, *run.budget, Random(1));
  EXPECT_FALSE(measurement.verdict(0));
  const Estimate found = measurement.estimator.log_evidence(0);
  EXPECT_LE(found.error, 0.005);
  EXPECT_GT(found.error, 0.0045);
  EXPECT_NEAR(found.value, kOneNormalLogEvidence, 4 * found.error);
}

TEST(WeightedSample, ThinningKeepsTheEvidenceAndTheMean) {
  const MethodRun run(kOneNormal);
  Random random(1);
  const WeightedSample all = draw_weighted(*run.target, *normal_proposal(0, 3), 20'000, random);
  const WeightedSample few = all.thinned(1000, random);
  EXPECT_LE(few.size(), 1000);
  EXPECT_NEAR(few.log_evidence(), all.log_evidence(), 1e-9);
  EXPECT_NEAR(dot(few.points.values(), few.weights()), 1, 4 * std::sqrt(0.5 / few.ess()));
}

TEST(MixtureWeights, FavourThePartThatFitsAndKeepTheLeastShares) {
  const MethodRun run(kOneNormal);
  Random random(1);
  const WeightedSample pilot = draw_weighted(*run.target, *normal_proposal(0, 3), 4000, random);
  const Vector exact = normal_proposal(1, std::sqrt(0.5))->log_density(pilot.points);
  EXPECT_NEAR(inefficiency_for(pilot, exact), 1, 4 / std::sqrt(pilot.ess()));
  const Matrix parts =
      Matrix::from_rows({normal_proposal(-4, 1)->log_density(pilot.points), exact});
  const Vector shares = best_shares({{parts, pilot}}, {1}, {0.1, 0});
  EXPECT_NEAR(shares[0], 0.1, 0.01);
  EXPECT_NEAR(sum(shares), 1, 1e-12);
}

TEST(Adaptation, MovesAPoorProposalOntoThePosterior) {
  const MethodRun run(kOneNormal);
  MixtureFitter fitter(normal_proposal(-3, 10), 2, Random(1));
  Adaptation adaptation(run.target, {}, *run.budget, Random(2));
  EXPECT_EQ(adaptation.run(fitter, 8), Adaptation::End::adequate);
  EXPECT_LT(adaptation.inefficiency(), 2);
  const WeightedSample& all = adaptation.all();
  EXPECT_NEAR(all.log_evidence(), kOneNormalLogEvidence, 4 / std::sqrt(all.ess()));
}

}  // namespace
}  // namespace retrodict::impl
