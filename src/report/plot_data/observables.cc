#include "report/plot_data/observables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "problem/draws.h"
#include "problem/model.h"
#include "problem/petab/definition.h"
#include "report/plot_data/bands.h"
#include "report/plot_data/fit_inputs.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostObservablePlots = 40, kCoursesInPlot = 12, kReadingsInPlot = 24;
constexpr size_t kCoursePoints = 48, kFewestCourseTimes = 3;

/// Its name, if no other condition has the same.
std::string condition_label(const petab::Definition& definition,
                            const petab::Experiment& experiment) {
  if (definition.files.version != 1) return experiment.id;
  const petab::Condition& own = definition.conditions[experiment.periods[0].conditions[0]];
  const bool is_unique =
      std::ranges::count(definition.conditions, own.name, &petab::Condition::name) == 1;
  std::string label = is_unique && !own.name.empty() ? own.name : own.id;
  const auto shares_it = [&](const petab::Experiment& other) {
    return other.periods[0].conditions == experiment.periods[0].conditions;
  };
  if (!experiment.preequilibration || std::ranges::count_if(definition.experiments, shares_it) == 1)
    return label;
  return label + " after " + definition.conditions[experiment.preequilibration->conditions[0]].id;
}

/// The plots of one observable. A condition that is seen at several times is a time course, with a
/// panel of its own; the rest, such as doses and steady states, stand side by side.
class ObservablePlots {
 public:
  ObservablePlots(const petab::Definition& definition, const petab::Observable& observable,
                  const Table& table, const Vector& last_times)
      : definition_(definition),
        observable_(observable),
        table_(table),
        times_(find_column(table, "time")->numbers),
        data_(find_column(table, "measurement")->numbers) {
    std::vector<const Column*> shaping{find_column(table, "experiment")};
    scales_ = find_column(table, petab::kOverrideColumns[0]);
    if (scales_ != nullptr) shaping.push_back(scales_);
    for (size_t row = 0; row < data_.size(); ++row) {
      if (!std::isnan(data_[row])) add_point(row, times_[row]);
    }
    const std::vector<RowGroup> groups = group_rows(shaping, rows_);
    std::map<size_t, size_t> shares;
    for (const RowGroup& group : groups) ++shares[experiment_at(group.rows[0])];
    for (const RowGroup& group : groups)
      add_group(group.rows, shares[experiment_at(group.rows[0])] > 1, last_times);
  }

  size_t points() const { return rows_.size(); }
  size_t plots() const {
    return (courses_.size() + kCoursesInPlot - 1) / kCoursesInPlot +
           (readings_.size() + kReadingsInPlot - 1) / kReadingsInPlot;
  }

  /// The columns of one prediction must have one length, so the last point is repeated.
  void add_inputs(size_t length, NewInputs& inputs) const {
    Indices rows = rows_;
    rows.resize(length, rows_.back());
    for (const Column& column : table_.columns) {
      Column& input = inputs.emplace_back(rows_of(column, rows));
      input.name = observable_.id + "." + column.name;
      if (column.name == "time") std::ranges::copy(point_times_, input.numbers.begin());
    }
  }

  void add_plots(const std::vector<Observed>& all, std::vector<FitPlot>& plots) const {
    const auto predicted = std::ranges::find(all, observable_.id + ".measurement", &Observed::name);
    if (predicted == all.end()) return;
    const std::string& name = observable_.name.empty() ? observable_.id : observable_.name;
    for (size_t k = 0; k < courses_.size(); ++k) {
      if (k % kCoursesInPlot == 0) plots.push_back({name, "time"});
      Series& series = plots.back().series.emplace_back(Series{courses_[k].label});
      draw(courses_[k], pick(times_, courses_[k].rows), pick(point_times_, courses_[k].curve),
           *predicted, series);
      plots.back().observations += courses_[k].rows.size();
    }
    for (size_t k = 0; k < readings_.size(); ++k) {
      if (k % kReadingsInPlot == 0)
        plots.push_back({name, "condition", FitPlot::Kind::rows, false, {}, 0, {Series{}}});
      FitPlot& plot = plots.back();
      plot.row_labels.push_back(readings_[k].label);
      const auto x = static_cast<double>(plot.row_labels.size());
      draw(readings_[k], Vector(readings_[k].rows.size(), x), {x}, *predicted, plot.series[0]);
      plot.observations += readings_[k].rows.size();
    }
  }

 private:
  struct Part {
    std::string label;
    Indices rows;   ///< of the table
    Indices curve;  ///< of the prediction
  };

  size_t experiment_at(size_t row) const {
    return definition_.measurements[observable_.measurements[row]].experiment;
  }
  size_t add_point(size_t row, double time) {
    points_.emplace(row, rows_.size());
    rows_.push_back(row);
    point_times_.push_back(time);
    return rows_.size() - 1;
  }

