#include "report/plot_data/fits.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "problem/draws.h"
#include "problem/populations.h"
#include "report/axis.h"
#include "report/plot_data/bands.h"
#include "report/plot_data/fit_inputs.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostFits = 8, kMostSeries = 12, kMostPointsDrawn = 2000, kMostSeparateRows = 40;
constexpr size_t kBandDraws = 250, kMedianDraws = 51;

Indices positions_from(size_t first, size_t count) {
  Indices positions(count);
  std::iota(positions.begin(), positions.end(), first);
  return positions;
}

/// What the plots of one candidate share.
struct FitSource {
  const Problem& problem;
  const Candidate& candidate;
  const CandidateResult& found;
  Random random;
  const Budget& limit;
  size_t observations = 0;
  std::vector<Observed> few;    ///< at enough draws for a median
  std::vector<Observed> many;   ///< at enough for a band; made when first needed
  std::vector<Column> columns;  ///< the inputs of every observed name

  std::vector<Observed> observe(size_t most_draws, size_t most_values) {
    const size_t draws = std::clamp<size_t>(most_values / (observations + 1), 1, most_draws);
    const Matrix parameters = some_draws(draws);
    std::vector<Observed> observed = candidate.observe(parameters, random, &limit);
    if (!observed.empty()) require_whole(observed[0].centre.cols(), parameters, limit);
    limit.require(0);
    return observed;
  }

  /// A large ODE is solved at fewer draws, each of which then serves with several noises.
  Matrix some_draws(size_t count) const {
    constexpr double kNanoseconds = 2e8, kFewestSolves = 40;
    const TargetTraits& traits = candidate.target()->traits();
    const double solves = std::max(kFewestSolves, kNanoseconds / (1 + traits.nanoseconds));
    return repeated_draws(found, count, traits.costly ? count : static_cast<size_t>(solves));
  }
};

/// Makes the plot of one observed name.
class FitMaker {
 public:
  /// No axis reaches an infinite input, such as a steady state's time, so those rows are drawn
  /// apart.
  FitMaker(FitSource& source, size_t index, bool at_infinity)
      : source_(source),
        index_(index),
        observed_(source.few[index]),
        inputs_(source.candidate.input_columns(observed_.name)) {
    std::erase_if(inputs_, [&](const Column& column) {
      return std::max(column.numbers.size(), column.texts.size()) != observed_.data.size();
    });
    find_rows(at_infinity);
  }

  /// One plot; or for a hierarchy with too many groups to draw, the whole and a sample of them.
  std::vector<FitPlot> make() {
    choose_rows(present_);
    if (rows_.empty()) return {};
    std::vector<const Column*> shaping;
    for (const Column& column : inputs_) {
      if (inputs_.size() == 1 || shapes_the_model(column)) shaping.push_back(&column);
    }
    const Column* key = grouping_column(*source_.candidate.model(), inputs_);
    const auto groups = key ? group_rows({key}, present_) : std::vector<RowGroup>();
    // Groups of a row or two have no fits of their own to show.
    if (groups.size() <= kMostSeries || 2 * groups.size() > present_.size())
      return {whole(shaping)};
    std::vector<FitPlot> fits{joined("model", fitted_, {{"", rows_}})};
    FitPlot part = sample(*key, shaping, spanning_sample(groups, observed_.data, kMostSeries));
    part.sampled_from = groups.size();
    if (!part.series.empty()) fits.push_back(std::move(part));
    return fits;
  }

 private:
  FitPlot whole(const std::vector<const Column*>& shaping) {
    std::optional<std::pair<const Column*, std::vector<RowGroup>>> coarse;
    for (const Column* axis : axis_candidates(shaping, rows_)) {
      std::vector<const Column*> others = shaping;
      std::erase(others, axis);
      std::vector<RowGroup> groups = group_rows(others, rows_);
      if (groups.size() > 1 &&
          (groups.size() > 4 * kMostSeries || 3 * groups.size() > rows_.size())) {
        continue;
      }
      groups.resize(std::min(groups.size(), kMostSeries));
      FitPlot fit = scatter(axis_label(*axis), axis->numbers, groups);
      add_predictions(fit, *axis, others);
      if (add_smooth_curves(fit, *axis, groups)) return fit;
      if (!coarse) coarse = {axis, std::move(groups)};
    }
    if (!coarse) return without_axis(shaping);
    return joined(axis_label(*coarse->first), coarse->first->numbers, coarse->second);
  }

