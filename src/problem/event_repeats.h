#pragma once

// `every` and `repeats` of an event.

#include "problem/ode_scopes.h"

namespace retrodict::impl {

/// The further events that follow each of the times in one `at`.
class Repeats {
 public:
  /// `count` is the number of those times. The event may have neither key.
  Repeats(const ConfigNode& event, SolveScopes& scopes, size_t count);

  /// The parts of columns that the two keys use.
  std::vector<const Datum*> uses() const;
  /// The times of the repeats after the event in one row of `times`; no node if no observation
  /// could see one.
  Node times_after(Node times, size_t row, double start, OdeContext& context) const;

 private:
  [[noreturn]] static void refuse(const ConfigNode& entry, const Operand& value, size_t row,
                                  const std::string& message);

  const ConfigNode *every_entry_, *repeats_entry_;
  Operand every_, repeats_;
};

}  // namespace retrodict::impl
