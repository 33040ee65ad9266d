#pragma once

// A system of ordinary differential equations as a forward model.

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
};

/// One solve. Its nodes may depend on any inputs of the graph, which stand for parameters.
struct OdeGroup {
  std::vector<Node> initial, rates;  ///< one of each for each state, and of its size
  std::vector<OdeEvents> events;
  double start = 0;
  Vector times;  ///< rising, none before the start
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

/// The caller holds the graph's mutex, if threads share it. The model does not refer to the graph.
Ode make_ode(const OdeDefinition& definition);

}  // namespace retrodict::impl
