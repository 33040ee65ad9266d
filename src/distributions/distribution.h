#pragma once

// A distribution is a set of recipes for graph nodes, so its density runs on the vector tape and
// has exact derivatives like any formula.

#include <optional>
#include <utility>

#include "formula/build.h"

namespace retrodict::impl {

/// log P(X ≤ x) and log P(X > x). Keeping both keeps each accurate far into its own tail.
struct Tails {
  Node below, above;
  Node score;  ///< the standard normal value with the same tails, where that comes for free
};

/// Nodes whose element-wise sum is a log density. Kept apart, those that do not vary from element
/// to element stay out of the loop.
using Terms = std::vector<Node>;

/// Σ weight × ∂argument: one row, for each element, of a square root of the Fisher information.
struct InformationTerm {
  Node argument, weight;
};
using InformationRow = std::vector<InformationTerm>;

struct Constraint;
struct FieldLaw;

struct Distribution {
  Node lower, upper;  ///< of the support; unset where there is no bound
  /// Valid inside the support; NaN for an argument out of its range.
  std::function<Terms(Node x)> log_density;
  std::function<Tails(Node x)> tails;            ///< unset for a joint or improper distribution
  std::function<Node(const Tails& p)> quantile;  ///< unset if improper or constrained
  /// log x and log(1 − x) at a quantile, for a law with mass where x rounds to 0 or 1.
  std::function<std::pair<Node, Node>(const Tails& p)> log_quantile;
  Node centre;  ///< the location, or else the mean or the median
  std::optional<std::vector<InformationRow>> information;
  /// Where a change of the arguments only shifts and stretches x, or log x for a positive x.
  Node location, scale;
  Node factor;  ///< of a joint normal distribution: the Cholesky factor of its covariance
  std::function<Node(Node x)> residual;  ///< for Gaussian noise: (centre − x) / scale, whitened
  std::shared_ptr<const Constraint> constraint;  ///< of a prior whose support is no box
  size_t rows = 1;     ///< of a joint distribution: independent vectors, which share any `factor`
  bool joint = false;  ///< its elements are not independent, so only the sum of its terms counts
  bool discrete = false;
  std::shared_ptr<const FieldLaw> field;  ///< of a joint normal prior whose matrix is not formed

  bool proper() const;
};

Node add_terms(const Terms& terms);
/// 0 inside the support and −∞ outside; no term where there is no bound.
Terms support_terms(const Distribution& distribution, Node x);

// Distributions made from others. A bound may be unset.
Distribution truncated(const Distribution& base, Node lower, Node upper);
/// An observation at or beyond a limit has the probability of lying there. `valid` says where the
/// base's arguments are in range, which its tails do not check.
Distribution censored(const Distribution& base, Node lower, Node upper, Node valid);
/// The weights are normalised.
Distribution mixture(std::vector<Node> weights, const std::vector<Distribution>& parts);
/// 0 with probability `p`, and otherwise a count from `base`.
Distribution zero_inflated(Node p, const Distribution& base);
/// Independent rows. `covariance` has size² elements, and `mean` one or rows × size.
Distribution multi_normal(Node mean, Node covariance, size_t size, size_t rows = 1);
Distribution flat(Node lower, Node upper);

}  // namespace retrodict::impl
