#pragma once

#include "distributions/distribution.h"
#include "problem/language/scope.h"

namespace retrodict::impl {

struct BuildContext;

/// One line of [likelihood].
struct Observation {
  std::string name;
  Expression formula;
  Operand data;                      ///< a constant, NaN where missing
  Indices kept;                      ///< the elements that are not missing
  std::vector<const Datum*> inputs;  ///< the columns that its distribution varies with
  // Over the kept elements; unset if there are none.
  Node values;
  Distribution law;
  Node pointwise;

  Node log_likelihood;
  /// Where a datum lies outside a fixed support: the error, unless a rival candidate allows it.
  std::optional<std::string> impossible;
  size_t missing() const { return data.size() - kept.size(); }
};

Observation read_observation(const ConfigNode& entry, Scope& scope, BuildContext& build);

}  // namespace retrodict::impl
