#pragma once

// Maps from ℝᵈ onto the supports of priors.

#include "distributions/distribution.h"

namespace retrodict::impl {

/// Nodes that are functions of a parameter, each with its value as a function of coordinates.
/// Besides the parameter itself, they are the pieces whose digits its rounding would lose.
using Pieces = std::vector<std::pair<Node, Node>>;

// Element by element, bounds go by a log or a logit.
Node without_bounds(const Distribution& prior, Node x);
Node within_bounds(const Distribution& prior, Node v);
Pieces pieces_within_bounds(const Distribution& prior, Node x, Node v);
/// log |∂x/∂v|, summed.
Node log_stretch_of_bounds(const Distribution& prior, Node v);

/// A support that is no box. Some of the elements are free, and the others are affine in those.
/// A constrained distribution is that of its free elements, `x` below, which have one coordinate
/// each, `u`.
struct Constraint {
  /// constant + weight × the sum of some free elements
  struct Determined {
    size_t position = 0;  ///< among all the elements
    double constant = 0, weight = 1;
    Indices sources;  ///< among the free ones
  };
  struct Image {
    Pieces pieces;
    Node log_stretch;  ///< log |∂x/∂u|
  };

  std::string rule;                    ///< in words, to follow "must"
  Indices free;                        ///< rising positions among all the elements
  std::vector<Determined> determined;  ///< the rest, in order
  size_t increasing = 0;               ///< where runs of elements increase: their length
  std::function<Node(Node x)> all_elements;
  std::function<Node(Node x)> holds;  ///< one number, 1 or 0; the bounds are tested apart
  std::function<Image(Node x, Node u)> image;
  std::function<Node(Node x)> coordinates;  ///< not finite outside the support
  /// Between standard normal scores and coordinates; unset for an improper prior.
  std::function<Node(Node scores)> from_normal;
  std::function<Node(Node x, Node u)> to_normal;
};

}  // namespace retrodict::impl
