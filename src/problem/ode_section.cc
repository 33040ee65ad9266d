#include "problem/ode_section.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "problem/event_checks.h"
#include "problem/ode_definition.h"
#include "problem/ode_group.h"
#include "problem/ode_steady.h"
#include "problem/ode_ties.h"

namespace retrodict::impl {
namespace {

class OdeSection : public ForwardSection {
 public:
  OdeSection(OdeTable given, BuildContext& build, Scope& scope, const NewInputs& inputs)
      : table_(std::move(given)),
        scope_(scope),
        context_{table_.entries, table_.events, build, scope.whole()} {
    const ConfigNode& table = table_.entries;
    if (table.at("time").texts().empty()) table.at("time").place.fail("'time' must name a column");
    if (table.at("states").table().empty()) table.key_place.fail("[ode.states] needs a state");
    definition_.settings = read_ode_settings(table, build.setup.solver_tolerance_factor);
    context_.ties = read_ties(table);
    for (const Column& input : inputs) {
      Datum& datum =
          context_.new_inputs[input.name] = {.name = input.name,
                                             .column = input,
                                             .table = "",
                                             .place = SourceLocation::in_text("[predict]", "")};
      datum.shape = {datum.size()};
    }
  }

  std::optional<Operand> output(const std::string& name, const SourceLocation& place) override {
    if (name == "t" && t_is_free()) return scope_.evaluate(time_entry(0));
    const size_t dot = name.rfind('.');
    const std::string state = name.substr(dot + 1);
    const bool is_column = dot != std::string::npos && context_.build.sources.find(name) != nullptr;
    if (!scope_.names().of_forward_model.contains(state) || is_column) return std::nullopt;
    if (!outputs_) prepare(place);
    if (context_.new_inputs.empty()) context_.build.events.states_read.insert(state);
    if (dot == std::string::npos) return state_along(tracks_.front(), state);
    const auto track = std::ranges::find(tracks_, name.substr(0, dot), &Track::table);
    if (track == tracks_.end()) {
      place.fail(
          fmt::format("the ODE is not solved at the times of '{0}'; list them in [ode], as "
                      "in time = [\"{1}\", \"{0}.{1}\"]",
                      name.substr(0, dot), tracks_.front().entry->string));
    }
    return state_along(*track, state);
  }

  bool used() const override { return static_cast<bool>(outputs_); }

  ForwardPart finish() override {
    try {
      Ode ode = make_ode(definition_);
      return {std::move(ode.model), ode.inputs, outputs_, identity_of(definition_, scope_.graph())};
    } catch (const EndlessSwitches&) {
      context_.table.at("time").place.fail(
          "a time of inf needs the last moment at which the equations switch, which cannot be "
          "found "
          "for floor(t), or for a comparison, abs, min or max of a curve in t; use a late finite "
          "time");
    }
  }

 private:
  /// One of a solve's outputs.
  struct Reading {
    size_t solve = 0;
    double time = 0;
    size_t turn = 0;
    auto operator<=>(const Reading&) const = default;
  };

  /// The rows of one table, at whose times the states are wanted.
  struct Track {
    const ConfigNode* entry = nullptr;
    std::string table;
    Operand times;
    const Datum* groups = nullptr;
    Vector own_times;               ///< the data's, even in a prediction
    std::vector<Reading> readings;  ///< for each row
    std::exception_ptr fault;       ///< why a prediction has no times for this table
  };

  const ConfigNode& time_entry(size_t index) const {
    const ConfigNode& list = context_.table.at("time");
    return list.children.empty() ? list : list.children[index];
  }

  /// Then a formula that serves in a rate can serve outside it too.
  bool t_is_free() const {
    const Names& names = scope_.names();
    return !names.formulas.contains("t") && std::ranges::count(names.others, "t") == 0 &&
           names.sources.find("t") == nullptr && time_entry(0).string != "t";
  }

  void prepare(const SourceLocation& place) {
    if (fault_) std::rethrow_exception(fault_);
    if (std::exchange(preparing_, true)) {
      place.fail("the ODE's times, sizes and priors cannot depend on its states");
    }
    try {
      read_tracks();
      read_steady(context_);
      for (Track& track : tracks_) {
        if (!track.fault) assign_solves(track);
      }
      if (context_.new_inputs.empty()) check_event_tables(context_);
      lay_out_outputs(place);
    } catch (const InputError&) {
      fault_ = std::current_exception();  // a caller may go on to ask for another state
      throw;
    }
  }

