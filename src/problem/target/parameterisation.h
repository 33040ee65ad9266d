#pragma once

// Coordinates for a candidate's parameters that range over all of ℝᵈ. Bounds go by a log or a
// logit, and a constraint by its own map. A prior whose location or scale is random is then
// standardised, and so is a joint normal one: its coordinates are those of its posterior given its
// hyperparameters, as far as that is known. With nothing known of the data they are the non-centred
// ones; with strong data they are the centred ones. Either way no funnel is left.

#include "problem/model.h"

namespace retrodict::impl {

/// What the data say about one parameter, with its bounds taken away: the log-likelihood is near
/// pullᵀv − ½ vᵀ precision v. For a joint prior the precision is a matrix for each of its rows, and
/// else a diagonal.
struct DataPull {
  Vector precision, pull;
};

struct ParameterisationChoice {
  Variant variant;
  bool with_jacobian = true;
  bool standardises = true;
  std::map<size_t, DataPull> pulls;       ///< by position among the parameters
  std::shared_ptr<ForwardModel> forward;  ///< in place of the model's own, if set
};

/// Whether a parameter's coordinates depend on hyperparameters.
bool has_random_location_or_scale(const Parameter& parameter);

/// All but the constructor's arguments are nodes of the model's graph. With no parameters, the
/// nodes for points have one element, which means nothing.
class Parameterisation {
 public:
  Parameterisation(const Model& model, const ParameterisationChoice& choice);

  Node point;                                ///< an input: the coordinates
  std::vector<Node> blocks;                  ///< its parts, by parameter
  Node parameters, log_jacobian, log_prior;  ///< functions of `point`

  /// Functions of the parameters as functions of `point`.
  std::vector<Node> at_point(const std::vector<Node>& nodes) const;
  /// The coordinates and the log Jacobian at given parameters.
  std::vector<Node> from_parameters(Node values) const;
  Node from_normal(Node normals) const;
  Node to_normal() const;

 private:
  /// One parameter's part of the map, as functions of its own node and its hyperparameters'.
  struct Inverse {
    Node block, log_jacobian;
  };
  /// Adds a parameter to `replacements_`, and gives its log Jacobian.
  Node place(size_t index, const ParameterisationChoice& choice);
  Node place_constrained(size_t index);
  Node coordinates_at(const std::map<Node, Node>& values) const;

  const Model& model_;
  bool own_parameters_;
  std::map<Node, Node> replacements_;
  std::vector<Inverse> inverses_;
};

}  // namespace retrodict::impl
