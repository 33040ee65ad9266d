#include "selection/ranking.h"

#include <gmock/gmock.h>

#include <cmath>

#include "selection/summaries.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

Findings with_evidences(const std::vector<Estimate>& evidences, double correlation = 0) {
  Findings findings(evidences.size());
  for (size_t k = 0; k < evidences.size(); ++k) findings.inferences[k].log_evidence = evidences[k];
  findings.correlation(0, 1) = findings.correlation(1, 0) = correlation;
  return findings;
}

Result ranked(const Vector& beliefs, const Findings& findings) {
  Result result;
  for (const double belief : beliefs) result.candidates.push_back({.prior_belief = belief});
  rank_candidates(findings, Vector(beliefs.size(), kInfinity), result);
  return result;
}

TEST(Ranking, WeighsEvidenceByPriorBelief) {
  // In the ratio 4 : 2 : 1, and far too small to exponentiate.
  const Findings findings =
      with_evidences({{-5000 + std::log(4), 0}, {-5000 + std::log(2), 0}, {-5000, 0}});
  const Result result = ranked({0.1, 0.6, 0.3}, findings);
  EXPECT_EQ(result.selected, 1);
  EXPECT_TRUE(result.tied_with.empty());
  const Vector beliefs{4.0 / 19, 12.0 / 19, 3.0 / 19};
  const Vector factors{2, 1, 0.5};
  for (size_t k = 0; k < 3; ++k) {
    EXPECT_NEAR(result.candidates[k].posterior_belief.value, beliefs[k], 1e-11);
    EXPECT_NEAR(result.candidates[k].log_bayes_factor.value, std::log(factors[k]), 1e-11);
  }
}

TEST(Ranking, TheChoiceFlipsAtTheOddsToWin) {
  const Findings findings = with_evidences({{-1, 0}, {-4, 0}});
  const double odds = ranked({0.5, 0.5}, findings).candidates[1].prior_odds_to_win;
  EXPECT_EQ(ranked({1, 0.999 * odds}, findings).selected, 0);
  EXPECT_EQ(ranked({1, 1.001 * odds}, findings).selected, 1);
}

TEST(Ranking, ErrorsThatMoveTogetherCancel) {
  for (const double correlation : {-0.5, 0.0, 0.9}) {
    const Result result =
        ranked({0.5, 0.5}, with_evidences({{std::log(3), 0.03}, {0, 0.04}}, correlation));
    const double error = std::sqrt(0.0025 - 0.0024 * correlation);
    EXPECT_EQ(result.candidates[0].log_bayes_factor.error, 0);
    EXPECT_NEAR(result.candidates[1].log_bayes_factor.error, error, 1e-12);
    for (const CandidateResult& candidate : result.candidates)
      EXPECT_NEAR(candidate.posterior_belief.error, 0.75 * 0.25 * error, 1e-12);
  }
}

TEST(Ranking, ATieIsAGapWithinTwoErrors) {
  const std::vector<Estimate> close{{0, 0.03}, {-0.09, 0.04}, {-0.11, 0.04}};
  EXPECT_EQ(ranked({1, 1, 1}, with_evidences(close)).tied_with, Indices{1});
  EXPECT_EQ(ranked({1, 1, 1}, with_evidences(close, 0.9)).tied_with, Indices{});
  EXPECT_EQ(ranked({1, 1}, with_evidences({{-2, 0}, {-2, 0}})).tied_with, Indices{1});
}

TEST(Ranking, RulesOutAZeroEvidence) {
  const Result result = ranked({1, 1}, with_evidences({{-kInfinity, 0}, {-3, 0.01}}));
  EXPECT_EQ(result.selected, 1);
  EXPECT_EQ(result.favoured, 1);
  EXPECT_EQ(result.candidates[0].posterior_belief.value, 0);
  EXPECT_EQ(result.candidates[1].posterior_belief.value, 1);
  EXPECT_EQ(result.candidates[1].posterior_belief.error, 0);
}

TEST(Ranking, WithholdsEveryBeliefWhereOneEvidenceIsUnknown) {
  Findings findings = with_evidences({{}, {-3, 0.01}});
  findings.inferences[0] = {.approximate_log_evidence = -1};
  const Result result = ranked({1, 1}, findings);
  EXPECT_FALSE(result.selected);
  EXPECT_EQ(result.favoured, 0);
  EXPECT_EQ(result.candidates[1].log_evidence.value, -3);
  for (const CandidateResult& candidate : result.candidates) {
    EXPECT_TRUE(std::isnan(candidate.posterior_belief.value));
    EXPECT_TRUE(std::isnan(candidate.log_bayes_factor.value));
  }
}

TEST(Averaging, TakesEachNameOverTheCandidatesThatHaveIt) {
  const std::vector<Summarised> parts{
      summarise({{"a"}, Matrix(1, 1, 0.0)}, {.kind = Sample::Kind::quadrature}),
      summarise({{"b", "a"}, Matrix::from_rows({{7, 9}, {2, 6}})},
                {.kind = Sample::Kind::quadrature})};
  const std::vector<Quantity> average = average_by_belief(parts, {std::log(0.75), std::log(0.25)},
                                                          with_evidences({{0, 0}, {0, 0.1}}));
  EXPECT_DOUBLE_EQ(quantity(average, "b").mean, 8);
  const Quantity& a = quantity(average, "a");
  EXPECT_DOUBLE_EQ(a.mean, 1);
  EXPECT_DOUBLE_EQ(a.sd, 2);
  EXPECT_EQ(a.q05, 0);
  EXPECT_EQ(a.q50, 0);
  // The belief's own error, times the gap between the two means.
  EXPECT_DOUBLE_EQ(a.mcse, 0.75 * 0.25 * 0.1 * 4);
}

TEST(Averaging, WeighsHopelessCandidatesAgainstEachOther) {
  const Result result = result_from(R"toml(
    data.y = 0
    likelihood.y = "normal(m, 1)"
    candidates.right.m = 0
    candidates.worst = { m = 90, own = 1 }
    candidates.wrong = { m = 60, own = 2 }
  )toml");
  EXPECT_EQ(quantity(result.posterior, "own").mean, 2);
}

}  // namespace
}  // namespace retrodict::impl