  void read_tracks() {
    const ConfigNode& list = context_.table.at("time");
    const ConfigNode* by = context_.table.find("by");
    if (by != nullptr) {
      const Datum* column = context_.whole.lookup(by->text(), by->place).datum;
      if (column == nullptr || !column->table)
        by->place.fail("'by' must name a column of the data");
      context_.by = column->column.name;
      context_.build.groupings.insert(column);
    }
    for (size_t k = 0; k < list.texts().size(); ++k) {
      const ConfigNode& entry = time_entry(k);
      const Operand times = context_.whole.evaluate(entry);
      if (!times.numbers(entry.place).is_constant() || times.shape.size() > 1) {
        entry.place.fail("'time' must name a column of the data");
      }
      Track track{&entry, times.uses.empty() ? "" : *times.uses[0]->table};
      if (times.datum != nullptr) context_.time_columns.insert(times.datum);
      if (times.datum != nullptr && k == 0) context_.date_origin = times.datum->column.date_origin;
      const double shift = context_.date_shift(times.datum);
      track.own_times = (times.node + shift).values();
      for (const double time : track.own_times) {
        context_.earliest = std::fmin(context_.earliest, time);
        context_.latest = std::fmax(context_.latest, time);
        if (time < kInfinity) latest_finite_ = std::max(latest_finite_, time);
      }
      if (k == 0 && times.uses.size() == 1) context_.first_times = times.uses[0];
      context_.observed_tables.push_back(track.table);
      if (context_.earliest == -kInfinity || context_.latest == -kInfinity)
        entry.place.fail("the times must be finite numbers, or inf for the steady state");
      if (std::ranges::count(tracks_, track.table, &Track::table) > 0) {
        entry.place.fail("a table can have only one column of times");
      }
      const Datum* groups = context_.groups_of(track.table);
      if (by != nullptr &&
          (groups == nullptr || (groups->size() != 1 && groups->size() != times.size()))) {
        entry.place.fail(fmt::format(
            "these times need a column '{}' beside them, of the same length", context_.by));
      }
      try {
        track.times = scope_.evaluate(entry);
        track.times.node = track.times.numbers(entry.place) + shift;
        for (const double time : track.times.node.values())
          context_.horizon = std::fmax(context_.horizon, time);
        if (groups != nullptr) track.groups = scope_.lookup(groups->name, by->place).datum;
      } catch (const InputError&) {
        track.fault = std::current_exception();
      }
      tracks_.push_back(std::move(track));
    }
  }

  /// Rows share a solve if they are of one group and agree in every new input that it uses.
  void assign_solves(Track& track) {
    if (track.groups != nullptr) distinct_labels(*track.groups);  // refuses a gap
    std::map<std::vector<std::string>, size_t> known;
    const auto label_at = [&](size_t row) {
      return track.groups != nullptr ? track.groups->label(row % track.groups->size()) : "";
    };
    const auto key_at = [&](size_t row) {
      std::vector<std::string> key{label_at(row)};
      for (const std::string& name : context_.used_inputs)
        key.push_back(context_.new_inputs.at(name).label(row));
      return key;
    };
    size_t rows = track.times.size();
    for (const auto& [name, datum] : context_.new_inputs) rows = datum.size();
    const Vector times = spread(track.times.node, rows).values();
    ObservationTurns turns(context_, track.own_times);
    for (size_t row = 0; row < rows; ++row) {
      const SolveKey key{track.table, label_at(row), row};
      auto found = known.find(key_at(row));
      if (found == known.end()) {
        const size_t solve = add_solve(read_ode_group(context_, key));
        found = known.emplace(key_at(row), solve).first;
      }
      const size_t solve = found->second;
      const double start = definition_.groups[solve].start;
      if (times[row] < start) refuse_time(track, row, start);
      const double time = std::isnan(times[row]) ? start : times[row];
      const size_t turn = turns.next(key, time);
      track.readings.push_back(time < kInfinity ? Reading{solve, time, turn}
                                                : Reading{steady_state_of(solve), time});
    }
    if (!context_.new_inputs.empty()) {
      track.times.node = scope_.graph().constant(times);
      track.times.shape = {rows};
      track.times.on_new_rows = true;
    }
  }

  [[noreturn]] static void refuse_time(const Track& track, size_t row, double start) {
    const std::string message =
        fmt::format("a time cannot be before the ODE's start, {}; set `start` in [ode]", start);
    if (track.times.datum != nullptr) track.times.datum->fail_at(row, message);
    track.entry->place.fail(message);
  }