  FitPlot sample(const Column& key, std::vector<const Column*> shaping,
                 std::vector<RowGroup> groups) {
    Indices rows;
    for (const RowGroup& group : groups) append(rows, group.rows);
    choose_rows(rows);
    if (rows_.empty()) return {};
    groups = group_rows({&key}, rows_);
    // These few rows can have more draws than all the data could.
    near_ = predict(rows_, rows_of(key, rows_), kBandDraws / 2);
    if (near_ && !reproduces(*near_, rows_)) near_.reset();
    const Vector medians = near_ ? band_of(near_->centre, places_of(rows_)).q50 : Vector();
    for (size_t i = 0; i < medians.size(); ++i) fitted_[rows_[i]] = medians[i];

    std::erase_if(shaping, [&](const Column* column) { return !varies_within(*column, groups); });
    if (shaping.empty()) return by_label(key, groups);
    const std::vector<Column> varying{*shaping[0]};
    if (shaping.size() > 1 || axis_candidates(shaping, rows_).empty() ||
        grouping_column(*source_.candidate.model(), varying))
      return joined("model", fitted_, groups);
    const Column& axis = *shaping[0];
    FitPlot fit = scatter(axis_label(axis), axis.numbers, groups);
    add_predictions(fit, axis, {&key});
    return add_smooth_curves(fit, axis, groups) ? fit : joined(fit.input, axis.numbers, groups);
  }

  void find_rows(bool at_infinity) {
    for (size_t row = 0; row < observed_.data.size(); ++row) {
      if (std::isfinite(observed_.data[row])) present_.push_back(row);
    }
    observations_ = present_.size();
    std::erase_if(present_, [&](size_t row) {
      return at_infinity != std::ranges::any_of(inputs_, [&](const Column& column) {
               return !column.numbers.empty() && std::isinf(column.numbers[row]);
             });
    });
  }

  /// Those that have a fit; of very many, one from each run of them.
  void choose_rows(const Indices& present) {
    rows_.clear();
    const size_t run = (present.size() + kMostPointsDrawn - 1) / kMostPointsDrawn;
    Indices chosen;
    for (size_t i = 0; i < present.size(); i += run) {
      chosen.push_back(present[i + source_.random.below(std::min(run, present.size() - i))]);
    }
    const Vector medians = band_of(observed_.centre, chosen).q50;
    fitted_.assign(observed_.data.size(), kNaN);
    for (size_t i = 0; i < chosen.size(); ++i) {
      fitted_[chosen[i]] = medians[i];
      if (std::isfinite(medians[i])) rows_.push_back(chosen[i]);
    }
  }

  /// The model at those rows of the data, with one column replaced. None if it cannot be run so.
  std::optional<Observed> predict(const Indices& rows, const Column& replaced, size_t draws) {
    NewInputs inputs{replaced};
    for (const Column& column : source_.columns) {
      if (column.name != replaced.name) inputs.push_back(rows_of(column, rows));
    }
    try {
      const Matrix parameters = source_.some_draws(draws);
      Prediction prediction =
          source_.candidate.predict(parameters, inputs, source_.random, &source_.limit);
      source_.limit.require(0);
      const auto found = std::ranges::find(prediction.observed, observed_.name, &Observed::name);
      if (found == prediction.observed.end() || found->centre.rows() != rows.size()) return {};
      require_whole(found->centre.cols(), parameters, source_.limit);
      return std::move(*found);
    } catch (const InputError&) {
      return {};
    }
  }

  /// Whether the last rows of a prediction give the model's own values at `rows` of the data.
  bool reproduces(const Observed& predicted, const Indices& rows) const {
    const Axis range = Axis().cover(pick(fitted_, rows_));
    const size_t first = predicted.centre.rows() - rows.size();
    for (size_t i = 0; i < rows.size(); ++i) {
      const double own = observed_.centre(rows[i], 0);
      const double allowed = 1e-3 * (range.high - range.low) + 1e-12 * std::abs(own);
      if (!(std::abs(predicted.centre(first + i, 0) - own) <= allowed)) return false;
    }
    return true;
  }

  /// False for a column that only the noise depends on, such as each datum's own error.
  bool shapes_the_model(const Column& column) {
    Indices tried;
    for (size_t i = 0; i < rows_.size(); i += 1 + rows_.size() / 200) tried.push_back(rows_[i]);
    const auto level = predict(tried, rows_of(column, Indices(tried.size(), tried.front())), 1);
    return !level || !reproduces(*level, tried);
  }

