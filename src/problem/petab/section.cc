// The observables of a PEtab problem at the rows of their tables, from one ODE for them all.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "problem/build_context.h"
#include "problem/ode_definition.h"
#include "problem/petab/import.h"
#include "problem/petab/simulation.h"

namespace retrodict::impl::petab {
namespace {

/// One node for all the rows, each of which has its own. It is a scalar if they agree.
Node by_row(const std::vector<Node>& values) {
  std::map<Node, size_t> places;
  std::vector<Node> distinct;
  Indices positions;
  for (const Node value : values) {
    const auto [at, is_new] = places.emplace(value, distinct.size());
    if (is_new) distinct.push_back(value);
    positions.push_back(at->second);
  }
  return distinct.size() == 1 ? distinct[0] : gather(concatenate(distinct), positions);
}

class PetabSection : public ForwardSection {
 public:
  PetabSection(BuildContext& build, const CandidateSpec& spec, Scope& scope,
               const NewInputs& inputs)
      : build_(build), definition_(*build.description.petab), context_(definition_, spec, scope) {
    if (spec.ode != nullptr)
      spec.ode->key_place.fail("a PEtab problem's equations are changed under 'model', not 'ode'");
    ode_.settings = read_ode_settings(build.description.root.section("ode"),
                                      build.setup.solver_tolerance_factor);
    ode_.time = build.input("[time]", 1);
    for (const size_t index : definition_.states)
      ode_.states.push_back(build.input("[state] " + definition_.variables[index].id, 1));
    for (const Column& input : inputs)
      predicted_.insert(input.name.substr(0, input.name.find('.')));
  }

  std::optional<Operand> output(const std::string& name, const SourceLocation& place) override {
    constexpr std::string_view kNoise = ".noise";
    const bool is_noise = name.ends_with(kNoise);
    const auto observable = definition_.observable_at.find(
        name.substr(0, name.size() - (is_noise ? kNoise.size() : 0)));
    if (observable != definition_.observable_at.end() &&
        !definition_.observables[observable->second].measurements.empty())
      return observed(observable->second, is_noise, place);
    const auto variable = definition_.variable_at.find(name);
    if (variable == definition_.variable_at.end() || context_.is_given(name) ||
        context_.scope.names().formulas.contains(name))
      return std::nullopt;
    return Operand{common_value(variable->second, place)};
  }

  bool used() const override { return static_cast<bool>(outputs_); }

  ForwardPart finish() override {
    try {
      Ode ode = make_ode(ode_);
      return {std::move(ode.model), ode.inputs, outputs_, identity_of(ode_, graph())};
    } catch (const EndlessSwitches&) {
      definition_.files.place.fail(
          "a steady state is not supported for this model, since the last moment at which its "
          "equations switch cannot be found: they hold floor(time), or a comparison, abs, min or "
          "max of a curve in time");
    }
  }

 private:
  /// The rows of one observable's table.
  struct Track {
    Operand form;
    Vector times;
    Indices experiments;
    Indices solves;
    std::array<const Datum*, 2> overrides{};
  };

  Graph& graph() const { return build_.graph; }

  Simulation& simulation(size_t experiment) {
    return simulations_.try_emplace(experiment, context_, definition_.experiments[experiment], ode_)
        .first->second;
  }

  /// A variable of the model, for a formula outside it.
  Node common_value(size_t index, const SourceLocation& place) {
    const auto refuse = [&](const SourceLocation&) -> Node {
      place.fail(fmt::format(
          "'{}' varies with the time or the condition, so it has no one value here; an observable "
          "has one at each of its measurements",
          definition_.variables[index].public_id));
    };
    const auto held = [&](Symbols& symbols, size_t other, const SourceLocation& at) {
      const Variable& variable = definition_.variables[other];
      if (variable.state || variable.is_changed) refuse(at);
      if (const Node own = symbols.given(variable.public_id, at)) return own;
      return variable.initial ? symbols.value(*variable.initial) : refuse(at);
    };
    return Symbols(context_, {refuse, held}).variable(index, place);
  }

