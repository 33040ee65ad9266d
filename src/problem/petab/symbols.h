#pragma once

// The values of a PEtab problem's identifiers, as nodes of one candidate's graph.

#include "problem/candidate_spec.h"
#include "problem/language/scope.h"
#include "problem/petab/definition.h"

namespace retrodict::impl::petab {

/// A PEtab problem under one candidate, whose parameters, formulas and constants take the place of
/// the model's own values.
struct Context {
  Context(const Definition& given, const CandidateSpec& spec, Scope& outer);

  bool is_given(const std::string& name) const;
  /// Whether a formula gives a variable's value at every moment.
  bool is_algebraic(const Variable& variable) const;

  const Definition& definition;
  Scope& scope;
  std::set<std::string> parameters;
  std::map<std::string, const ConfigNode*> formulas;
  size_t depth = 0;  ///< of the formulas that are being worked out
};

/// The identifiers at one moment, or at each of several: a node has one element, or one for each.
class Symbols {
 public:
  struct Rules {
    std::function<Node(const SourceLocation&)> time;
    /// The value of a variable that is not algebraic.
    std::function<Node(Symbols&, size_t variable, const SourceLocation&)> held;
    /// Asked first for a name of the tables' formulas; it may give no node.
    std::function<Node(Symbols&, const Math& name)> first;
  };
  Symbols(Context& context, Rules rules) : context_(context), rules_(std::move(rules)) {}

  Node value(const Math& math);
  Node variable(size_t index, const SourceLocation& place);
  /// The candidate's own value for a name, or no node.
  Node given(const std::string& name, const SourceLocation& place);
  /// A variable's value, from that of its state.
  Node from_state(size_t index, Node state, const SourceLocation& place);
  /// The rate of change of a variable's state.
  Node state_rate(size_t index);
  /// Works out a named value once, and refuses one that needs itself.
  Node once(const std::string& name, const SourceLocation& place,
            const std::function<Node()>& find);

 private:
  using Arguments = std::map<std::string, Node>;
  Node value(const Math& math, const Arguments* arguments);
  Node named(const Math& name);
  Node call(const Math& call, const Arguments* arguments);
  Node rate_of(const Math& call);
  Node of_formula(const ConfigNode& entry);
  Graph& graph() const { return context_.scope.graph(); }

  Context& context_;
  Rules rules_;
  std::map<std::string, Node> known_;  ///< with no node while it is being worked out
  size_t calls_ = 0;
};

}  // namespace retrodict::impl::petab