  FitPlot scatter(std::string label, const Vector& x, const std::vector<RowGroup>& groups) const {
    const Column* own = find_home(source_.problem, observed_.name).second;
    FitPlot fit{own ? axis_label(*own) : observed_.name, std::move(label)};
    Vector distinct = pick(x, rows_);
    std::ranges::sort(distinct);
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    fit.logarithmic = distinct.back() > 300 * distinct.front() && suits_logarithm(distinct);
    fit.observations = observations_;
    for (const RowGroup& group : groups) {
      fit.series.push_back({group.label, pick(x, group.rows), pick(observed_.data, group.rows),
                            pick(fitted_, group.rows)});
    }
    return fit;
  }

  /// Gives each series the rows of [predict] that belong to it.
  void add_predictions(FitPlot& fit, const Column& axis,
                       const std::vector<const Column*>& grouping) const {
    const NewInputs& given = source_.problem.prediction_inputs;
    const auto at = std::ranges::find(given, axis.name, &Column::name);
    std::vector<const Column*> columns;
    for (const Column* column : grouping) {
      const auto found = std::ranges::find(given, column->name, &Column::name);
      if (found == given.end()) return;
      columns.push_back(&*found);
    }
    std::vector<const Quantity*> predictions;
    for (const Quantity& quantity : source_.found.predictions) {
      if (stem_of(quantity.name) == observed_.name) predictions.push_back(&quantity);
    }
    if (at == given.end() || at->numbers.size() != predictions.size()) return;
    // More than a few would hide the band, which says the same.
    if (predictions.size() > kMostSeparateRows * fit.series.size()) return;
    for (const RowGroup& group : group_rows(columns, positions_from(0, predictions.size()))) {
      const auto series = std::ranges::find(fit.series, group.label, &Series::label);
      if (series == fit.series.end()) continue;
      for (size_t row : group.rows) {
        if (std::isinf(at->numbers[row])) continue;
        fit.logarithmic = fit.logarithmic && at->numbers[row] > 0;
        series->prediction_x.push_back(at->numbers[row]);
        series->predictions.add(predictions[row]->q05, predictions[row]->q50,
                                predictions[row]->q95);
      }
    }
  }

  /// Runs the model on a fine grid. A few of the data's own rows go along: a model such as a
  /// running sum means something else at other inputs, and is found out by them.
  bool add_smooth_curves(FitPlot& fit, const Column& axis, const std::vector<RowGroup>& groups) {
    const size_t points =
        std::clamp<size_t>(rows_.size() / groups.size(), groups.size() > 2 ? 60 : 100, 240);
    Column grid{.name = axis.name, .header = axis.header, .date_origin = axis.date_origin};
    Indices rows, probes;
    for (size_t g = 0; g < groups.size(); ++g) {
      Series& series = fit.series[g];
      const Indices& own = groups[g].rows;
      const Axis range = Axis{"", fit.logarithmic}.cover(series.x).cover(series.prediction_x);
      for (size_t i = 0; i < points; ++i) {
        const double even = std::lerp(range.straighten(range.low), range.straighten(range.high),
                                      i / (points - 1.0));
        const double x = std::clamp(range.restore(even), range.low, range.high);
        series.curve_x.push_back(x);
        rows.push_back(*std::ranges::min_element(
            own, {}, [&](size_t row) { return std::abs(axis.numbers[row] - x); }));
      }
      append(grid.numbers, series.curve_x);
      // Rows of one time may lie on both sides of an event, which a new row cannot.
      Indices sure = own;
      std::erase_if(
          sure, [&](size_t row) { return std::ranges::count(series.x, axis.numbers[row]) > 1; });
      if (sure.size() < 3) sure = own;
      append(probes, {sure.front(), sure[sure.size() / 2], sure.back()});
    }
    append(rows, probes);
    append(grid.numbers, pick(axis.numbers, probes));

    const auto predicted = predict(rows, grid, rows.size() > 300 ? kBandDraws / 2 : kBandDraws);
    if (!predicted || !reproduces(*predicted, probes)) return false;
    for (size_t g = 0; g < groups.size(); ++g) {
      set_bands(fit.series[g], *predicted, positions_from(g * points, points));
    }
    return true;
  }

  static void set_bands(Series& series, const Observed& draws, const Indices& rows) {
    series.curve = band_of(draws.centre, rows);
    series.predictive = band_of(draws.replicate, rows);
  }