  /// Groups and tables with the very same equations are solved once.
  size_t add_solve(OdeGroup group) {
    const auto [known, is_new] =
        solves_.try_emplace(signature(group, scope_.graph()), solves_.size());
    if (is_new) definition_.groups.push_back(std::move(group));
    return known->second;
  }

  size_t add_solve(SolveEquations equations) {
    if (equations.before_start) {
      equations.before_start->times = {kInfinity};
      equations.group.continues = add_solve(std::move(*equations.before_start));
    }
    return add_solve(std::move(equations.group));
  }

  /// A solve of its own, so that the finite times keep their solver and their values. It passes the
  /// data's last time, since a forcing may act until then.
  size_t steady_state_of(size_t solve) {
    if (const auto known = steady_states_.find(solve); known != steady_states_.end())
      return known->second;
    OdeGroup group = definition_.groups[solve];
    group.times = {std::max(group.start, latest_finite_), kInfinity};
    return steady_states_[solve] = add_solve(std::move(group));
  }

  /// Gives each solve the finite times and turns of its readings, each once.
  void list_times() {
    std::set<Reading> all;
    for (const Track& track : tracks_) all.insert(track.readings.begin(), track.readings.end());
    for (const Reading& reading : all) {
      OdeGroup& group = definition_.groups[reading.solve];
      if (reading.time < kInfinity) {
        group.times.push_back(reading.time);
        group.turns.push_back(reading.turn);
      }
      places_.emplace_hint(places_.end(), reading, group.times.size() - 1);
    }
  }

  void lay_out_outputs(const SourceLocation& place) {
    if (definition_.groups.empty()) std::rethrow_exception(tracks_.front().fault);
    definition_.time = context_.time();
    for (const ConfigNode& state : context_.table.at("states").table()) {
      first_elements_[state.key] = elements_;
      elements_ += definition_.states.emplace_back(context_.states.at(state.key).node).size();
    }
    list_times();
    size_t size = 0;
    for (const OdeGroup& group : definition_.groups) {
      if (context_.new_inputs.empty() && !group.turns.empty()) remark_on_ties(context_, group);
      first_outputs_.push_back(size);
      size += group.times.size() * elements_;
    }
    check_size(static_cast<double>(size), place);
    outputs_ = context_.build.input("[ode]", size);
    scope_.states = {outputs_, kGlobalOverLocalError * definition_.settings.rtol};
  }

  /// A vector state has a row for each element and a column for each row of the table.
  Operand state_along(const Track& track, const std::string& name) const {
    if (track.fault) std::rethrow_exception(track.fault);
    const size_t size = context_.states.at(name).size(), rows = track.readings.size();
    check_size(static_cast<double>(size) * rows, track.entry->place);
    Indices positions(size * rows);
    for (size_t row = 0; row < rows; ++row) {
      const Reading& reading = track.readings[row];
      const size_t first = first_outputs_[reading.solve] + places_.at(reading) * elements_ +
                           first_elements_.at(name);
      for (size_t e = 0; e < size; ++e) positions[e * rows + row] = first + e;
    }
    Operand value{.node = gather(outputs_, positions),
                  .shape = size > 1 ? Indices{size, rows} : track.times.shape,
                  .uses = track.times.uses,
                  .on_new_rows = track.times.on_new_rows,
                  .column_per_row = size > 1};
    if (track.groups != nullptr && track.groups->size() == rows) value.uses.push_back(track.groups);
    return value;
  }

  const OdeTable table_;
  Scope& scope_;
  OdeContext context_;
  OdeDefinition definition_;
  std::vector<Track> tracks_;
  std::map<std::vector<Node>, size_t> solves_;
  std::map<size_t, size_t> steady_states_;  ///< by the solve of the finite times
  std::map<Reading, size_t> places_;        ///< among its solve's times
  double latest_finite_ = -kInfinity;
  std::map<std::string, size_t> first_elements_;
  Indices first_outputs_;
  size_t elements_ = 0;
  Node outputs_;
  bool preparing_ = false;
  std::exception_ptr fault_;
};

}  // namespace

std::unique_ptr<ForwardSection> make_ode_section(OdeTable table, BuildContext& build, Scope& scope,
                                                 const NewInputs& inputs) {
  return std::make_unique<OdeSection>(std::move(table), build, scope, inputs);
}

}  // namespace retrodict::impl