  void add_group(const Indices& rows, bool shares_condition, const Vector& last_times) {
    std::string label =
        condition_label(definition_, definition_.experiments[experiment_at(rows[0])]);
    if (shares_condition) label += " (" + scales_->texts[rows[0]] + ")";
    std::map<double, Indices> by_time;
    for (const size_t row : rows) by_time[times_[row]].push_back(row);
    const bool is_course = by_time.size() - by_time.count(kInfinity) >= kFewestCourseTimes;
    Part course{label};
    for (const auto& [time, own] : by_time) {
      if (is_course && time < kInfinity) {
        append(course.rows, own);
      } else {
        readings_.push_back({by_time.size() > 1 ? fmt::format("{} at {}", label, time) : label,
                             own,
                             {points_[own[0]]}});
      }
    }
    if (!is_course) return;
    // The observables of one experiment share their times, each of which costs a stiff solve a
    // step.
    const size_t experiment = experiment_at(rows[0]);
    const double start = definition_.experiments[experiment].periods.front().start;
    std::map<double, size_t> curve;
    for (const size_t row : course.rows) curve.emplace(times_[row], points_[row]);
    for (size_t k = 0; k < kCoursePoints; ++k) {
      const double share = std::pow(1.0 * k / kCoursePoints, 2);  // transients come early
      const double time = std::lerp(start, last_times[experiment], share);
      const auto later = curve.lower_bound(time);
      if (later == curve.end() || later == curve.begin() || later->first == time) continue;
      curve[time] = add_point(rows_[later->second], time);
    }
    for (const auto& [_, point] : curve) course.curve.push_back(point);
    courses_.push_back(std::move(course));
  }

  void draw(const Part& part, const Vector& x, const Vector& curve_x, const Observed& predicted,
            Series& series) const {
    Indices points;
    for (const size_t row : part.rows) points.push_back(points_.at(row));
    append(series.x, x);
    append(series.data, pick(data_, part.rows));
    append(series.fitted, band_of(predicted.centre, points).q50);
    append(series.curve_x, curve_x);
    for (const auto& [band, draws] : {std::pair{&series.curve, &predicted.centre},
                                      std::pair{&series.predictive, &predicted.replicate}}) {
      const Band more = band_of(*draws, part.curve);
      append(band->q05, more.q05);
      append(band->q50, more.q50);
      append(band->q95, more.q95);
    }
  }

  const petab::Definition& definition_;
  const petab::Observable& observable_;
  const Table& table_;
  const Vector &times_, &data_;
  const Column* scales_ = nullptr;
  Indices rows_;  ///< for each point of the prediction, the row whose other cells it takes
  Vector point_times_;
  std::map<size_t, size_t> points_;  ///< of the rows themselves
  std::vector<Part> courses_, readings_;
};

std::vector<ObservablePlots> plan_plots(const Problem& problem,
                                        const petab::Definition& definition) {
  Vector last_times(definition.experiments.size(), -kInfinity);
  for (const petab::Measurement& measurement : definition.measurements) {
    double& last = last_times[measurement.experiment];
    if (measurement.time < kInfinity) last = std::max(last, measurement.time);
  }
  std::vector<ObservablePlots> all;
  size_t plots = 0;
  for (const auto& [name, table] : problem.tables) {
    const auto found = definition.observable_at.find(name);
    if (found == definition.observable_at.end() || plots >= kMostObservablePlots) continue;
    const petab::Observable& observable = definition.observables[found->second];
    if (observable.measurements.empty()) continue;
    plots += all.emplace_back(definition, observable, table, last_times).plots();
    if (all.back().points() == 0) all.pop_back();
  }
  return all;
}

}  // namespace

std::vector<FitPlot> observable_plots(const Problem& problem, const Result& result,
                                      size_t candidate, Random random, const Budget& limit) {
  constexpr double kNanoseconds = 5e7, kFewestSolves = 24;
  constexpr size_t kMostDraws = 120, kMostValues = 2'000'000;
  const Candidate& chosen = *problem.candidates[candidate];
  const std::shared_ptr<const petab::Definition> definition =
      chosen.model()->build->description.petab;
  if (!definition) return {};
  const std::vector<ObservablePlots> all = plan_plots(problem, *definition);
  size_t length = 0;
  for (const ObservablePlots& one : all) length = std::max(length, one.points());
  NewInputs inputs;
  for (const ObservablePlots& one : all) one.add_inputs(length, inputs);

  const double solves = kNanoseconds / (1 + chosen.target()->traits().nanoseconds);
  const Matrix parameters =
      repeated_draws(result.candidates[candidate],
                     std::clamp<size_t>(kMostValues / (1 + length * all.size()), 1, kMostDraws),
                     static_cast<size_t>(std::max(kFewestSolves, solves)));
  if (all.empty() || parameters.cols() == 0) return {};
  std::vector<Observed> predicted;
  try {
    predicted = chosen.predict(parameters, inputs, random, &limit).observed;
  } catch (const InputError&) {
    return {};
  }
  if (!predicted.empty()) require_whole(predicted[0].centre.cols(), parameters, limit);
  std::vector<FitPlot> plots;
  for (const ObservablePlots& one : all) one.add_plots(predicted, plots);
  plots.resize(std::min(plots.size(), kMostObservablePlots));
  return plots;
}

}  // namespace retrodict::impl
