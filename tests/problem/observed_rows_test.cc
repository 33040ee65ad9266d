// A table's `observed`.

#include <gmock/gmock.h>

#include "support/targets.h"

namespace retrodict::impl {
namespace {

using testing::HasSubstr;

const char* const kDosingRows =
    "data = { mdv = [1, 0, 1, 0], x = [1, 2, 3, 4], y = [-7, 1, nan, 3], ";

std::string with_observed(const std::string& test, const std::string& rest) {
  return kDosingRows + ("observed = '" + test + "' }\n") + rest;
}

TEST(ObservedRows, GiveInputsButNoLikelihood) {
  const std::string toml = with_observed("mdv == 0", "likelihood.y = 'poisson(cumsum(x))'");
  EXPECT_DOUBLE_EQ(log_likelihood_of(toml), log_likelihood_of("data = { m = [3, 10], y = [1, 3] }\n"
                                                              "likelihood.y = 'poisson(m)'"));
  EXPECT_TRUE(problem_from(toml).warnings.empty());
}

TEST(ObservedRows, LimitFormulasOfTheDataAndLogDensities) {
  EXPECT_DOUBLE_EQ(log_likelihood_of(with_observed(
                       "mdv == 0", "model.z = 'log(y)'\nlikelihood.z = 'uniform(-1, 3)'")),
                   -2 * std::log(4));
  EXPECT_DOUBLE_EQ(log_likelihood_of(with_observed("mdv == 0", "likelihood.log_density = 'x * y'")),
                   14);
}

TEST(ObservedRows, FollowWhereInAnyTable) {
  EXPECT_DOUBLE_EQ(log_likelihood_of("likelihood.log_density = 'lab.y'\n"
                                     "[tables.lab]\ny = [1, 2, 4, 8]\nkind = ['a', 'b', 'a', 'a']\n"
                                     "where = 'y > 1'\nobserved = \"kind == 'a'\""),
                   12);
}

TEST(ObservedRows, LeaveTheNameFreeForAColumn) {
  EXPECT_DOUBLE_EQ(
      log_likelihood_of("data.observed = [1, 2]\nlikelihood.observed = 'uniform(0, 4)'"),
      -2 * std::log(4));
}

TEST(ObservedRows, RefuseWhatTheyCannotDo) {
  const std::string normal = "likelihood.y = 'normal(0, 1)'\n";
  EXPECT_THAT(refusal_of(with_observed("mdv == 2", normal)),
              HasSubstr("'observed' leaves no rows"));
  EXPECT_THAT(refusal_of(with_observed("mdv == 0", "likelihood.log_density = 'sum(x)'")),
              HasSubstr("no effect"));
  EXPECT_EQ(refusal_of(with_observed("y > 0", normal)), "");
  EXPECT_THAT(refusal_of(with_observed("y > 0", "likelihood.x = 'normal(0, 1)'")),
              HasSubstr("element 3 of 'x': 'observed' cannot tell"));
  EXPECT_THAT(refusal_of(with_observed("mdv == 0", normal + "predict.observed = 'x > 0'")),
              HasSubstr("belongs in [data]"));
}

}  // namespace
}  // namespace retrodict::impl
