#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/figures.h"
#include "report/findings.h"
#include "report/panel.h"
#include "report/smoothing.h"

namespace retrodict::impl {
namespace {

/// One quantity under one candidate.
struct Marginal {
  size_t row = 0;
  std::string_view colour;
  const Quantity* summary = nullptr;
  const Quantity* audited = nullptr;
  std::span<const double> posterior, prior;
  Sketch posterior_sketch, prior_sketch;
};

struct MarginalSet {
  const Quantity* averaged = nullptr;
  std::vector<Marginal> marginals;
};

MarginalSet marginals_of(const Quantity& averaged, const Result& result, const PlotData& plot_data,
                         const Indices& order) {
  MarginalSet set{&averaged};
  for (size_t row = 0; row < order.size(); ++row) {
    const CandidateResult& candidate = result.candidates[order[row]];
    const auto found = std::ranges::find(candidate.posterior, averaged.name, &Quantity::name);
    const size_t place = found - candidate.posterior.begin();
    if (found == candidate.posterior.end()) continue;
    std::span<const double> posterior, prior;
    if (place < candidate.draws.values.rows()) posterior = candidate.draws.values.row(place);
    if (order[row] < plot_data.priors.size() && place < plot_data.priors[order[row]].rows()) {
      prior = plot_data.priors[order[row]].row(place);
    }
    const auto& audited = candidate.audit_posterior;
    set.marginals.push_back({row, candidate_colour(row, order.size()), &*found,
                             place < audited.size() ? &audited[place] : nullptr, posterior, prior,
                             Sketch(posterior), Sketch(prior)});
  }
  return set;
}

/// The posteriors' range, widened somewhat towards the priors.
Axis marginal_axis(const MarginalSet& set) {
  Axis axis{set.averaged->name};
  Vector pooled;
  for (const Marginal& marginal : set.marginals) {
    for (int i = 0; i <= 50; ++i) pooled.push_back(marginal.posterior_sketch.quantile(i / 50.0));
  }
  axis.logarithmic = suits_logarithm(std::move(pooled));
  Axis priors = axis;
  for (const Marginal& marginal : set.marginals) {
    const auto [low, high] = marginal.posterior_sketch.bulk(axis);
    axis.cover(axis.restore(low)).cover(axis.restore(high)).cover(marginal.summary->q50);
    if (marginal.audited) axis.cover(marginal.audited->q05).cover(marginal.audited->q95);
    priors.cover(marginal.prior_sketch.quantile(0.03)).cover(marginal.prior_sketch.quantile(0.97));
  }
  if (priors.low < priors.high && axis.low < axis.high) {
    Axis widest = axis;
    widest.pad(0.3);
    axis.cover(std::max(priors.low, widest.low)).cover(std::min(priors.high, widest.high));
    axis.low = std::max(axis.low, widest.low);
    axis.high = std::min(axis.high, widest.high);
  }
  return axis.pad(0.04);
}

void draw_interval(Panel& panel, const Quantity& quantity, double y, std::string_view colour) {
  panel.segment(quantity.q05, y, quantity.q95, y, {colour, 2.4});
  panel.dot(quantity.q50, y, {kPaper, 9});
  panel.dot(quantity.q50, y, {colour, 6.5});
}

void draw_marginal(Panel& panel, const Marginal& marginal, const Axis& axis, double base,
                   double height) {
  Polyline posterior = density_of(marginal.posterior, marginal.posterior_sketch, axis);
  Polyline prior;
  if (!axis.logarithmic || marginal.prior_sketch.quantile(0) > 0) {
    prior = density_of(marginal.prior, marginal.prior_sketch, axis, 0.7);
  }
  double peak = 0;
  for (const Polyline* density : {&posterior, &prior}) {
    for (double value : density->y) peak = std::max(peak, value);
  }
  for (Polyline* density : {&posterior, &prior}) {
    for (double& value : density->y) value = base + height * value / peak;
  }
  const std::string_view colour = marginal.colour;
  panel.band(posterior.x, Vector(posterior.x.size(), base), posterior.y, wash(colour, 0.25));
  panel.line(posterior.x, posterior.y, {colour, 1.4});
  panel.line(prior.x, prior.y, dashes(kInk, 1));
  draw_interval(panel, *marginal.summary, base, colour);
  if (marginal.audited) draw_interval(panel, *marginal.audited, base + 0.25 * height, kMuted);
}

void draw_marginal_set(Canvas& canvas, const Box& box, const MarginalSet& set, size_t candidates) {
  const bool several = candidates > 1;
  const size_t rows = candidates + several;
  const double foot = 9 * rows / box.height;  // of a row, below its baseline
  const Axis axis = marginal_axis(set);
  Panel panel(canvas, box, axis, row_axis(rows));
  if (several) {
    const double median = set.averaged->q50;
    panel.segment(median, 0.5, median, 0.5 - rows, {.stroke = kMuted, .width = 0.7});
    draw_interval(panel, *set.averaged, -1.0 * candidates, kInk);
  }
  for (const Marginal& marginal : set.marginals) {
    const double base = foot - 0.5 - marginal.row;
    panel.level(base, {kRule, 0.8});
    draw_marginal(panel, marginal, axis, base, 0.98 - foot);
  }
  panel.x_axis();
}

}  // namespace

Figures marginal_figures(const Result& result, const PlotData& plot_data) {
  Indices order = by_belief(result);
  order.resize(std::min(order.size(), kMostCandidatesDrawn));
  const bool several = order.size() > 1;
  const size_t most_panels = order.size() > 8 ? 6 : 12;
  std::vector<MarginalSet> sets;
  size_t left_out = 0;
  for (const QuantityGroup& group : groups_of(result.posterior)) {
    for (size_t i = 0; i < group.count && group.count <= kShortVector; ++i) {
      if (sets.size() == most_panels) {
        ++left_out;
        continue;
      }
      MarginalSet set = marginals_of(result.posterior[group.first + i], result, plot_data, order);
      const auto varies = [](const Marginal& one) {
        return one.posterior_sketch.continuous() && !std::isnan(one.summary->q50);
      };
      if (std::ranges::any_of(set.marginals, varies)) sets.push_back(std::move(set));
    }
  }
  if (sets.empty()) return {};

  std::vector<std::string> names;
  if (several) {
    for (size_t index : order) names.push_back(result.candidates[index].name);
    names.emplace_back("averaged");
  }
  constexpr double kBetween = 30;
  const double left = several ? label_margin(names) : 22;
  const size_t columns = sets.size() == 4 ? 2 : std::min<size_t>(sets.size(), 3);
  const double figure_width = columns == 1 ? left + 480 : kFigureWidth;
  const double width = (figure_width - left + 8) / columns - kBetween;
  const double height = several ? names.size() * std::clamp(260.0 / names.size(), 30.0, 60.0)
                                : std::min(0.55 * width, 200.0);
  Canvas canvas("prior-and-posterior", figure_width);
  const bool priors = std::ranges::any_of(sets, [](const MarginalSet& set) {
    return std::ranges::any_of(set.marginals,
                               [](const Marginal& one) { return one.prior_sketch.continuous(); });
  });
  std::vector<LegendKey> keys{{"posterior", wash(kPalette[0], 0.3), LegendKey::Mark::patch},
                              {"90% interval and median", {kPalette[0], 2.4}}};
  if (priors) keys.insert(keys.begin(), {"prior", dashes(kInk, 1)});
  if (!result.candidates[order.front()].audit_posterior.empty()) {
    keys.push_back({"as corrected by the audit", {kMuted, 2.4}});
  }
  const double top = canvas.legend(keys, left);
  Box box;
  for (size_t i = 0; i < sets.size(); ++i) {
    const size_t row = i / columns;
    box = {left + i % columns * (width + kBetween), top + 4 + row * (height + kAxisHeight + 12),
           width, height};
    if (i % columns == 0) label_rows(canvas, box, names);
    draw_marginal_set(canvas, box, sets[i], order.size());
  }

  std::string caption = !priors ? "Posterior densities."
                                : "Prior and posterior densities on one vertical scale, so that a "
                                  "prior far wider than its "
                                  "posterior lies almost flat.";
  if (several) caption += " The vertical line is the median of the averaged posterior.";
  if (order.size() < result.candidates.size()) {
    caption += fmt::format(" The leading {} candidates are drawn.", order.size());
  }
  if (left_out > 0) caption += fmt::format(" The table has {} more quantities.", left_out);
  return {canvas.finish(box.bottom() + kAxisHeight, caption)};
}

}  // namespace retrodict::impl
