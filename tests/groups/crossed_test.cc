#include "groups/fixture.h"

namespace retrodict::impl {
namespace {

constexpr size_t kRaters = 24, kItems = 10;

std::string crossed_rows(const std::function<double(double mean, Random&)>& draw) {
  Random random(3);
  const Vector raters = random.normals(kRaters), items = random.normals(kItems);
  Vector which, y;
  for (size_t row = 0; row < 3 * kRaters; ++row) {
    const size_t item = (row / 3 + row % 3 * (1 + row / 30)) % kItems;
    which.push_back(item + 1);
    y.push_back(draw(0.6 * raters[row / 3] + 0.8 * items[item], random));
  }
  return labels_line("rater", kRaters, 3) + data_line("item", which) + data_line("y", y) + R"toml(
    prior.sd = { dist = 'half_normal(1)', size = 2 }
    prior.u = { dist = 'normal(0, sd[1])', by = 'rater' }
    prior.v = { dist = 'normal(0, sd[2])', by = 'item' }
  )toml";
}

void expect_as_unreduced(const std::string& toml) {
  const CandidateResult found = reduced_result(toml, {.tolerance = 0.02, .ess = 500});
  const CandidateResult whole =
      result_from(toml + "\nrun.auto.groups = false", {.tolerance = 0.02, .ess = 500})
          .candidates[0];
  EXPECT_THAT(whole.route, testing::Not(testing::HasSubstr("groups")));
  EXPECT_NEAR(found.log_evidence.value, whole.log_evidence.value,
              4 * std::hypot(found.log_evidence.error, whole.log_evidence.error));
  for (const char* name : {"sd[1]", "sd[2]", "u[3]", "v[7]"}) {
    const Quantity &a = quantity(found.posterior, name), &b = quantity(whole.posterior, name);
    EXPECT_NEAR(a.mean, b.mean, 4 * std::hypot(a.mcse, b.mcse)) << name;
  }
}

TEST(CrossedEffects, GaussianOnesAgreeWithTheDenseClosedForm) {
  expect_as_unreduced(
      crossed_rows([](double mean, Random& random) { return mean + 0.5 * random.normals(1)[0]; }) +
      "likelihood.y = 'normal(u[rater] + v[item], 0.5)'");
}

TEST(CrossedEffects, BinaryOnesAgreeWithAChainOnAllTheParameters) {
  expect_as_unreduced(crossed_rows([](double mean, Random& random) {
                        return random.uniform() * (1 + std::exp(-mean)) < 1 ? 1 : 0;
                      }) +
                      "likelihood.y = 'bernoulli(inv_logit(u[rater] + v[item]))'");
}

}  // namespace
}  // namespace retrodict::impl
