#include "problem/target/block_map.h"

#include "distributions/rows.h"

namespace retrodict::impl {
namespace {

/// RowFactors has a number of nodes that grows as the cube of this. Wider rows stay non-centred.
constexpr size_t kWidestPulledRow = 12;

BlockMap elementwise_map(const Distribution& prior, size_t size, const DataPull* data) {
  Graph& graph = prior.scale.graph();
  Node spread = prior.scale;
  Node shift = graph.constant(0);
  if (data != nullptr) {
    const Node precision = graph.constant(data->precision);
    spread = prior.scale / sqrt(1 + precision * square(prior.scale));
    shift = square(spread) * (graph.constant(data->pull) - precision * prior.location);
  }
  return {[=](Node u) { return shift + spread * u; },
          [=](Node offset) { return (offset - shift) / spread; }, total(log(spread), size)};
}

/// With prior covariance L Lᵀ and B Bᵀ = I + Lᵀ H L, the white vector is B⁻ᵀ (u + B⁻¹ Lᵀ (b − H
/// m)).
BlockMap joint_map(const Distribution& prior, size_t n, const DataPull* data) {
  const Node factor = prior.factor;
  Graph& graph = factor.graph();
  BlockMap map{.from_offset = [=](Node offset) { return solve_lower(factor, offset, n); },
               .log_stretch = sum(log(diagonal(factor, n))),
               .to_white = [](Node u) { return u; }};
  if (data != nullptr) {
    const Node precision = graph.constant(data->precision);
    const Node upper = transpose(factor, n, n);
    const Node root = cholesky(graph.constant(Matrix::identity(n).values()) +
                                   matmul(upper, matmul(precision, factor, n, n, n), n, n, n),
                               n);
    const Node pull =
        graph.constant(data->pull) - matmul(precision, spread(prior.location, n), n, n, 1);
    const Node shift = solve_lower(root, matmul(upper, pull, n, n, 1), n);
    map.to_white = [=](Node u) { return solve_lower(root, u + shift, n, true); };
    map.from_offset = [=](Node offset) {
      return matmul(transpose(root, n, n), solve_lower(factor, offset, n), n, n, 1) - shift;
    };
    map.log_stretch = map.log_stretch - sum(log(diagonal(root, n)));
  }
  map.to_offset = [=, white = map.to_white](Node u) { return matmul(factor, white(u), n, n, 1); };
  return map;
}

/// A Cholesky factor B for each row of a parameter. Each entry is a node that runs over the rows,
/// so the graph does not grow with their number.
class RowFactors {
 public:
  /// Each row of `matrices` is one matrix, `width` by `width`.
  RowFactors(const RowVectors& matrices, size_t width) : entries_(width) {
    for (size_t i = 0; i < width; ++i) {
      for (size_t j = 0; j <= i; ++j) {
        Node rest = matrices.columns(i * width + j, 1).values;
        for (size_t k = 0; k < j; ++k) rest = rest - entries_[i][k] * entries_[j][k];
        entries_[i].push_back(i == j ? sqrt(rest) : rest / entries_[j][j]);
      }
    }
  }

  /// B⁻¹ x
  Node solve(Node x) const {
    std::vector<RowVectors> y = split(x);
    for (size_t i = 0; i < y.size(); ++i) {
      for (size_t k = 0; k < i; ++k) y[i].values = y[i].values - entries_[i][k] * y[k].values;
      y[i].values = y[i].values / entries_[i][i];
    }
    return join_columns(y).values;
  }

  /// B⁻ᵀ x
  Node solve_transposed(Node x) const {
    std::vector<RowVectors> y = split(x);
    for (size_t i = y.size(); i-- > 0;) {
      for (size_t k = i + 1; k < y.size(); ++k)
        y[i].values = y[i].values - entries_[k][i] * y[k].values;
      y[i].values = y[i].values / entries_[i][i];
    }
    return join_columns(y).values;
  }

  /// Bᵀ x
  Node multiply_transposed(Node x) const {
    std::vector<RowVectors> y = split(x);
    for (size_t i = 0; i < y.size(); ++i) {
      y[i].values = entries_[i][i] * y[i].values;
      for (size_t k = i + 1; k < y.size(); ++k)
        y[i].values = y[i].values + entries_[k][i] * y[k].values;
    }
    return join_columns(y).values;
  }

  Node log_determinant() const {
    Node logs = log(entries_[0][0]);
    for (size_t i = 1; i < entries_.size(); ++i) logs = logs + log(entries_[i][i]);
    return sum(logs);
  }

 private:
  std::vector<RowVectors> split(Node x) const {
    std::vector<RowVectors> columns;
    columns.reserve(entries_.size());
    for (size_t k = 0; k < entries_.size(); ++k)
      columns.push_back(RowVectors{x, entries_.size()}.columns(k, 1));
    return columns;
  }

  std::vector<std::vector<Node>> entries_;  ///< the lower triangle
};

/// joint_map for each row, with its own H and b.
BlockMap row_map(const Distribution& prior, size_t size, const DataPull* data) {
  const size_t rows = prior.rows;
  const size_t n = size / rows;
  const Node factor = prior.factor;
  Graph& graph = factor.graph();
  const auto whiten = [=](Node offset) { return whiten_rows(factor, {offset, n}); };
  BlockMap map{.from_offset = whiten,
               .log_stretch = static_cast<double>(rows) * sum(log(diagonal(factor, n))),
               .to_white = [](Node u) { return u; }};
  if (data != nullptr && n <= kWidestPulledRow) {
    const Node precision = graph.constant(data->precision);
    Indices transposed(n * n);
    for (size_t k = 0; k < n * n; ++k) transposed[k] = k % n * n + k / n;
    const Node half =
        RowVectors{matmul(precision, factor, size, n, n), n * n}.columns(transposed).values;
    const RowFactors roots({repeat_row(graph.constant(Matrix::identity(n).values()), rows) +
                                matmul(half, factor, size, n, n),
                            n * n},
                           n);
    Indices repeated(n * n);
    for (size_t k = 0; k < n * n; ++k) repeated[k] = k % n;
    const Node means = RowVectors{spread(prior.location, size), n}.columns(repeated).values;
    const Node pull = graph.constant(data->pull) - RowVectors{precision * means, n}.sums();
    const Node shift = roots.solve(matmul(pull, factor, rows, n, n));
    map.to_white = [=](Node u) { return roots.solve_transposed(u + shift); };
    map.from_offset = [=](Node offset) {
      return roots.multiply_transposed(whiten(offset)) - shift;
    };
    map.log_stretch = map.log_stretch - roots.log_determinant();
  }
  map.to_offset = [=, white = map.to_white](Node u) { return colour_rows(factor, {white(u), n}); };
  return map;
}

}  // namespace

BlockMap block_map(const Distribution& prior, size_t size, const DataPull* data) {
  if (!prior.factor) return elementwise_map(prior, size, data);
  return prior.rows == 1 ? joint_map(prior, size, data) : row_map(prior, size, data);
}

}  // namespace retrodict::impl
