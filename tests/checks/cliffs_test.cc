#include "checks/cliffs.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/targets.h"

namespace retrodict::impl {
namespace {

/// A standard normal in ten dimensions, whose model fails where the first passes `edge`.
bool is_cut_by_more_than(double share, double edge) {
  const TargetPtr target =
      plain_target_from(fmt::format("prior.x = {{ dist = 'normal(0, 1)', size = 10 "
                                    "}}\nlikelihood.log_density = 'log({0} - x[1]) * 1e-9'",
                                    edge));
  const Matrix all = Random(1).normals(10, 4000);
  Indices kept;
  for (size_t c = 0; c < all.cols(); ++c) {
    if (all(0, c) < edge) kept.push_back(c);
  }
  return ends_at_a_cliff(*target, target->from_parameters(all.columns(kept)).points, share);
}

TEST(Cliffs, CountWhereTheyCutOffMoreThanTheShareAllowed) {
  constexpr double kThreePercent = 1.88, kOnePerMille = 3.09;
  EXPECT_TRUE(is_cut_by_more_than(0.01, kThreePercent));
  EXPECT_FALSE(is_cut_by_more_than(0.1, kThreePercent));
  EXPECT_FALSE(is_cut_by_more_than(0.01, kOnePerMille));
}

}  // namespace
}  // namespace retrodict::impl
