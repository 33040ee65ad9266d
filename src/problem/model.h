#pragma once

// One candidate, checked and turned into nodes that are functions of its parameters.

#include "distributions/distribution.h"
#include "problem/build_context.h"
#include "problem/candidate_spec.h"
#include "problem/forward_section.h"
#include "problem/observation.h"
#include "problem/recurrence/recurrence.h"

namespace retrodict::impl {

class FieldModel;

struct Parameter {
  std::string name;
  Operand value;  ///< its node is an input: under a constraint, the free elements alone
  Distribution prior;
  SourceLocation place;
  Vector start;   ///< empty where the user gave none
  Operand whole;  ///< as formulas see it
};

/// Whoever uses its nodes or its scope holds the graph's mutex.
class Model {
 public:
  /// Throws InputError.
  Model(std::shared_ptr<BuildContext> shared, CandidateSpec given);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  const std::shared_ptr<BuildContext> build;
  const CandidateSpec spec;
  std::shared_ptr<Budget> budget = build->setup.budget;  ///< which its runs count against
  Names names;
  Scope scope;
  Recurrence recurrence{*this, scope};

  std::vector<Parameter> parameters;  ///< the random ones, in the order reported
  Indices order;                      ///< of those, each after all that its prior depends on
  std::vector<NamedValue> fixed, derived;
  std::vector<Observation> observations;
  Node extra_log_density;  ///< the likelihood's `log_density`, if any
  Node log_likelihood;
  Node penalty;  ///< the sum of [penalty], if any
  std::optional<ForwardPart> forward;
  mutable std::optional<double> likelihood_bound;  ///< once most_log_likelihood has found it
  std::shared_ptr<const FieldModel> field;  ///< that has been integrated out: see problem/field

  Graph& graph() const { return build->graph; }
  size_t dimension() const;
  /// The words for a datum that lies outside a fixed support, or null.
  const std::string* impossible_datum() const;
  std::vector<Node> parameter_nodes() const;
  /// Equal for models that have the same parameters and likelihood.
  std::vector<Node> likelihood_identity() const;
  std::vector<std::string> parameter_names() const;
  /// Replacements that take the parameters from consecutive elements of `all`.
  std::map<Node, Node> parameters_from(Node all) const;

 private:
  void register_names();
  std::optional<Operand> declare(const std::string& name);
  Operand declare_random(const ConfigNode& entry, const ConfigNode& law);
  void order_parameters();
  void read_starts();
  void read_likelihood();
  void read_derived();

  std::unique_ptr<ForwardSection> section_;
  std::map<std::string, const ConfigNode*> entries_;
  std::map<std::string, Operand> declared_;
};

}  // namespace retrodict::impl
