#pragma once

// The formulas of [ode] as one solve sees them.

#include "forward/ode/ode.h"
#include "problem/build_context.h"
#include "problem/language/scope.h"

namespace retrodict::impl {

/// What one of [[ode.events]] takes from one table, over all solves.
struct EventTable {
  std::set<const Datum*> columns;
  const Datum* times = nullptr;   ///< the one that `at` uses
  std::map<size_t, double> late;  ///< by row, the times that follow every observation
};

/// What the solves of one [ode] have in common.
struct OdeContext {
  const ConfigNode& table;
  BuildContext& build;
  Scope& whole;                             ///< sees the data's own rows
  std::map<std::string, Datum> new_inputs;  ///< of a prediction
  std::set<std::string> used_inputs;        ///< those of them that a solve has needed
  std::set<const Datum*> time_columns;
  std::string by;  ///< the name of the grouping column in any table; empty for none
  std::vector<std::string> observed_tables;
  const Datum* first_times = nullptr;  ///< the column that the first of `time` uses
  std::map<std::pair<const ConfigNode*, std::string>, EventTable> event_tables;
  double earliest = kInfinity, latest = -kInfinity;
  double date_origin = kNaN;  ///< of the first column of times, from which all dates count here

  /// What to add to a column of dates, since each counts from its own earliest; 0 for any other.
  double date_shift(const Datum* datum) const;

  Node time() const { return build.input("[ode] t", 1); }
  std::map<std::string, Operand> states;  ///< each is settled by the first solve
  /// The grouping column of a table, or null.
  const Datum* groups_of(const std::string& table_name) const;
  /// The rows at which a grouping column has that label.
  const Indices& rows_of(const Datum& groups, const std::string& label);

  std::map<const Datum*, std::map<std::string, Indices>> rows_by_label;
};

/// Which solve: that of one group in one table of observations.
struct SolveKey {
  std::string table, label;
  size_t new_row = 0;  ///< of a prediction's inputs
};

/// The solve's equations, start and events, with no times yet. Throws InputError.
OdeGroup read_ode_group(OdeContext& context, const SolveKey& key);

}  // namespace retrodict::impl
