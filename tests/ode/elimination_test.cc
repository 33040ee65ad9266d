#include "forward/ode/elimination.h"

#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "core/random.h"

namespace retrodict::impl {
namespace {

std::vector<Indices> random_pattern(size_t size, Random random) {
  std::vector<Indices> pattern(size);
  for (Indices& row : pattern) {
    for (size_t c = 0; c < size; ++c) {
      if (random.uniform() < 3.0 / size) row.push_back(c);
    }
  }
  return pattern;
}

TEST(Elimination, LeavesAHubUntilLateAndSoMakesNoFill) {
  constexpr size_t kSize = 50;
  std::vector<Indices> star(kSize, {0});
  star[0].resize(kSize);
  std::iota(star[0].begin(), star[0].end(), 0);
  EXPECT_EQ(plan_elimination(star, kSize).value().entries(), 3 * kSize - 2);
  EXPECT_FALSE(plan_elimination(std::vector(kSize, star[0]), kSize * kSize));
}

TEST(Elimination, ListsEveryProductOfTheFactors) {
  const Elimination plan = plan_elimination(random_pattern(30, Random(1)), 1'000'000).value();
  Indices rows;
  for (size_t r = 0; r < plan.order.size(); ++r) rows.resize(plan.row_starts[r + 1], r);
  size_t wanted = 0;
  for (size_t e = 0; e < plan.entries(); ++e) {
    const size_t k = plan.columns[e];
    if (k < rows[e]) wanted += plan.row_starts[k + 1] - plan.diagonals[k] - 1;
    for (size_t p = plan.product_starts[e]; p < plan.product_starts[e + 1]; p += 2) {
      const size_t lower = plan.products[p], upper = plan.products[p + 1];
      EXPECT_EQ(rows[lower], rows[e]);
      EXPECT_EQ(plan.columns[lower], rows[upper]);
      EXPECT_EQ(plan.columns[upper], plan.columns[e]);
    }
  }
  EXPECT_GT(wanted, 0U);
  EXPECT_EQ(plan.products.size(), 2 * wanted);
}

TEST(Elimination, GivesNoRowTwoColumnsOfOneColour) {
  const std::vector<Indices> pattern = random_pattern(60, Random(2));
  const Indices colours = colour_columns(pattern);
  for (const Indices& row : pattern) {
    const Indices own = pick(colours, row);
    EXPECT_EQ(std::set(own.begin(), own.end()).size(), row.size());
  }
}

}  // namespace
}  // namespace retrodict::impl
