#include "report/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/json.h"
#include "report/page.h"
#include "report/panel.h"
#include "report/report.h"
#include "report/screen.h"
#include "report/staged_file.h"

namespace retrodict::impl {
namespace {

constexpr int kComparisonFormat = 1;
constexpr std::string_view kDistanceMeaning =
    "The distance is the greatest gap between the method's and the reference's distribution "
    "functions, over all the parameters. Sampling alone gives about 0.03.";

std::string verdict_word(MethodTrial::Verdict verdict) {
  constexpr std::array kWords{"agrees", "differs", "flagged", "optimum", "refused"};
  return kWords.at(static_cast<size_t>(verdict));
}

std::string comparison_headline(const Comparison& comparison) {
  if (comparison.interrupted) return "The comparison was interrupted.";
  if (!comparison.reliable()) return "The reference run is flagged, so no verdict here is firm.";
  const MethodTrial* cheapest = nullptr;
  size_t agreeing = 0;
  for (const MethodTrial& trial : comparison.trials) {
    if (trial.verdict != MethodTrial::Verdict::agrees) continue;
    ++agreeing;
    if (cheapest == nullptr || trial.evaluations < cheapest->evaluations) cheapest = &trial;
  }
  if (cheapest == nullptr) return "No method agrees with the reference.";
  return fmt::format("{} with the reference; {} needs the fewest model runs.",
                     counted(agreeing, "method agrees", "methods agree"), cheapest->method);
}

std::string reference_sentence(const Comparison& comparison) {
  std::string text = "The reference is a longer run of auto.";
  if (comparison.candidates > 1) {
    text += fmt::format(" Evidences and distances are for “{}”, which it chose.",
                        comparison.reference.selected);
  }
  return text;
}

TextTable trial_table(const Comparison& comparison) {
  TextTable table{
      {"method", "model runs", "seconds", "log evidence", "distance", "verdict"}, {}, {0, 5, 6}};
  if (comparison.candidates > 1) table.header.emplace_back("chose");
  const auto add_row = [&](const std::string& name, const MethodTrial& trial,
                           const std::string& verdict) {
    const bool ran = trial.verdict != MethodTrial::Verdict::refused;
    const std::string unknown(kUnknownText);
    table.rows.push_back(
        {name, ran ? count_text(trial.evaluations) : unknown,
         ran ? fmt::format("{:.3f}", trial.seconds) : unknown, estimate_text(trial.log_evidence),
         std::isnan(trial.distance) ? unknown : fmt::format("{:.3f}", trial.distance), verdict});
    if (comparison.candidates > 1) table.rows.back().push_back(trial.selected);
  };
  add_row("reference", comparison.reference, comparison.reference.reason.empty() ? "" : "flagged");
  for (const MethodTrial& trial : comparison.trials)
    add_row(trial.method, trial, verdict_word(trial.verdict));
  return table;
}

std::vector<std::string> trial_reasons(const Comparison& comparison) {
  std::vector<std::string> reasons;
  if (!comparison.reference.reason.empty())
    reasons.push_back("reference: " + comparison.reference.reason);
  for (const MethodTrial& trial : comparison.trials) {
    if (!trial.reason.empty()) reasons.push_back(trial.method + ": " + trial.reason);
  }
  return reasons;
}

Json trial_json(const MethodTrial& trial) {
  const auto text_or_null = [](const std::string& text) {
    return text.empty() ? Json() : Json(text);
  };
  return {{"verdict", verdict_word(trial.verdict)},
          {"reason", text_or_null(trial.reason)},
          {"evaluations", trial.evaluations},
          {"seconds", trial.seconds},
          {"selected", text_or_null(trial.selected)},
          {"log_evidence", trial.log_evidence.value},
          {"log_evidence_se", trial.log_evidence.error},
          {"ess", trial.ess},
          {"distance", trial.distance}};
}

/// A row for each method that gave a posterior: its cost, its distance and its evidence.
std::vector<Figure> trial_figures(const Comparison& comparison) {
  std::vector<const MethodTrial*> shown;
  for (const MethodTrial& trial : comparison.trials) {
    if (!std::isnan(trial.distance)) shown.push_back(&trial);
  }
  if (shown.empty()) return {};
  std::ranges::stable_sort(shown, {}, &MethodTrial::evaluations);
  const auto gap_of = [&](const MethodTrial& trial) {
    return trial.log_evidence.value - comparison.reference.log_evidence.value;
  };
  std::vector<std::string> labels;
  std::array<Axis, 3> axes{Axis{"model runs", true}, Axis{"distance"},
                           Axis{"log evidence − reference"}};
  axes[1].cover(0.0).cover(0.1);
  axes[2].cover(-0.05).cover(0.05);
  for (const MethodTrial* trial : shown) {
    labels.push_back(trial->method);
    axes[0].cover(trial->evaluations);
    axes[1].cover(trial->distance);
    // One wild estimate must not flatten the rest: it falls outside the panel.
    for (const double side : {-2, 2}) {
      axes[2].cover(std::clamp(gap_of(*trial) + side * trial->log_evidence.error, -1.0, 1.0));
    }
  }

  Canvas canvas("methods");
  const auto pen_for = [](MethodTrial::Verdict verdict) {
    return Pen{.stroke = verdict == MethodTrial::Verdict::flagged
                             ? kMuted
                             : colour_of(static_cast<size_t>(verdict)),
               .width = 8};
  };
  std::vector<LegendKey> keys;
  for (const auto verdict : {MethodTrial::Verdict::agrees, MethodTrial::Verdict::differs,
                             MethodTrial::Verdict::flagged}) {
    keys.push_back({verdict_word(verdict), pen_for(verdict), LegendKey::Mark::dot});
  }
  const double left = label_margin(labels);
  const double pitch = (kFigureWidth - left) / axes.size();
  Box box{left, canvas.legend(keys, left), pitch - 28, 22.0 * shown.size()};
  label_rows(canvas, box, labels);
  for (size_t column = 0; column < axes.size(); ++column, box.left += pitch) {
    Panel panel(canvas, box, axes[column].pad(0.08), row_axis(shown.size()));
    panel.x_grid();
    for (size_t r = 0; r < shown.size(); ++r) {
      const MethodTrial& trial = *shown[r];
      const double x =
          std::array<double, 3>{1.0 * trial.evaluations, trial.distance, gap_of(trial)}[column];
      const Pen pen = pen_for(trial.verdict);
      const double reach = 2 * trial.log_evidence.error;
      if (column == 2)
        panel.segment(x - reach, -1.0 * r, x + reach, -1.0 * r,
                      {.stroke = pen.stroke, .width = 1.5});
      panel.dot(x, -1.0 * r, pen);
    }
    panel.x_axis();
  }
  return {canvas.finish(box.bottom() + kAxisHeight,
                        "What each method cost and how near it came, the cheapest first. Bars "
                        "reach two standard errors.")};
}

}  // namespace

std::string comparison_text(const Comparison& comparison, bool colour) {
  Screen screen(colour);
  screen.line(comparison.title, Ink::faint);
  screen.line(comparison_headline(comparison), Ink::bold);
  screen.line(reference_sentence(comparison));
  screen.table("Methods", trial_table(comparison));
  screen.gap();
  for (const std::string& reason : trial_reasons(comparison)) screen.line(reason);
  screen.gap();
  screen.line(kDistanceMeaning, Ink::faint);
  return screen.text();
}

std::string comparison_json(const Comparison& comparison) {
  Json reference = trial_json(comparison.reference);
  for (const char* key : {"verdict", "distance"}) reference.erase(key);
  Json trials = Json::object();
  for (const MethodTrial& trial : comparison.trials) trials[trial.method] = trial_json(trial);
  return json_text({{"format", kComparisonFormat},
                    {"seed", comparison.seed},
                    {"reliable", comparison.reliable()},
                    {"reference", reference},
                    {"methods", trials}});
}

std::string comparison_html(const Comparison& comparison) {
  Page page(comparison.title.empty() ? "Methods compared" : comparison.title);
  page.lead(comparison_headline(comparison), reference_sentence(comparison));
  page.figures(trial_figures(comparison));
  page.table(kDistanceMeaning, trial_table(comparison));
  page.list(trial_reasons(comparison));
  return std::move(page).finish();
}

void write_comparison(const std::filesystem::path& folder, const Comparison& comparison) {
  check_results_folder(folder);
  std::filesystem::create_directories(folder);
  StagedFile page(folder / "compare.html");
  page.write(comparison_html(comparison));
  page.commit();
}

}  // namespace retrodict::impl
