#pragma once

#include "methods/approximation.h"

namespace retrodict::impl {

/// A posterior with Gaussian noise as a sum of squares. Its coordinates are the prior's normal
/// scores, in which any proper prior is N(0, I).
class LeastSquares {
 public:
  static bool serves(const Target& target);
  /// Throws InputError, naming `method` and others that would do, unless it serves the target.
  LeastSquares(TargetPtr target, std::string_view method, const Budget& budget);

  size_t dimension() const { return target_->dimension(); }
  /// The user's [start], or else the prior's centre.
  Vector start() const;
  /// Equally weighted copies of the prior, with their means scattered over it.
  std::vector<Component> starting_mixture(size_t count, Random random) const;

  Evaluation evaluate(const Matrix& scores) const;

  /// The rows F whose ½|F|² stands for −log-likelihood near a centre, a column for each point.
  /// The centre is the average of the points with `centre_weights`, and `spread_weight` times the
  /// squared distances from it add up to the current variance.
  ///
  /// With a known noise these are the residuals. Otherwise −log-likelihood = ½|r|² + n·s, where s
  /// is the mean log noise scale. The residuals are then taken at the centre's s, and one more row
  /// draws s to its best value given them. The gradient at the centre stays exact.
  ///
  /// Residuals that far outnumber the points are first rotated onto as many rows as there are
  /// points, which keeps every length and angle among the columns.
  Matrix data_rows(const Evaluation& found, const Vector& centre_weights,
                   double spread_weight) const;

  /// How many rows those stand for.
  size_t data_count() const;

  /// Makes a mixture over the scores the answer.
  void conclude(Approximation& answer, std::vector<Component> components,
                const Context& context) const;

 private:
  TargetPtr target_;
  const Budget& budget_;
};

/// −log posterior, up to a constant, at each point; +∞ where the model failed.
Vector potentials(const Evaluation& found);

}  // namespace retrodict::impl
