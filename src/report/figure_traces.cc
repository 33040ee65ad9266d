#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/chart.h"
#include "report/figures.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostTraceCharts = 4;

Chart::Line thinned_line(std::string label, std::span<const double> values, size_t most) {
  Chart::Line line{std::move(label)};
  for (size_t i = 0; i < values.size(); i += 1 + values.size() / most) {
    line.x.push_back(i + 1.0);
    line.y.push_back(values[i]);
  }
  return line;
}

/// The chains of the parameters whose R-hat is highest.
std::vector<Chart> chain_charts(const CandidateResult& candidate) {
  const Draws& draws = candidate.draws;
  std::vector<std::pair<double, size_t>> worst;
  for (size_t row = 0; row < std::min(candidate.parameters.size(), draws.values.rows()); ++row) {
    const double rhat = candidate.posterior[row].rhat;
    if (!std::isnan(rhat)) worst.emplace_back(-rhat, row);
  }
  std::ranges::sort(worst);
  worst.resize(std::min(worst.size(), kMostTraceCharts));

  std::vector<Chart> charts;
  for (const auto& [negated, row] : worst) {
    Chart chart{fmt::format("R-hat {:.3f}", -negated),
                {"draw", false, true},
                {candidate.posterior[row].name}};
    const size_t length = draws.values.cols() / draws.chains;
    for (size_t chain = 0; chain < std::min(draws.chains, kPalette.size()); ++chain) {
      chart.lines.push_back(thinned_line(fmt::format("chain {}", chain + 1),
                                         draws.values.row(row).subspan(chain * length, length),
                                         200));
      chart.lines.back().thin = true;
    }
    charts.push_back(std::move(chart));
  }
  return charts;
}

Figure verification_figure(const Vector& gaps, const std::string& under) {
  constexpr double kSmallest = 1e-9;  // that is drawn: the rest is rounding
  Chart::Line line = thinned_line("", gaps, 500);
  for (double& gap : line.y) gap = std::clamp(std::abs(gap), kSmallest, 1 / kSmallest);
  line.dots = true;
  line.joined = false;
  return chart_figure(
      "verification",
      fmt::format("The emulator's error in the log-likelihood, at each model run near the "
                  "posterior{}. Each run was compared with the emulator before it had learnt that "
                  "run. The latest correct the evidence, and give its error bar.",
                  under),
      {{"", {"verifying run", false, true}, {"error", true}, {line}}});
}

}  // namespace

Figures trace_figures(const Result& result) {
  if (result.candidates.empty()) return {};
  const size_t index = result.selected.value_or(result.favoured.value_or(0));
  const CandidateResult& candidate = result.candidates[index];
  const std::string under = under_candidate(result, index);
  Figures figures;
  if (const std::vector<Chart> chains = chain_charts(candidate); !chains.empty()) {
    figures.push_back(chart_figure(
        "chains",
        fmt::format("The chains{}, for the parameters on which they agree least. Chains that have "
                    "mixed overlap, and do not drift.",
                    under),
        chains));
  }
  std::vector<Chart> charts;
  for (const Trace& trace : candidate.traces) {
    if (trace.name == kVerificationTrace) {
      figures.push_back(verification_figure(trace.values, under));
      continue;
    }
    if (trace.values.size() < 5 || charts.size() == kMostTraceCharts) continue;
    Chart::Line line = thinned_line("", trace.values, 500);
    line.dots = line.x.size() <= 30;
    charts.push_back(
        {trace.name, {"iteration", false, true}, {"", suits_logarithm(line.y)}, {line}});
  }
  if (!charts.empty()) {
    figures.push_back(
        chart_figure("progress", fmt::format("The method's progress{}.", under), charts));
  }
  return figures;
}

}  // namespace retrodict::impl
