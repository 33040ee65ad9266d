#include "reductions/groups/hierarchy.h"

#include "groups/fixture.h"

namespace retrodict::impl::groups {
namespace {

using testing::HasSubstr;

/// Fourteen groups of two rows, crossed with seven items.
std::string with_rows(const std::string& model) {
  Vector items, times;
  for (size_t row = 0; row < 28; ++row) {
    items.push_back(row % 7 + 1);
    times.push_back(row % 2 + 1);
  }
  return labels_line("g", 14, 2) + data_line("item", items) + data_line("time", times) +
         data_line("y", Vector(28, 1)) + "prior.tau = 'half_normal(1)'\n" + model;
}

Hierarchy hierarchy_of(const std::string& model) {
  return find_hierarchy(*problem_from(with_rows(model)).candidates[0]);
}

const std::string kByGroup = "prior.u = { dist = 'normal(0, tau)', by = 'g' }\n";

TEST(Hierarchy, FindsTheSameGroupsHoweverTheyAreWritten) {
  const std::vector<std::pair<std::string, size_t>> models{
      {kByGroup + "likelihood.y = 'poisson(exp(u[g]))'", 14},
      {"prior.z = { dist = 'normal(0, 1)', size = 14 }\nlikelihood.y = 'poisson(exp(tau * z[g]))'",
       14},
      {kByGroup +
           "prior.v = { dist = 'gamma(2, tau)', by = 'g' }\nlikelihood.y = 'normal(u[g], v[g])'",
       28},
      {"prior.b = { dist = 'multi_normal([0, 0], tau * [[2, 1], [1, 2]])', by = 'g' }\n"
       "likelihood.y = 'poisson(exp(b[g, 1] + b[g, 2] * time))'",
       28},
      {kByGroup + "likelihood.log_density = 'y * u[g] - exp(u[g])'", 14},
      {kByGroup + "likelihood.y = 'normal(x, 1)'\n[ode]\ntime = 'time'\nby = 'g'\n"
                  "states.x = { initial = '1', rate = '-exp(u[g]) * x' }",
       14},
      {kByGroup + "likelihood.y = 'normal(x, 1)'\n[recurrence]\nby = 'g'\n"
                  "states.x = { initial = 'u[g]', next = 'tanh(u[g]) * (y + x)' }",
       14},
  };
  for (const auto& [model, effects] : models) {
    const Hierarchy found = hierarchy_of(model);
    EXPECT_EQ(found.kind, Hierarchy::Kind::independent) << model << found.reason;
    EXPECT_EQ(found.groups, 14) << model;
    EXPECT_EQ(found.effect_elements.size(), effects) << model;
    EXPECT_EQ(found.shared_elements.size(), 1) << model;
  }
}

TEST(Hierarchy, TellsCrossedEffectsFromIndependentOnes) {
  const Hierarchy found = hierarchy_of(kByGroup +
                                       "prior.v = { dist = 'normal(0, tau)', by = 'item' }\n"
                                       "likelihood.y = 'normal(u[g] + v[item], 1)'");
  EXPECT_EQ(found.kind, Hierarchy::Kind::crossed);
  EXPECT_EQ(found.effect_elements.size(), 21);
  EXPECT_TRUE(found.gaussian);
}

TEST(Hierarchy, LeavesEffectsThatMultiplyEachOtherUncrossed) {
  const Hierarchy found = hierarchy_of(kByGroup +
                                       "prior.v = { dist = 'normal(1, tau)', by = 'item' }\n"
                                       "likelihood.y = 'poisson(exp(u[g] * v[item]))'");
  EXPECT_EQ(found.kind, Hierarchy::Kind::independent);
  EXPECT_EQ(found.shared_elements.size(), 8);
}

TEST(Hierarchy, SaysWhyItFindsNone) {
  const std::vector<std::pair<std::string, std::string>> models{
      {kByGroup + "likelihood.y = 'poisson(exp(u[g] - mean(u)))'", "'u' falls into no groups"},
      {kByGroup + "likelihood.y = 'normal(x, 1)'\n"
                  "recurrence.states.x = { initial = '0', next = 'tanh(x + u[g])' }",
       "'u' falls into no groups"},
      {kByGroup + "likelihood.y = 'normal(u[g], 1)'\npenalty.rough = 'sum(u^4)'",
       "under the penalty"},
      {"prior.u = { dist = 'flat()', by = 'g' }\nlikelihood.y = 'normal(u[g], tau)'", "flat prior"},
  };
  for (const auto& [model, reason] : models) {
    const Hierarchy found = hierarchy_of(model);
    EXPECT_EQ(found.kind, Hierarchy::Kind::none) << model;
    EXPECT_THAT(found.reason, HasSubstr(reason));
  }
}

}  // namespace
}  // namespace retrodict::impl::groups
