#pragma once

// `ties` in [ode]: the turns that events and observations take at one time.

#include "problem/ode_context.h"

namespace retrodict::impl {

Ties read_ties(const ConfigNode& table);

/// The turn of a listed event, which is at `position` among its group's rows of `table`; or is from
/// no table, if that is null.
size_t turn_of_event(const OdeContext& context, const SolveKey& key, const std::string* table,
                     size_t position);
size_t turn_of_repeat(Ties ties);

/// The turns of one table's observations, asked for row by row.
class ObservationTurns {
 public:
  /// `own_times` are those of the data, even in a prediction.
  ObservationTurns(OdeContext& context, Vector own_times)
      : context_(context), own_times_(std::move(own_times)) {}

  /// Of the group's next row, once its events have been read.
  size_t next(const SolveKey& key, double time);

 private:
  std::map<double, size_t> turns_by_time(const SolveKey& key) const;

  OdeContext& context_;
  Vector own_times_;
  std::map<std::string, size_t> rows_seen_;                   ///< by group
  std::map<std::string, std::map<double, size_t>> by_times_;  ///< likewise
};

/// Makes a remark if a solve's observation comes before an event that `ties` might seem to put
/// first.
void remark_on_ties(const OdeContext& context, const OdeGroup& group);

}  // namespace retrodict::impl
