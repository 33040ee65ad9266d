#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "report/axis.h"
#include "report/figures.h"
#include "report/findings.h"
#include "report/loo_findings.h"
#include "report/page.h"
#include "report/report.h"
#include "report/text.h"
#include "report/vector_findings.h"

namespace retrodict::impl {
namespace {

constexpr size_t kPageRows = 60;

void report_answer(Page& page, const Result& result) {
  const Answer answer = answer_of(result);
  page.lead(answer.headline, answer.detail);
  std::vector<std::string> items;
  for (bool flags : {true, false}) {
    for (const Warning& warning : result.warnings) {
      if (warning.flags != flags || items.size() == kPageRows) continue;
      items.push_back((flags ? "Failed: " : "Note: ") + warning.message);
    }
  }
  if (items.size() < result.warnings.size()) items.emplace_back("The rest are in summary.json.");
  using Tone = Page::Tone;
  page.callout(!result.reliable() ? Tone::bad
               : items.empty()    ? Tone::good
                                  : Tone::caution,
               verdict_of(result), items);
}

void report_choice(Page& page, const Result& result) {
  const Figures curves = evidence_figures(result);
  const bool ranked = is_ranking(result);
  if (!ranked && curves.empty()) return;
  page.section("The choice of prior");
  if (ranked) {
    page.figures(belief_figures(result));
    page.table(
        "Each ± is one standard error of the computation. The Bayes factor is against the chosen "
        "candidate; “odds to win” are the prior odds against that one above which this one would "
        "be chosen.",
        belief_table(result, kPageRows));
  }
  page.figures(curves);
}

void report_loo(Page& page, const Result& result) {
  const TextTable table = loo_table(result, kPageRows);
  if (table.rows.empty()) return;
  page.section("Leave-one-out");
  if (const std::string comparison = loo_against_evidence(result); !comparison.empty())
    page.paragraph(comparison);
  page.table(
      fmt::format(
          "The elpd adds up the log density of each {}, given all the others; "
          "higher is better. Each ± here is one standard error over the data, and not of the "
          "computation.",
          loo_fold_text(result)),
      table);
}

/// How far apart the candidates' medians lie, for the quantities on which they differ most.
TextTable sensitivity_table(const Result& result) {
  constexpr double kLeastBelief = 0.01;
  constexpr size_t kMostRows = 12;
  struct Spread {
    Axis all, plausible;
    size_t candidates = 0;
  };
  std::unordered_map<std::string_view, Spread> spreads;
  for (const CandidateResult& candidate : result.candidates) {
    for (const Quantity& quantity : candidate.posterior) {
      using Listed = NamedValues::value_type;
      if (std::ranges::count(candidate.each, quantity.name, &Listed::first) > 0) continue;
      Spread& spread = spreads[quantity.name];
      ++spread.candidates;
      spread.all.cover(quantity.q50);
      if (candidate.posterior_belief.value >= kLeastBelief) spread.plausible.cover(quantity.q50);
    }
  }
  std::vector<std::pair<double, size_t>> shifts;
  for (size_t i = 0; i < result.posterior.size(); ++i) {
    const Quantity& averaged = result.posterior[i];
    const Spread& spread = spreads[averaged.name];
    const double shift = (spread.all.high - spread.all.low) / averaged.sd;
    if (spread.candidates > 1 && shift > 0 && std::isfinite(shift)) shifts.emplace_back(-shift, i);
  }
  std::ranges::sort(shifts);
  shifts.resize(std::min(shifts.size(), kMostRows));

  const size_t believed = std::ranges::count_if(result.candidates, [](const CandidateResult& one) {
    return one.posterior_belief.value >= kLeastBelief;
  });
  const bool divided = believed > 1 && believed < result.candidates.size();
  TextTable table{{"", "lowest median", "highest median", "gap, in sd"}};
  if (divided) table.header.emplace_back("gap among those believed 1% or more");
  for (const auto& [negated, index] : shifts) {
    const Quantity& averaged = result.posterior[index];
    const auto& [all, plausible, candidates] = spreads[averaged.name];
    const double gap =
        plausible.low < plausible.high ? (plausible.high - plausible.low) / averaged.sd : kNaN;
    table.rows.push_back({averaged.name, number_text_at(all.low, averaged.sd),
                          number_text_at(all.high, averaged.sd), number_text_at(-negated, 0.1)});
    if (divided) table.rows.back().push_back(number_text_at(gap, 0.1));
  }
  return table;
}

TextTable candidates_table(const Result& result) {
  TextTable all{.text_columns = {0, 1}};
  if (result.candidates.size() < 2) return all;
  Indices order = by_belief(result);
  order.resize(std::min(order.size(), kMostCandidatesDrawn));
  for (size_t index : order) {
    TextTable own = quantity_table(result.candidates[index].posterior, kPageRows / 3);
    own.header.insert(own.header.begin(), "candidate");
    if (own.header.size() > all.header.size()) all.header = own.header;
    for (size_t row = 0; row < own.rows.size(); ++row) {
      all.rows.push_back({row == 0 ? result.candidates[index].name : ""});
      append(all.rows.back(), own.rows[row]);
    }
  }
  return all;
}

/// Without its folders, which mean nothing to whoever is sent the report.
std::string file_name_of(const Result& result) {
  return std::filesystem::path(result.problem_name).filename();
}

void report_estimates(Page& page, const Result& result, const PlotData& plot_data) {
  if (is_optimisation(result)) {
    page.section("The optimum");
    for (size_t index = 0; index < std::min(result.candidates.size(), kPageRows); ++index) {
      const CandidateResult& candidate = result.candidates[index];
      if (candidate.optima.empty()) continue;
      page.table(fmt::format("The best of {} found{}, with log-likelihood {}.",
                             counted(candidate.optima.size(), "optimum", "optima"),
                             under_candidate(result, index),
                             number_text(candidate.optima.front().log_likelihood, 7)),
                 optimum_table(candidate, kPageRows));
    }
  }
  if (result.posterior.empty() && vector_table(result).rows.empty()) return;
  page.section("The estimates");
  page.table("The posterior" + averaging_of(result) + ".",
             quantity_table(result.posterior, kPageRows));
  page.table(std::string(kVectorCaption) + ".", vector_table(result));
  page.folded_table("The posterior under each candidate", candidates_table(result));
  page.figures(marginal_figures(result, plot_data));
  page.table(
      "How far the choice of prior moves each estimate: the gap between the candidates' medians, "
      "in standard deviations of the averaged posterior.",
      sensitivity_table(result));
  page.figures(vector_figures(result, plot_data));
  page.figures(corner_figures(result));
}

void report_groups(Page& page, const Result& result, const PlotData& plot_data) {
  if (plot_data.effects.empty()) return;
  page.section("The groups");
  page.figures(effect_figures(result, plot_data));
}

void report_fit(Page& page, const Result& result, const PlotData& plot_data) {
  const Figures fits = fit_figures(result, plot_data);
  if (fits.empty() && result.predictions.empty()) return;
  page.section("The fit to the data");
  page.figures(fits);
  page.table("Predictions, noise included" + averaging_of(result) + ".",
             prediction_table(result, kPageRows));
}

void report_diagnostics(Page& page, const Result& result) {
  page.section("How it was computed");
  page.paragraph(cost_of(result) + " " + coverage_of(result));
  if (result.candidates.empty()) return;
  const size_t index = result.selected.value_or(0);
  const CandidateResult& best = result.candidates[index];
  const std::string under = under_candidate(result, index);
  page.table(best.audit ? "The audit weighs the approximation against the true posterior. Its "
                          "distance runs from 0, for an exact fit, to 1."
                        : "",
             route_table(result, kPageRows));
  page.table("The posterior" + under + ", as corrected by the audit.",
             quantity_table(best.audit_posterior, kPageRows));
  TextTable diagnostics{{"", "value"}};
  for (const auto& [name, value] : best.diagnostics) {
    diagnostics.rows.push_back({name, number_text(value, value == std::round(value) ? 9 : 4)});
  }
  page.table("The method's own diagnostics" + under + ".", diagnostics);
  page.figures(trace_figures(result));

  std::vector<std::string> failures;
  for (const Failure& failure : result.failures) failures.push_back(failure_text(failure));
  if (failures.empty()) return;
  page.paragraph("The model failed at some points, which count as having zero likelihood:");
  page.list(failures);
}

void report_source(Page& page, const Result& result) {
  constexpr size_t kLongestListing = 200'000;
  page.section("The problem");
  page.paragraph(fmt::format("{} was run by retrodict {} with seed {}.",
                             result.problem_name.empty() ? "It" : file_name_of(result),
                             RETRODICT_VERSION, result.seed));
  std::string text = result.problem_text.substr(0, kLongestListing);
  if (text.size() < result.problem_text.size()) text = text.substr(0, text.rfind('\n') + 1) + "…";
  std::erase(text, '\r');
  if (!text.empty()) page.listing(text);
}

}  // namespace

std::string report_html(const Result& result, const PlotData& plot_data) {
  const std::string title = result.title.empty() ? file_name_of(result) : result.title;
  Page page(title.empty() ? "retrodict report" : title);
  report_answer(page, result);
  report_choice(page, result);
  report_loo(page, result);
  report_estimates(page, result, plot_data);
  report_groups(page, result, plot_data);
  report_fit(page, result, plot_data);
  report_diagnostics(page, result);
  report_source(page, result);
  return std::move(page).finish();
}

}  // namespace retrodict::impl
