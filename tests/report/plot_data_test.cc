#include <fmt/format.h>

#include <cmath>

#include "checks/conflict.h"
#include "commands/run.h"
#include "report/fixtures.h"
#include "report/plot_data/gather.h"
#include "report/report.h"
#include "report/warnings.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

impl::Run run_of(const std::string& toml) {
  return run_problem(parse_description(toml, "test.toml", "."), {.tolerance = 0.05, .threads = 1});
}

/// y = b·x + noise of sd `noise`, with `more` among the data.
std::string line_problem(const std::string& mean, const std::string& noise = "0.5",
                         const std::string& more = "") {
  return fmt::format(
      "[data]\nx = [1, 2, 3, 1, 2, 3]\ny = [1.1, 1.9, 3.2, 0.8, 2.3, 2.9]\n{}\n[likelihood]\n"
      "y = 'normal({}, {})'\n[prior]\nb = 'normal(0, 1)'\n",
      more, mean, noise);
}

PlotData plot_data_of(const impl::Run& run) { return gather_plot_data(run.problem, run.result); }

std::string conflict_in(const std::string& toml) {
  const auto run = run_of(toml);
  const auto warning = conflict_warning(run.problem, run.result, Budget());
  EXPECT_FALSE(warning && warning->flags);
  return warning ? worded(*warning).message : "";
}

TEST(PlotData, BandsMatchTheExactPosterior) {
  const PlotData plot_data = plot_data_of(run_of(line_problem("b * x")));
  const Series& series = plot_data.fits.at(0).series.at(0);
  ASSERT_GT(series.curve_x.size(), 50u);
  const double variance = 1 / (1 + 28 / 0.25), mean = variance * 28.6 / 0.25;
  for (size_t i = 0; i < series.curve_x.size(); ++i) {
    const double x = series.curve_x[i], sd = x * std::sqrt(variance);
    const double noisy = std::hypot(sd, 0.5);
    // A 5% quantile of 250 draws has a standard error of 0.13 sd.
    EXPECT_NEAR(series.curve.q95[i], mean * x + 1.645 * sd, 0.55 * sd);
    EXPECT_NEAR(series.predictive.q05[i], mean * x - 1.645 * noisy, 0.55 * noisy);
  }
}

TEST(PlotData, EachDatumsOwnErrorDoesNotSplitTheCurve) {
  const auto fits =
      plot_data_of(run_of(line_problem("b * x", "s", "s = [0.4, 0.5, 0.6, 0.7, 0.8, 0.9]"))).fits;
  EXPECT_EQ(fits.at(0).input, "x");
  EXPECT_EQ(fits.at(0).series.size(), 1u);
}

TEST(PlotData, AGroupingColumnGivesASeriesForEachGroup) {
  const auto fits =
      plot_data_of(run_of(line_problem("b * x + g", "0.5", "g = [0, 0, 0, 1, 1, 1]"))).fits;
  ASSERT_EQ(fits.at(0).series.size(), 2u);
  EXPECT_EQ(fits[0].series[1].label, "g = 1");
  EXPECT_EQ(fits[0].series[1].data, (Vector{0.8, 2.3, 2.9}));
}

TEST(PlotData, ARunningSumIsDrawnAtTheDataAlone) {
  const auto fits = plot_data_of(run_of(line_problem("b * cumsum(x)"))).fits;
  EXPECT_EQ(fits.at(0).series.at(0).curve_x.size(), 6u);
}

TEST(PlotData, ALabelGivesOnePlaceOnTheAxis) {
  const auto fits = plot_data_of(run_of(line_problem("b + u[site]", "0.5",
                                                     "site = ['p', 'q', 'p', 'q', 'r', 'r']") +
                                        "u = { dist = 'normal(0, 1)', by = 'site' }"))
                        .fits;
  EXPECT_EQ(fits.at(0).row_labels, (std::vector<std::string>{"p", "q", "r"}));
  EXPECT_EQ(fits[0].series.at(0).x, (Vector{1, 2, 1, 2, 3, 3}));
}

TEST(Report, UsersTextStaysText) {
  const auto run =
      run_of("title = '</title><script>alert(1)</script>'\n" + line_problem("b * x") +
             "[candidates.'<img src=x>']\n[candidates.'\"><b>']\nb = 'normal(1, 1)'\n");
  const std::string html = report_html(run.result, plot_data_of(run));
  for (const char* raw : {"<script>alert", "<img", "\"><b>"}) EXPECT_FALSE(holds(html, raw));
  EXPECT_TRUE(holds(html, "&lt;img src=x&gt;"));
}

TEST(Conflict, IsReportedOnlyIfEveryCandidateHasOne) {
  const auto problem = [](double x) {
    return fmt::format(
        "[data]\nx = {}\n[likelihood]\nx = 'normal(m, 1)'\n[candidates.a]\nm = 'normal(0, 1.5)'\n",
        x);
  };
  EXPECT_EQ(conflict_in(problem(4)), "");  // 2.2 prior-predictive sds out
  EXPECT_TRUE(holds(conflict_in(problem(8)), "m far into its prior's upper tail"));
  EXPECT_TRUE(holds(conflict_in(problem(-12) + "[candidates.b]\nm = 0\n"), "every candidate"));
  EXPECT_EQ(conflict_in(problem(8) + "[candidates.b]\nm = 'cauchy(0, 1)'\n"), "");
}

TEST(Conflict, FindsAModelThatCannotFit) {
  EXPECT_EQ(conflict_in(line_problem("b * x", "0.2")), "");
  EXPECT_TRUE(holds(conflict_in(line_problem("b", "0.2")), "y lies further"));
}

TEST(Conflict, FindsItAmongManyRowsToo) {
  const auto problem = [](double noise) {
    return fmt::format(
        "[data]\ny = [{}]\n[likelihood]\ny = 'normal(m, {})'\n[prior]\nm = 'normal(0, 1)'",
        fmt::join(Random(1).normals(1000), ","), noise);
  };
  EXPECT_EQ(conflict_in(problem(1)), "");
  EXPECT_TRUE(holds(conflict_in(problem(0.5)), "y lies further"));
}

TEST(Conflict, ReadingsAtADetectionLimitAreNone) {
  EXPECT_EQ(
      conflict_in("[data]\nx = [0, 1, 5, 6, 7]\ny = [10, 7.1, 2, 2, 2]\n[likelihood]\n"
                  "y = 'censored(normal(10 - b * x, 0.2), lower=2)'\n[prior]\nb = 'normal(3, 1)'"),
      "");
}

TEST(Conflict, AVaguePriorIsNone) {
  EXPECT_EQ(conflict_in("[data]\ny = 0.3\n[likelihood]\ny = 'normal(m, 0.1)'\n[prior]\n"
                        "m = 'uniform(0, 100000)'"),
            "");
}

}  // namespace
}  // namespace retrodict::impl
