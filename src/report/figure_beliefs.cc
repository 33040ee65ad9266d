#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/chart.h"
#include "report/figures.h"
#include "report/findings.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostEvidenceCharts = 6;
constexpr double kLeastLogFactor = -27.6;  // 10⁻¹²

void draw_beliefs(Canvas& canvas, const Box& box, const Result& result, const Indices& order) {
  Axis axis{.label = "belief", .low = 0, .high = 0};
  for (size_t index : order) {
    const CandidateResult& candidate = result.candidates[index];
    axis.cover(std::min(1.0, 1.15 * candidate.prior_belief));
    axis.cover(std::min(1.0, 1.15 * candidate.posterior_belief.value));
  }
  Panel panel(canvas, box, axis, row_axis(order.size()));
  panel.x_grid();
  for (size_t row = 0; row < order.size(); ++row) {
    const CandidateResult& candidate = result.candidates[order[row]];
    const auto [belief, error] = candidate.posterior_belief;
    const double y = -1.0 * row;
    const auto bar = [&](double length, double low, double high, const Pen& pen) {
      panel.band(std::array{0.0, length}, std::array{low, low}, std::array{high, high}, pen);
    };
    bar(candidate.prior_belief, y + 0.14, y + 0.36, wash(kMuted, 0.45));
    bar(belief, y - 0.34, y + 0.1, wash(candidate_colour(row, order.size())));
    if (panel.x(2 * error) - box.left > 0.7) {
      panel.segment(belief - 2 * error, y - 0.12, belief + 2 * error, y - 0.12, {kInk, 1.4});
    }
    canvas.write(box.right() + 8, panel.y(y), percent_text(belief),
                 {.anchor = Lettering::Anchor::start, .size = 12});
  }
  panel.x_axis();
}

void draw_factors(Canvas& canvas, const Box& box, const Result& result, const Indices& order) {
  const auto factor = [](double log) { return std::exp(std::clamp(log, kLeastLogFactor, 600.0)); };
  Axis axis{"Bayes factor against the chosen prior", true};
  axis.cover(0.1).cover(1);
  for (size_t index : order) axis.cover(factor(result.candidates[index].log_bayes_factor.value));
  Panel panel(canvas, box, axis.pad(0.06), row_axis(order.size()));
  panel.x_grid();
  panel.segment(1, 0.5, 1, 0.5 - order.size(), {kMuted});
  for (size_t row = 0; row < order.size(); ++row) {
    const auto [value, error] = result.candidates[order[row]].log_bayes_factor;
    const double y = -1.0 * row;
    const std::string_view colour = candidate_colour(row, order.size());
    panel.segment(1, y, factor(value), y, {.stroke = colour, .width = 1.2, .opacity = 0.5});
    if (value < kLeastLogFactor) {
      const double px = panel.x(factor(value)), py = panel.y(y);
      panel.draw(Path().move(px - 8, py).line(px + 2, py - 5).line(px + 2, py + 5), wash(colour));
    } else {
      panel.segment(factor(value - 2 * error), y, factor(value + 2 * error), y, {colour, 3});
      panel.dot(factor(value), y, {colour, 9});
    }
  }
  panel.x_axis();
}

/// One family's evidence along the `key`-th of its `each` values: a line for each setting of the
/// others.
Chart each_chart(const std::vector<const CandidateResult*>& family, size_t key) {
  constexpr size_t kMostLines = 12;
  Chart chart{family.front()->family, {family.front()->each[key].first}, {"log evidence"}};
  std::map<Vector, std::map<double, const CandidateResult*>> settings;
  Vector values;
  for (const CandidateResult* member : family) {
    Vector others;
    for (const auto& [name, value] : member->each) others.push_back(value);
    others.erase(others.begin() + key);
    values.push_back(member->each[key].second);
    settings[others][values.back()] = member;
    if (member->log_evidence.value > (chart.ring ? chart.ring->second : -kInfinity)) {
      chart.ring = {values.back(), member->log_evidence.value};
    }
  }
  chart.x.logarithmic = suits_logarithm(values);
  for (const auto& [others, members] : settings) {
    if (members.size() < 2 || chart.lines.size() == kMostLines) break;
    Chart::Line& line = chart.lines.emplace_back(Chart::Line{.dots = true});
    for (const auto& [value, member] : members) {
      line.x.push_back(value);
      line.y.push_back(member->log_evidence.value);
      line.errors.push_back(2 * member->log_evidence.error);
    }
    for (const auto& [name, value] : members.begin()->second->each) {
      if (name == chart.x.label) continue;
      line.label += fmt::format("{}{} = {}", line.label.empty() ? "" : ", ", name, value);
    }
  }
  return chart;
}