  Track read_track(const Observable& observable) {
    Track track;
    const auto column = [&](const std::string& name) {
      const Operand value = context_.scope.lookup(observable.id + "." + name, observable.place);
      track.form.shape = value.shape;
      track.form.on_new_rows = value.on_new_rows;
      track.form.uses.push_back(value.datum);
      return value;
    };
    track.times = column("time").numbers(observable.place).values();
    const Datum& labels = *column("experiment").datum;
    for (size_t row = 0; row < track.times.size(); ++row) {
      const size_t experiment = track.experiments.emplace_back(
          position_in(definition_.experiment_at, {labels.label(row), labels.place}, "experiment"));
      if (!(track.times[row] >= definition_.experiments[experiment].periods.front().start))
        track.form.uses[0]->fail_at(row, "the time cannot be before its experiment's start");
    }
    for (size_t k = 0; k < kOverrideColumns.size(); ++k) {
      if (!observable.placeholders[k].empty())
        track.overrides[k] = column(kOverrideColumns[k]).datum;
    }
    return track;
  }

  /// Experiments with the very same equations are solved once.
  size_t add_solve(OdeGroup group) {
    const auto [known, is_new] = solves_.try_emplace(signature(group, graph()), solves_.size());
    if (is_new) ode_.groups.push_back(std::move(group));
    return known->second;
  }

  /// A steady state has a solve of its own, since it needs the stiff solver throughout.
  size_t solve_of(size_t experiment, bool settles) {
    const auto known = experiment_solves_.find({experiment, settles});
    if (known != experiment_solves_.end()) return known->second;
    OdeGroup group = simulation(experiment).equations();
    if (std::optional<OdeGroup> before = simulation(experiment).preequilibration())
      group.continues = add_solve(std::move(*before));
    if (settles) group.times = {kInfinity};
    return experiment_solves_[{experiment, settles}] = add_solve(std::move(group));
  }

  void set_times(const std::set<double>& times, OdeGroup& group) const {
    if (group.times.empty()) group.times.assign(times.begin(), times.end());
    group.turns.assign(group.times.size(), kOutputTurn);
    const auto is_timed = [&](const OdeTrigger& trigger) {
      return depends_on(trigger.when, {ode_.time});
    };
    if (group.times.back() < kInfinity && std::ranges::any_of(group.triggers, is_timed))
      add_trigger_checks(group.times, graph(), group);
  }

  void prepare(const SourceLocation& place) {
    for (size_t k = 0; k < definition_.observables.size(); ++k) {
      const Observable& observable = definition_.observables[k];
      if (observable.measurements.empty()) continue;
      if (predicted_.empty() || predicted_.contains(observable.id))
        tracks_[k] = read_track(observable);
    }
    if (ode_.states.empty() || tracks_.empty()) return;
    std::map<size_t, std::set<double>> times;
    for (auto& [_, track] : tracks_) {
      for (size_t row = 0; row < track.times.size(); ++row) {
        track.solves.push_back(solve_of(track.experiments[row], std::isinf(track.times[row])));
        times[track.solves.back()].insert(track.times[row]);
      }
    }
    size_t size = 0;
    for (OdeGroup& group : ode_.groups) {
      set_times(times[first_outputs_.size()], group);
      first_outputs_.push_back(size);
      size += group.times.size() * ode_.states.size();
    }
    check_size(static_cast<double>(size), place);
    outputs_ = build_.input("[ode]", size);
    context_.scope.states = {outputs_, kGlobalOverLocalError * ode_.settings.rtol};
  }

  Node state_along(const Track& track, size_t state) const {
    Indices positions;
    for (size_t row = 0; row < track.times.size(); ++row) {
      const Vector& times = ode_.groups[track.solves[row]].times;
      const size_t output = std::ranges::lower_bound(times, track.times[row]) - times.begin();
      positions.push_back(first_outputs_[track.solves[row]] + output * ode_.states.size() + state);
    }
    return gather(outputs_, positions);
  }

