#pragma once

// One candidate, checked and turned into nodes that are functions of its parameters.

#include "distributions/distribution.h"
#include "problem/forward_section.h"
#include "problem/observation.h"
#include "problem/recipe.h"
#include "problem/workshop.h"

namespace retrodict::impl {

struct Parameter {
  std::string name;
  Value value;  ///< its node is an input
  Distribution prior;
  Place place;
  Vector start;  ///< empty where the user gave none
};

using NamedValue = std::pair<std::string, Value>;

/// Whoever uses its nodes or its scope holds the graph's mutex.
class Model {
 public:
  /// Throws InputError.
  Model(std::shared_ptr<Workshop> shared, Recipe given);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  const std::shared_ptr<Workshop> workshop;
  const Recipe recipe;
  Names names;
  Scope scope;

  std::vector<Parameter> parameters;  ///< the random ones, in the order reported
  Indices order;                      ///< of those, each after all that its prior depends on
  std::vector<NamedValue> fixed, derived;
  std::vector<Observation> observations;
  Node extra_log_density;  ///< the likelihood's `log_density`, if any
  Node log_likelihood;
  std::optional<ForwardPart> forward;

  Graph& graph() const { return workshop->graph; }
  size_t dimension() const;
  std::vector<Node> parameter_nodes() const;
  std::vector<std::string> parameter_names() const;
  /// Replacements that take the parameters from consecutive elements of `all`.
  std::map<Node, Node> parameters_from(Node all) const;

 private:
  void register_names();
  std::optional<Value> declare(const std::string& name);
  Value declare_random(const Entry& entry, const Entry& law, Value form);
  Value declared_form(const Entry& entry);
  void order_parameters();
  void read_starts();
  void read_likelihood();
  void read_derived();

  std::unique_ptr<ForwardSection> section_;
  std::map<std::string, const Entry*> entries_;
  std::map<std::string, Value> declared_;
};

}  // namespace retrodict::impl
