#pragma once

#include "distributions/distribution.h"
#include "problem/language/scope.h"

namespace retrodict::impl {

struct Workshop;

/// One line of [likelihood].
struct Observation {
  std::string name;
  Expression formula;
  Value data;                        ///< a constant, NaN where missing
  Indices kept;                      ///< the elements that are not missing
  std::vector<const Datum*> inputs;  ///< the columns that its distribution varies with
  // Over the kept elements; unset if there are none.
  Node values;
  Distribution law;
  Node pointwise;

  Node log_likelihood;
  size_t missing() const { return data.size() - kept.size(); }
};

Observation read_observation(const Entry& entry, Scope& scope, Workshop& workshop);

}  // namespace retrodict::impl