  Node held_along(const Track& track, Symbols& symbols, size_t index, const SourceLocation& place) {
    if (const std::optional<size_t> state = definition_.variables[index].state)
      return symbols.from_state(index, state_along(track, *state), place);
    std::vector<Node> values;
    values.reserve(track.times.size());
    for (size_t row = 0; row < track.times.size(); ++row)
      values.push_back(simulation(track.experiments[row]).constant(index, track.times[row], place));
    return by_row(values);
  }

  /// The placeholder at that position in one of kOverrideColumns.
  static Node filled_in(const Observable& observable, const Datum& cells, size_t column,
                        size_t position, Symbols& symbols) {
    std::vector<Node> values;
    for (size_t row = 0; row < cells.size(); ++row) {
      const Node value = symbols.value(
          read_overrides({cells.label(row), cells.place}, observable, column)[position]);
      values.push_back(value.size() == 1 ? value : slice(value, row, 1));
    }
    return by_row(values);
  }

  /// A placeholder or an observable, or else no node.
  Node table_name(const Observable& observable, const Track& track, Symbols& symbols,
                  const Math& name) const {
    for (size_t column = 0; column < kOverrideColumns.size(); ++column) {
      const std::vector<std::string>& names = observable.placeholders[column];
      const size_t position = std::ranges::find(names, name.word) - names.begin();
      if (position == names.size()) continue;
      return symbols.once(name.word, name.place, [&] {
        return filled_in(observable, *track.overrides[column], column, position, symbols);
      });
    }
    const auto other = definition_.observable_at.find(name.word);
    if (other == definition_.observable_at.end()) return {};
    return symbols.once(name.word, name.place, [&] {
      return symbols.value(definition_.observables[other->second].formula);
    });
  }

  Operand observed(size_t index, bool is_noise, const SourceLocation& place) {
    if (fault_) std::rethrow_exception(fault_);
    if (stage_ == Stage::preparing) place.fail("the model and its priors cannot use an observable");
    if (stage_ == Stage::new_section) {
      stage_ = Stage::preparing;
      try {
        prepare(place);
      } catch (const InputError&) {
        fault_ = std::current_exception();  // a caller may go on to ask for another observable
        throw;
      }
      stage_ = Stage::ready;
    }
    const Observable& observable = definition_.observables[index];
    if (!tracks_.contains(index))
      place.fail(fmt::format("[predict] has no new rows for '{}'", observable.id));
    const Track& track = tracks_.at(index);
    Symbols symbols(context_, {[&](const SourceLocation&) { return graph().constant(track.times); },
                               [&](Symbols& own, size_t variable, const SourceLocation& at) {
                                 return held_along(track, own, variable, at);
                               },
                               [&](Symbols& own, const Math& name) {
                                 return table_name(observable, track, own, name);
                               }});
    const Node value = symbols.value(is_noise ? observable.noise : observable.formula);
    if (is_noise && value.size() == 1) return {value};
    Operand result = track.form;
    result.node = spread(value, track.times.size());
    return result;
  }

  enum class Stage { new_section, preparing, ready };

  BuildContext& build_;
  const Definition& definition_;
  Context context_;
  std::set<std::string> predicted_;  ///< the tables that have new rows
  OdeDefinition ode_;
  std::map<size_t, Simulation> simulations_;  ///< by experiment
  std::map<size_t, Track> tracks_;            ///< by observable
  std::map<std::vector<Node>, size_t> solves_;
  std::map<std::pair<size_t, bool>, size_t> experiment_solves_;
  Indices first_outputs_;
  Node outputs_;
  Stage stage_ = Stage::new_section;
  std::exception_ptr fault_;
};

}  // namespace
}  // namespace retrodict::impl::petab

namespace retrodict::impl {

std::unique_ptr<ForwardSection> make_petab_section(BuildContext& build, const CandidateSpec& spec,
                                                   Scope& scope, const NewInputs& new_inputs) {
  return std::make_unique<petab::PetabSection>(build, spec, scope, new_inputs);
}

}  // namespace retrodict::impl
