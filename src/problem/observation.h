#pragma once

#include "distributions/distribution.h"
#include "problem/language/scope.h"

namespace retrodict::impl {

struct BuildContext;

/// One line of [likelihood].
struct Observation {
  std::string name;
  Expression formula;
  Operand data;                      ///< a constant, NaN where missing or not observed
  Indices kept;                      ///< the elements that are not missing
  std::vector<const Datum*> inputs;  ///< the columns that its distribution varies with
  // Over the kept elements; unset if there are none.
  Node values;
  Distribution law;
  Node pointwise;

  Node log_likelihood;
  /// Where a datum lies outside a fixed support: the error, unless a rival candidate allows it.
  std::optional<std::string> impossible;
  size_t unobserved = 0;  ///< the elements in rows that `observed` leaves out
  size_t missing() const { return data.size() - unobserved - kept.size(); }
  /// The row of that column from which an element comes, if it comes from that table.
  std::optional<size_t> row_in(const Datum& column, size_t element) const;
};

Observation read_observation(const ConfigNode& entry, Scope& scope, BuildContext& build);

/// The sum of the likelihood's `log_density`, without the rows that `observed` leaves out.
Node read_log_density(const ConfigNode& entry, Scope& scope);

/// Refuses a table's `observed` if none of these entries of [likelihood] runs along its rows.
void refuse_idle_observed(const std::vector<const ConfigNode*>& entries, Scope& scope);

}  // namespace retrodict::impl
