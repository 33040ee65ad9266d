#include "distributions/field_law.h"

#include <cmath>

namespace retrodict::impl {
namespace {

Node correlation_at(Correlation shape, Node squared) {
  if (shape == Correlation::rbf) return exp(-0.5 * squared);
  if (shape == Correlation::matern12) return exp(-sqrt(squared));
  const Node r = sqrt((shape == Correlation::matern32 ? 3 : 5) * squared);
  return (shape == Correlation::matern32 ? 1 + r : 1 + r + (5.0 / 3) * squared) * exp(-r);
}

/// For each pair of points, the square of their distance over the length.
Node squared_distances(const KernelNode& kernel, Node length) {
  const size_t count = kernel.size();
  const auto gaps = [&](size_t dimension) {
    Indices left;
    Indices right;
    for (size_t pair = 0; pair < count * count; ++pair) {
      left.push_back(pair / count * kernel.dimensions + dimension);
      right.push_back(pair % count * kernel.dimensions + dimension);
    }
    return square(gather(kernel.points, left) - gather(kernel.points, right));
  };
  const bool shared = length.size() == 1;
  Node squared = length.graph().constant(0);
  for (size_t k = 0; k < kernel.dimensions; ++k)
    squared = squared + (shared ? gaps(k) : gaps(k) * (1 / square(slice(length, k, 1))));
  return shared ? squared * (1 / square(length)) : squared;
}

}  // namespace

Node KernelNode::dense() const {
  Node total = nugget ? diagonal_matrix(spread(nugget, size())) : points.graph().constant(0);
  for (const Term& term : terms)
    total =
        total + term.variance * correlation_at(term.shape, squared_distances(*this, term.length));
  return total;
}

Node FieldLaw::settings() const {
  if (const auto* precision = std::get_if<SparseNode>(&matrix.form))
    return concatenate({precision->factor, precision->scaled_values()});
  const auto& kernel = std::get<KernelNode>(matrix.form);
  std::vector<Node> parts{kernel.nugget ? kernel.nugget : mean.graph().constant(0)};
  for (const KernelNode::Term& term : kernel.terms)
    append(parts, {term.variance, spread(abs(term.length), kernel.dimensions)});
  return concatenate(parts);
}

Distribution field_distribution(const FieldLaw& law) {
  // Its terms show only what it depends on.
  return {
      .log_density =
          [law](Node x) { return Terms{kNaN * (sum(x) + sum(law.mean) + sum(law.settings()))}; },
      .centre = law.mean,
      .joint = true,
      .field = std::make_shared<FieldLaw>(law)};
}

Node dense_inverse(Node matrix, size_t size) {
  const Node root = solve_lower(cholesky(matrix, size),
                                matrix.graph().constant(Matrix::identity(size).values()), size);
  return matmul(transpose(root, size, size), root, size, size, size);
}

}  // namespace retrodict::impl