  /// The model at the observations alone.
  FitPlot joined(std::string label, const Vector& x, const std::vector<RowGroup>& groups) {
    FitPlot fit = scatter(std::move(label), x, groups);
    for (size_t g = 0; g < groups.size(); ++g) {
      Series& series = fit.series[g];
      Indices rows = groups[g].rows;
      std::ranges::sort(rows, {}, [&](size_t row) { return x[row]; });
      series.curve_x = pick(x, rows);
      const Observed& draws = near_ ? *near_ : many_draws();
      set_bands(series, draws, places_of(rows));
      if (rows.size() > kMostSeparateRows) {
        even_out(series.predictive, series.curve.q50, draws.replicate.cols());
      }
    }
    return fit;
  }

  /// Where no one input makes a curve: by label, by row, or else against the model's own value.
  FitPlot without_axis(const std::vector<const Column*>& shaping) {
    if (shaping.size() == 1 && !shaping[0]->texts.empty()) {
      const std::vector<RowGroup> groups = group_rows(shaping, rows_);
      if (groups.size() <= kMostSeries) return by_label(*shaping[0], groups);
    }
    if (const Column* position = position_column(source_.problem, observed_.name);
        position && inputs_.empty()) {
      return joined(axis_label(*position), position->numbers, {{"", rows_}});
    }
    const bool separate = observed_.data.size() <= kMostSeparateRows;
    if (!separate && !shaping.empty()) return joined("model", fitted_, {{"", rows_}});
    Vector numbers(observed_.data.size());
    std::iota(numbers.begin(), numbers.end(), 1.0);
    FitPlot fit = joined("observation", numbers, {{"", rows_}});
    if (separate) fit.kind = FitPlot::Kind::rows;
    return fit;
  }

  FitPlot by_label(const Column& column, const std::vector<RowGroup>& groups) {
    Vector x(observed_.data.size());
    Indices firsts;
    for (const RowGroup& group : groups) {
      firsts.push_back(group.rows.front());
      for (size_t row : group.rows) x[row] = firsts.size();
    }
    FitPlot fit = scatter(axis_label(column), x, {{"", rows_}});
    fit.kind = FitPlot::Kind::rows;
    for (const size_t row : firsts) {
      fit.row_labels.push_back(column.texts.empty() ? number_text(column.numbers[row], 15)
                                                    : column.texts[row]);
    }
    fit.series[0].curve_x = pick(x, firsts);
    set_bands(fit.series[0], near_ ? *near_ : many_draws(), places_of(firsts));
    return fit;
  }

  /// Of rows of the data, in `near_` if there is one.
  Indices places_of(Indices rows) const {
    if (!near_) return rows;
    for (size_t& row : rows) row = std::ranges::find(rows_, row) - rows_.begin();
    return rows;
  }

  const Observed& many_draws() {
    if (source_.many.empty()) source_.many = source_.observe(kBandDraws, 150'000);
    return source_.many[index_];
  }

  FitSource& source_;
  size_t index_;
  const Observed& observed_;
  std::vector<Column> inputs_;
  size_t observations_ = 0;
  Indices present_, rows_;        ///< those that have a value, and those that are drawn
  std::optional<Observed> near_;  ///< at `rows_` alone, for a sample of groups
  Vector fitted_;                 ///< by row of the data; NaN but at `rows_`
};

}  // namespace

std::vector<FitPlot> fit_plots(const Problem& problem, const Result& result, size_t candidate,
                               const Random& random, const Budget& limit) {
  FitSource source{problem, *problem.candidates[candidate], result.candidates[candidate], random,
                   limit};
  if (posterior_draws(source.found, 1).cols() == 0) return {};
  source.few = source.observe(1, 1);
  for (const Observed& observed : source.few) {
    source.observations += observed.data.size();
    for (Column& column : source.candidate.input_columns(observed.name)) {
      if (std::ranges::count(source.columns, column.name, &Column::name) > 0) continue;
      source.columns.push_back(std::move(column));
    }
  }
  if (constexpr size_t kMostValues = 50'000; 2 * source.observations < kMostValues) {
    source.few = source.observe(kMedianDraws, kMostValues);
  }
  std::vector<FitPlot> fits;
  for (size_t index = 0; index < std::min(source.few.size(), kMostFits); ++index) {
    for (const bool at_infinity : {false, true}) {
      append(fits, FitMaker(source, index, at_infinity).make());
    }
  }
  return fits;
}

}  // namespace retrodict::impl
