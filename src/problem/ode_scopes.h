#pragma once

// What names mean in the formulas of one solve.

#include "problem/ode_context.h"

namespace retrodict::impl {

/// Thrown for a column of a table in which the group has no rows.
class NoRows : public InputError {
 public:
  using InputError::InputError;
};

/// In a rate, the time's own column stands for the time. In a rate or an event, a column of
/// observations that is level within the group is a scalar. The knots of `interp` keep rows.
class SolveScopes {
 public:
  /// With `usual`, they are those before the start: the names in `steady` have its values, which
  /// are worked out in `usual`.
  SolveScopes(OdeContext& context, const SolveKey& key, SolveScopes* usual = nullptr);
  SolveScopes(const SolveScopes&) = delete;
  SolveScopes& operator=(const SolveScopes&) = delete;

  Scope& rates() { return rates_; }
  /// Also for the start and the initial values.
  Scope& events() { return events_; }
  /// Formulas may use the states from now on.
  void reveal_states() { has_states_ = true; }

  /// A value for each element of a state, of which there are `size` if that is known.
  Node state_value(Scope& scope, const ConfigNode& entry, std::optional<size_t> size);
  /// As in `events`, but a column need have a value only in the `wanted` rows.
  Operand evaluate_at_rows(const ConfigNode& entry, const std::vector<bool>& wanted);
  /// The rows of the whole table that this solve sees.
  Indices rows_in(const Datum& datum);
  /// Whether a node changes during a solve.
  bool moves(Node node) const;

 private:
  enum class View { rates, events, knots };

  Scope& scope_of(View view);
  Scope::Rules rules(View view);
  std::optional<Operand> own_name(View view, const std::string& name, const SourceLocation& place);
  Operand evaluate_filled(const ConfigNode& entry, const std::vector<bool>& wanted);
  Operand cut(const Datum& datum, const Indices& rows, bool scalar);
  void refuse_ungrouped_rows(const Datum& datum);
  Operand column(View view, const Datum& datum, const SourceLocation& place);

  OdeContext& context_;
  const SolveKey& key_;
  SolveScopes* usual_;
  Graph& graph_;
  std::deque<Datum> parts_;
  std::set<const Datum*> varying_;
  Scope knots_, events_, rates_;
  bool has_states_ = false;
};

}  // namespace retrodict::impl
