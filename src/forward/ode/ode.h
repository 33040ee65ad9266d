#pragma once

// A system of ordinary differential equations as a forward model.

#include <exception>
#include <optional>

#include "formula/graph.h"
#include "forward/forward_model.h"

namespace retrodict::impl {

struct OdeSettings {
  enum class Solver { automatic, explicit_only, stiff };
  Solver solver = Solver::automatic;
  double rtol = 1e-6;
  /// Where unset, it follows the largest size that each state has had, so units do not matter.
  std::optional<double> atol;
  std::optional<size_t> max_steps;  ///< where unset, it grows with the number of times and stops
  double max_step = kInfinity;
};

/// Sudden changes to one element of the states, counted through all of them.
struct OdeEvents {
  Node at;
  Node add;  ///< of that size, or a scalar; it may depend on the time and the states
  size_t element = 0;
  /// For each time, or empty for all 0. At one time, events happen in the order of their turns, and
  /// those of one turn all see the states as they were before it.
  Indices turns;
};

/// Changes to some elements, each made whenever its condition turns true.
struct OdeTrigger {
  Node when, add;  ///< as long as `elements`; both may depend on the time and the states
  Indices elements;
  /// What holds where several change one element at one moment.
  enum class Meeting : char {
    adds_up,
    must_agree,  ///< each stands for an assignment, so equal ones count once and others fail
    fails        ///< likewise, but it would have to see what the other has assigned
  };
  Meeting meeting = Meeting::adds_up;
};

/// One solve. Its nodes may depend on any inputs of the graph, which stand for parameters.
struct OdeGroup {
  std::vector<Node> initial, rates;  ///< one of each for each state, and of its size
  std::vector<OdeEvents> events;
  double start = 0;
  /// In order, and none before the start. The last may be infinite, for the steady state; the stiff
  /// solver then does the whole solve.
  Vector times;
  /// For each time, or empty for all 0. An output sees the events of its time with an earlier turn.
  Indices turns;
  std::vector<OdeTrigger> triggers;
  /// An earlier group, which continues none. Its last output takes the place of `initial`.
  std::optional<size_t> continues;
};

struct OdeDefinition {
  Node time;                 ///< an input of the graph
  std::vector<Node> states;  ///< likewise
  std::vector<OdeGroup> groups;
  OdeSettings settings;
};

struct Ode {
  /// Its outputs run through the groups, then each one's times, then the states' elements.
  std::shared_ptr<ForwardModel> model;
  Node inputs;  ///< what the model needs from the parameters; never empty
};

/// Thrown where a steady state is wanted, but the last switch in time cannot be found.
struct EndlessSwitches : std::exception {};

/// The caller holds the graph's mutex, if threads share it. The model does not refer to the graph.
Ode make_ode(const OdeDefinition& definition);

}  // namespace retrodict::impl
