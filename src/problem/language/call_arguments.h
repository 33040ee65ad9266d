#pragma once

// Reads and checks the arguments of the calls in one distribution as written.

#include "distributions/families.h"
#include "problem/language/distribution_call.h"

namespace retrodict::impl {

/// A call's arguments, sorted by kind.
struct CallParts {
  std::vector<const Expression*> positional;
  std::vector<std::pair<double, const Expression*>> quantiles;
  const Expression *lower = nullptr, *upper = nullptr;
};

class CallArguments {
 public:
  CallArguments(Scope& within, const Subject& whose) : scope(within), subject(whose) {}

  [[noreturn]] void refuse(const SourceLocation& place, std::string_view message) const;
  /// `family` gives the arguments' names, and is null where they have none.
  CallParts sort(const Expression& call, const Family* family) const;
  /// Refuses the call unless it gives each of the family's arguments.
  void require_all(const Expression& call, const Family& family, const CallParts& parts) const;
  /// An element-wise argument, without the elements whose observations are missing.
  Node argument(const Expression& expression);
  /// Of a constant that `argument` gave.
  void check_range(Node node, const Family::Argument& rule, const SourceLocation& place) const;

  Scope& scope;
  const Subject& subject;
  Operand form;  ///< the shape, labels and uses of the arguments so far

 private:
  Operand over_declared_rows(Operand value, const SourceLocation& place) const;
};

/// What a value out of the range should have been; empty if it is within.
std::string_view range_missed(double x, Range range);
/// False only for a constant test that fails somewhere.
bool always(Node test);

}  // namespace retrodict::impl
