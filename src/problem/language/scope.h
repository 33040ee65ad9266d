#pragma once

// Gives formulas their meaning, by resolving names on demand.

#include <set>

#include "formula/inexact.h"
#include "formula/syntax.h"
#include "problem/language/user_functions.h"
#include "problem/language/value.h"

namespace retrodict::impl {

/// Gives the value of a name, or nothing if it is not one of its own.
using Lookup =
    std::function<std::optional<Operand>(const std::string& name, const SourceLocation& place)>;

/// Thrown for a name that only other candidates define.
class AbsentName : public InputError {
 public:
  using InputError::InputError;
};

using NamedValue = std::pair<std::string, Operand>;

/// What one candidate's formulas can name.
struct Names {
  Graph& graph;
  const Sources& sources;
  std::string candidate;
  std::map<std::string, const ConfigNode*> formulas;
  Lookup parameter;
  std::vector<std::string> others;  ///< parameters, states and outputs: for suggestions
  std::set<std::string> of_rivals;
  std::set<std::string> of_forward_model;  ///< states and outputs
  std::set<const ConfigNode*> used;        ///< the formulas that some scope has needed
  std::set<std::string> read;              ///< the names that some formula has used
  size_t depth = 0;
  std::vector<NamedValue> labelled;  ///< the parameters that have an element for each group
  std::vector<Warning> remarks;      ///< on what the formulas say, and may not mean
  UserFunctions functions;
  size_t calls = 0;           ///< of those, so far
  size_t open_variables = 0;  ///< of the roots and integrals that are being worked out
  std::map<std::string, const ConfigNode*> of_recurrence;  ///< its states
  /// Set during a prediction. It gives `from`, the value of `source`, elements along one axis for
  /// the groups of `index` that the data lack.
  std::function<void(const Expression& source, Operand& from, size_t axis, const Operand& index)>
      add_new_groups;
  size_t least_field = std::numeric_limits<size_t>::max();  ///< see FieldRule

  /// The names in a formula, and in the formulas, functions and recurrence that it uses in turn.
  std::set<std::string> reached_from(const Expression& expression) const;
  std::set<std::string> reached_from(const std::string& name) const;
  bool is_function(const std::string& name) const;
  bool is_forward_output(const std::string& name) const;
  /// Unless it has been made already.
  void remark(Warning warning);
};

/// One view of those names. The main one sees whole columns; an ODE's rates and a prediction
/// each have their own, in which the same formulas have other values.
class Scope {
 public:
  struct Rules {
    Lookup first;  ///< asked before anything else
    /// How a column or a constant is seen; unset for as it is.
    std::function<Operand(const Datum&, const SourceLocation&)> column;
    /// Where set, what is taken as a whole (`mean(x)`, `x[1]`, the knots of `interp`) comes from
    /// that scope, and so from the data's own rows.
    Scope* whole = nullptr;
    Scope* knots = nullptr;  ///< where set, it gives `interp` its knots and values instead
    Node time;  ///< an ODE's, which `t` names; what uses it is never taken from `whole`
    std::function<bool(const std::string&)> is_local;  ///< further names of which that holds
    /// Asked first for the value of each call and index.
    std::function<std::optional<Operand>(const Expression&)> outside;
    Scope* base = nullptr;      ///< of a scope inside a call: the one where the outermost stands
    bool sees_formulas = true;  ///< not so in a function, where a formula's name may be an argument
  };
  Scope(Names& names, Rules rules) : names_(names), rules_(std::move(rules)) {}

  Names& names() const { return names_; }
  Graph& graph() const { return names_.graph; }
  /// The scope that sees the data's own rows: this one, unless the rules name another.
  Scope& whole() { return rules_.whole != nullptr ? rules_.whole->whole() : *this; }
  Scope* knots() const { return rules_.knots; }
  Scope& base() { return rules_.base != nullptr ? *rules_.base : *this; }
  bool sees_formulas() const { return rules_.sees_formulas; }
  /// Whether the name has no counterpart in the scope that sees the data's own rows.
  bool is_local(const std::string& name) const;
  /// Whether to take it from that scope. A sum of states is not.
  bool belongs_to_whole(const Expression& expression) const;

  Operand evaluate(const Expression& expression);
  /// A formula in quotes, a number, or a list of numbers.
  Operand evaluate(const ConfigNode& entry);
  Operand lookup(const std::string& name, const SourceLocation& place);
  /// The same, but a sparse matrix or a kernel may be left unformed.
  Operand evaluate_implicit(const Expression& expression);
  Operand lookup_implicit(const std::string& name, const SourceLocation& place);

  Inexact states;  ///< an ODE's, as this scope sees them

 private:
  Operand resolve(const std::string& name, const SourceLocation& place);
  Operand datum_value(const Datum& datum, const SourceLocation& place) const;
  Operand evaluate_call(const Expression& call);
  Operand evaluate_built_in(const Expression& call);
  Operand evaluate_index(const Expression& index);
  Operand evaluate_range(const Expression& range);
  Operand evaluate_parts(const Expression& expression);

  Names& names_;
  Rules rules_;
  std::map<std::string, Operand> known_;
  std::vector<std::string> open_;  ///< names being worked out, the outermost first
};

}  // namespace retrodict::impl
