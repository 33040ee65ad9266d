#include "commands/compare.h"

#include <gtest/gtest.h>

#include <cmath>

#include "commands/methods.h"
#include "report/comparison.h"
#include "support/known_posteriors.h"

namespace retrodict::impl {
namespace {

using Verdict = MethodTrial::Verdict;

Comparison compared(const std::string& toml, std::vector<std::string> names,
                    const RunOptions& options = {}) {
  return compare_methods(parse_description(toml, "test.toml", "."), options, std::move(names));
}

TEST(Compare, EveryMethodAgreesOnAGaussian) {
  const Comparison comparison = compared(correlated_gaussian().toml, {});
  EXPECT_TRUE(comparison.reliable());
  ASSERT_EQ(comparison.trials.size(), methods().size() + 1);
  for (const MethodTrial& trial : comparison.trials) {
    const bool optimises = trial.method == "mle" || trial.method == "map";
    EXPECT_EQ(trial.verdict, optimises ? Verdict::optimum : Verdict::agrees)
        << trial.method << ": " << trial.reason;
    EXPECT_GT(trial.evaluations, 0) << trial.method;
  }
}

TEST(Compare, MeasuresTheMassThatAMethodLoses) {
  const Comparison comparison = compared(R"toml(
    data.y = 9
    likelihood.y = "normal(x^2, 0.1)"
    prior.x = "normal(0, 3)"
  )toml",
                                         {"nuts", "laplace", "map"});
  EXPECT_EQ(comparison.trials[0].verdict, Verdict::agrees);
  EXPECT_EQ(comparison.trials[1].verdict, Verdict::flagged);
  EXPECT_NEAR(comparison.trials[1].distance, 0.5, 0.03);
  EXPECT_EQ(comparison.trials[2].verdict, Verdict::optimum);
  EXPECT_TRUE(std::isnan(comparison.trials[2].distance));
}

TEST(Compare, ListsARefusalAndKeepsUsersTextAsText) {
  const Comparison comparison = compared(R"toml(
    title = "<b>five</b>\u001b[2J"
    likelihood.log_density = "sum(x)"
    prior.x = { dist = "normal(0, 1)", size = 5 }
  )toml",
                                         {"grid", "pcn"});
  EXPECT_EQ(comparison.trials[0].verdict, Verdict::refused);
  EXPECT_NE(comparison_text(comparison).find("at most 4 parameters"), std::string::npos);
  EXPECT_EQ(comparison_text(comparison).find('\x1b'), std::string::npos);
  EXPECT_EQ(comparison_html(comparison).find("<b>five"), std::string::npos);
  EXPECT_NE(comparison_json(comparison).find(R"("verdict": "refused")"), std::string::npos);
}

TEST(Compare, RefusesAnUnknownMethodAndDoubtsAFlaggedReference) {
  EXPECT_THROW(compared(skewed_rate().toml, {"nutz"}), InputError);
  EXPECT_FALSE(compared(curved_ridge().toml, {"pcn"}, {.max_evaluations = 500}).reliable());
}

}  // namespace
}  // namespace retrodict::impl
