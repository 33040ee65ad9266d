#include "problem/target/failure_log.h"

#include <gtest/gtest.h>

#include "problem/build_context.h"

namespace retrodict::impl {
namespace {

TEST(FailureLog, CausesThatDifferInADecimalNumberAreOne) {
  std::vector<Warning> warnings;
  const auto build = std::make_shared<BuildContext>(std::make_shared<ProblemInputs>(
      parse_description("data.y = 1\nlikelihood.y = 'normal(a, 1)'\nprior.a = 'normal(0, 1)'",
                        "test.toml", {}),
      ProblemSetup{}, warnings));
  const Model model(build, read_candidate_specs(build->description.root)[0]);
  FailureLog log;
  log.add("line 5 has '2.0-1.32E+00'", {1}, -2);
  log.add("line 5 has '12.0-4.8E-01'", {2}, -1);
  log.add("line 6 has '2.0-1.32E+00'", {3}, -1);
  const std::vector<Failure> failures = log.failures(model);
  ASSERT_EQ(failures.size(), 2);
  EXPECT_EQ(failures[0].count, 2);
  EXPECT_EQ(failures[0].cause, "line 5 has '12.0-4.8E-01'");
  EXPECT_EQ(failures[0].example.at(0).second, 2);
}

}  // namespace
}  // namespace retrodict::impl
