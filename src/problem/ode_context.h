#pragma once

#include "forward/ode/ode.h"
#include "problem/build_context.h"
#include "problem/language/scope.h"

namespace retrodict::impl {

/// What one of [[ode.events]] takes from one table, over all solves.
struct EventTable {
  std::set<const Datum*> columns;
  std::set<const Datum*> of_repeats;  ///< further columns, in which a gap leaves an event standing
  const Datum* times = nullptr;       ///< the one that `at` uses
  std::map<size_t, double> late;      ///< by row, the times that follow every observation
};

enum class Ties { observation_first, event_first, row_order };

/// What the solves of one [ode] have in common.
struct OdeContext {
  const ConfigNode& table;
  const std::vector<const ConfigNode*>& events;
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
  double horizon = -kInfinity;  ///< the latest time that is wanted, perhaps by a prediction
  double date_origin = kNaN;    ///< of the first column of times, from which all dates count here
  Ties ties = Ties::observation_first;
  /// By table and group, the positions among its rows that are events.
  std::map<std::pair<std::string, std::string>, std::set<size_t>> event_rows;
  size_t repeats = 0;  ///< of all events so far
  const ConfigNode* steady = nullptr;
  std::optional<Scope> steady_whole;  ///< `whole`, before the start

  /// What to add to a column of dates, since each counts from its own earliest; 0 for any other.
  double date_shift(const Datum* datum) const;

  Node time() const { return build.input("[ode] t", 1); }
  std::map<std::string, Operand> states;  ///< each is settled by the first solve
  /// The grouping column of a table, or null.
  const Datum* groups_of(const std::string& table_name) const;
  /// The rows at which a grouping column has that label.
  const Indices& rows_of(const Datum& groups, const std::string& label);
  /// Those of a group, among the `count` rows of a table; all, if it has no groups.
  Indices rows_of(const std::string& table_name, const std::string& label, size_t count);

  std::map<const Datum*, std::map<std::string, Indices>> rows_by_label;
};

/// Which solve: that of one group in one table of observations.
struct SolveKey {
  std::string table, label;
  size_t new_row = 0;  ///< of a prediction's inputs
};

}  // namespace retrodict::impl
