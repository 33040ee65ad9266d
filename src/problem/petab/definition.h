#pragma once

// A PEtab problem, checked, and in one form for both versions. It is free of any graph.

#include <array>
#include <map>

#include "contract/inference.h"
#include "problem/petab/files.h"

namespace retrodict::impl::petab {

/// An entity with its part in the simulation.
struct Variable : Entity {
  std::string public_id;         ///< as the tables spell it
  std::optional<size_t> state;   ///< its position among the ODE's states
  std::optional<size_t> volume;  ///< the compartment, for a concentration
  /// The state is the concentration times that volume, which changes under it.
  bool holds_amount = false;
  bool is_changed = false;  ///< by some condition
};

struct Change {
  size_t target = 0;  ///< a variable
  Math value;
};

struct Condition {
  std::string id, name;
  std::vector<Change> changes;
};

struct Period {
  double start = 0;
  Indices conditions;
};

struct Experiment {
  std::string id;  ///< in version 1, "condition" or "preequilibration:condition"
  std::optional<Period> preequilibration;
  std::vector<Period> periods;  ///< in order; at least one
};

/// The measurement table's columns that fill placeholders.
inline constexpr std::array<const char*, 2> kOverrideColumns{"observableParameters",
                                                             "noiseParameters"};

struct Observable {
  std::string id, name;
  SourceLocation place;
  Math formula, noise;
  std::array<std::vector<std::string>, 2> placeholders;  ///< as kOverrideColumns
  bool is_laplace = false;
  double log_base = 0;  ///< the natural logarithm of its transformation's base; 0 for none
  Indices measurements;
};

struct Measurement {
  size_t experiment = 0;
  double time = 0, value = 0;
};

struct TableParameter {
  std::string id;
  SourceLocation place;
  double nominal = kNaN, lower = kNaN, upper = kNaN;
  bool is_estimated = false;
  std::string prior;    ///< as a problem file would write it
  std::string bounds;   ///< a prior that only spreads starts between them
  double log_base = 0;  ///< of the scale on which `prior` was stated; 0 for the linear one
};

struct Definition {
  Files files;  ///< without the model's entities
  std::vector<Variable> variables;
  Indices states;  ///< the variable of each
  std::vector<TableParameter> parameters;
  std::vector<Condition> conditions;
  std::vector<Experiment> experiments;
  std::vector<Observable> observables;
  std::vector<Measurement> measurements;  ///< one for each of the files' rows
  std::vector<Warning> warnings;

  /// Positions by identifier. A variable is under both of its own.
  using Index = std::map<std::string, size_t, std::less<>>;
  Index variable_at, parameter_at, condition_at, experiment_at, observable_at, function_at;

  /// For suggestions.
  std::vector<std::string> identifiers() const;
};

/// Throws InputError.
Definition read_definition(Files files);

// Its steps, in order.
void read_parameters(Definition& definition);
void read_observables(Definition& definition);
void read_conditions(Definition& definition);
void read_measurements(Definition& definition);

/// The experiment of a row of the measurement table. Version 1's are made as they are met.
size_t experiment_of(const Row& measurement, Definition& definition);
/// Gives the identifier the next position, or refuses it as a repeat.
void add_to_index(Definition::Index& index, const Cell& id);
/// Refuses an unknown identifier as no such `kind` of thing.
size_t position_in(const Definition::Index& index, const Cell& id, std::string_view kind);
/// The numbers and parameters that a cell of one of kOverrideColumns gives an observable.
std::vector<Math> read_overrides(const Cell& cell, const Observable& observable, size_t column);

}  // namespace retrodict::impl::petab