Chart tune_chart(const CandidateResult& candidate, const CandidateResult::Profile& profile) {
  constexpr double kDepthShown = 12;
  Chart chart{candidate.name, {profile.name, suits_logarithm(profile.values)}, {"log evidence"}};
  chart.lines.push_back({.x = profile.values, .y = profile.log_evidence});
  chart.y.cover(profile.log_evidence).cover(candidate.log_evidence.value);
  chart.y.low = std::max(chart.y.low, chart.y.high - kDepthShown);
  for (const auto& [name, value] : candidate.tuned) {
    if (name != profile.name) continue;
    chart.ring = {value, candidate.log_evidence.value};
    Chart::Line& line = chart.lines.back();  // its coarse steps would pass under a sharp peak
    const auto place = std::ranges::lower_bound(line.x, value) - line.x.begin();
    line.x.insert(line.x.begin() + place, value);
    line.y.insert(line.y.begin() + place, candidate.log_evidence.value);
  }
  return chart;
}

Figures evidence_figure(const char* name, const char* caption, std::vector<Chart> charts) {
  std::erase_if(charts, [](const Chart& chart) { return chart.lines.empty() || !chart.ring; });
  if (charts.empty()) return {};
  charts.resize(std::min(charts.size(), kMostEvidenceCharts));
  return {chart_figure(name, caption, charts)};
}

}  // namespace

Figures belief_figures(const Result& result) {
  constexpr size_t kMostRows = 24;
  if (result.candidates.size() < 2 || !result.selected) return {};
  Indices order = by_belief(result);
  order.resize(std::min(order.size(), kMostRows));
  std::vector<std::string> names;
  for (size_t index : order) names.push_back(result.candidates[index].name);

  Canvas canvas("beliefs");
  const double left = label_margin(names), between = 104;
  const double top = canvas.legend({{"before the data", wash(kMuted, 0.45), LegendKey::Mark::patch},
                                    {"after", wash(kPalette[0]), LegendKey::Mark::patch}},
                                   left);
  const double width = (kFigureWidth - left - between - 20) / 2;
  const Box box{left, top, width, order.size() * (order.size() > 8 ? 25.0 : 36.0)};
  label_rows(canvas, box, names);
  draw_beliefs(canvas, box, result, order);
  draw_factors(canvas, {box.right() + between, top, width, box.height}, result, order);
  return {canvas.finish(
      box.bottom() + kAxisHeight,
      fmt::format("Belief in {} before and after the data, and how probable the data are under "
                  "each, relative to the chosen one. Error bars, where they are large enough to "
                  "see, span two standard errors each way; an arrowhead is off the scale.",
                  order.size() < result.candidates.size()
                      ? fmt::format("the leading {} candidates", order.size())
                      : "each candidate"))};
}

Figures evidence_figures(const Result& result) {
  std::vector<Chart> listed_values, tuned_values;
  std::map<std::string, std::vector<const CandidateResult*>> families;
  for (size_t index : by_belief(result)) {
    const CandidateResult& candidate = result.candidates[index];
    if (!candidate.each.empty()) families[candidate.family].push_back(&candidate);
    for (const auto& profile : candidate.profiles) {
      tuned_values.push_back(tune_chart(candidate, profile));
    }
  }
  for (const auto& [name, family] : families) {
    for (size_t key = 0; key < family.front()->each.size(); ++key) {
      listed_values.push_back(each_chart(family, key));
    }
  }
  Figures figures = evidence_figure(
      "evidence-each",
      "The evidence at each listed value, with bars of two standard errors. The ring marks the "
      "greatest.",
      std::move(listed_values));
  append(figures, evidence_figure("evidence-tuned",
                                  "The evidence along each tuned value, any others staying at "
                                  "their best. The ring marks the value chosen.",
                                  std::move(tuned_values)));
  return figures;
}

}  // namespace retrodict::impl
