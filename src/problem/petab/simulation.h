#pragma once

// One experiment as differential equations.

#include "forward/ode/ode.h"
#include "problem/petab/symbols.h"

namespace retrodict::impl::petab {

/// An output sees all that happens at its time.
inline constexpr size_t kOutputTurn = 2;

/// A variable that is no state is constant within a period, and its values are known beforehand. So
/// it stays out of the solver's state, and experiments differ only in their inputs.
class Simulation {
 public:
  /// `ode` has the time and the states.
  Simulation(Context& context, const Experiment& experiment, const OdeDefinition& ode);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  /// The run to the steady state that comes first, if there is one.
  std::optional<OdeGroup> preequilibration();
  /// Without its times, or what it continues.
  OdeGroup equations();
  /// The value at some time of a variable that is neither a state nor algebraic.
  Node constant(size_t variable, double time, const SourceLocation& place);

 private:
  using Values = std::map<size_t, Node>;  ///< by variable
  using Constants = std::function<Node(size_t variable, const SourceLocation&)>;

  Symbols initial_symbols(const Period& period);
  Symbols symbols_with(Constants constants, Node time, Values assigned = {});
  Constants constants_in(size_t period);
  Constants constants_before(size_t period);
  Node running_constant(size_t variable, const SourceLocation& place);
  Values changes_of(size_t period);
  std::vector<Node> initial_states();
  void add_changes(size_t period, OdeGroup& group);
  Values event_jumps(const ModelEvent& event, const Constants& constants, Symbols& now);
  void add_dynamics(const Constants& constants, bool continues, OdeGroup& group);

  Context& context_;
  const Definition& definition_;
  const Experiment& experiment_;
  const OdeDefinition& ode_;
  Graph& graph_;
  Symbols initial_;  ///< where the experiment begins
  /// The source of the constants that no change has set since. Version 1 works them out afresh
  /// after a pre-equilibration, and version 2 keeps them.
  std::optional<Symbols> afresh_;
  std::vector<Values> changes_;                         ///< made at the start of each period
  std::map<size_t, std::map<size_t, Node>> histories_;  ///< by variable, then by period
};

/// Makes the solver look at its triggers at these times, before it gives the outputs there.
void add_trigger_checks(const Vector& times, Graph& graph, OdeGroup& group);

}  // namespace retrodict::impl::petab
