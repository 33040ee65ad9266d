#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "commands/run.h"
#include "core/linalg.h"
#include "report/plot_data/gather.h"
#include "report/report.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

/// Sites with unit effects, each seen at x = 1, 2, 3 with noise of sd 2. Site 1 is the lowest.
std::string sites_problem(size_t count, const std::string& mean, const std::string& prior) {
  Random random(1);
  Vector sites, xs, ys;
  for (size_t site = 1; site <= count; ++site) {
    const double effect = site == 1 ? -6 : random.normal();
    for (const double x : {1, 2, 3}) {
      sites.push_back(site);
      xs.push_back(x);
      ys.push_back(effect + x + 2 * random.normal());
    }
  }
  return fmt::format(
      "data = {{ site = [{}], x = [{}], y = [{}] }}\nlikelihood.y = 'normal({}, 2)'\n[prior]\n{}",
      fmt::join(sites, ", "), fmt::join(xs, ", "), fmt::join(ys, ", "), mean, prior);
}

const std::string kSiteEffect = "u = { dist = 'normal(0, 1)', by = 'site' }";

PlotData group_plots(const std::string& toml) {
  const auto run = run_problem(parse_description(toml, "test.toml", "."), {.threads = 1});
  PlotData plot_data = gather_plot_data(run.problem, run.result);
  EXPECT_EQ(report_html(run.result, plot_data).find("shrinkage") == std::string::npos,
            plot_data.effects.empty());
  return plot_data;
}

// Each posterior has the variance 4 / 7, whatever the data.
TEST(GroupPlots, HaveTheExactShrinkage) {
  const PlotData plot_data = group_plots(sites_problem(100, "u[site] + x", kSiteEffect));
  ASSERT_EQ(plot_data.effects.size(), 1);
  const EffectPlot& effect = plot_data.effects[0];
  const Vector& means = effect.ranked.q50;
  EXPECT_TRUE(std::ranges::is_sorted(means));
  const double between = (dot(means, means) - std::pow(sum(means), 2) / 100) / 99;
  EXPECT_NEAR(effect.shrinkage, 1 - std::sqrt(between / (between + 4.0 / 7)), 0.015);  // 4 se
  const double draws = effect.fresh.size();
  EXPECT_NEAR(dot(effect.fresh, effect.fresh) / draws, 1, 4 * std::sqrt(2 / draws));
}

TEST(GroupPlots, TakeEachColumnOfAMatrixAboutItsOwnCentre) {
  const auto effects =
      group_plots(sites_problem(8, "u[site, 1] + u[site, 2] * x",
                                "u = { dist = 'multi_normal([0, 1], [[1, 0], [0, 1e-6]])', "
                                "by = 'site' }"))
          .effects;
  ASSERT_EQ(effects.size(), 2);
  EXPECT_NEAR(effects[1].ranked.q50[0], 1, 1e-3);
  EXPECT_NEAR(effects[1].mean_departures[0], 0, 1e-3);
  EXPECT_GT(effects[1].shrinkage, 0.9);
}

TEST(GroupPlots, LeaveOutPlainVectors) {
  EXPECT_TRUE(
      group_plots(sites_problem(8, "u[site] + x", "u = { dist = 'normal(0, 1)', size = 8 }"))
          .effects.empty());
}

TEST(GroupPlots, ShowASampleOfTheFits) {
  const auto fits = group_plots(sites_problem(60, "u[site] + x", kSiteEffect)).fits;
  ASSERT_EQ(fits.size(), 2);
  EXPECT_EQ(fits[0].series.at(0).data.size(), 180);
  EXPECT_EQ(fits[1].sampled_from, 60);
  EXPECT_EQ(fits[1].input, "x");
  ASSERT_EQ(fits[1].series.size(), 12);
  const Series& lowest = fits[1].series[0];
  EXPECT_EQ(lowest.label, "site = 1");
  // A median of 125 draws has a standard error of 0.085.
  EXPECT_NEAR(lowest.curve.q50.front(), 1 + (sum(lowest.data) - 6) / 7, 0.34);

  const auto level = group_plots(sites_problem(60, "u[site]", kSiteEffect)).fits;
  EXPECT_EQ(level.at(1).row_labels.at(0), "1");
}

}  // namespace
}  // namespace retrodict::impl
