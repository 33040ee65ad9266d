#include "formula/sparse.h"

#include <algorithm>
#include <numeric>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

Node places_node(Graph& graph, const Indices& places) {
  return graph.constant(Vector(places.begin(), places.end()));
}

Indices entry_columns(const SparsePattern& pattern) {
  return {pattern.columns.begin(), pattern.columns.end()};
}

/// Entries on their way to a matrix. Constants stay out of the graph, which would keep every step.
struct EntryList {
  Indices rows, columns;
  Vector constants;
  Node node;  ///< in their place

  void take(Node values, const Indices& chosen) {
    if (values.is_constant()) {
      constants = pick(values.values(), chosen);
    } else {
      node = gather(values, chosen);
    }
  }

  void take_products(Node a, const Indices& from_a, Node b, const Indices& from_b) {
    if (!a.is_constant() || !b.is_constant()) {
      node = times(gather(a, from_a), gather(b, from_b));
      return;
    }
    take(a, from_a);
    for (size_t e = 0; e < constants.size(); ++e) constants[e] *= b.values()[from_b[e]];
  }

  SparseNode assemble(size_t height, size_t width, Node factor) {
    Graph& graph = factor.graph();
    if (rows.empty()) *this = {{0}, {0}, {0.0}};
    if (!node) {
      const SparseMatrix matrix =
          SparseMatrix::from_entries(height, width, rows, columns, constants);
      return {matrix.pattern, graph.constant(matrix.values), factor};
    }
    const Assembly assembly = assemble_pattern(height, width, rows, columns);
    return {assembly.pattern,
            scatter(node, places_node(graph, assembly.places), assembly.pattern->entries()),
            factor};
  }
};

}  // namespace

SparseNode SparseNode::constant(const SparseMatrix& matrix, Graph& graph) {
  return {matrix.pattern, graph.constant(matrix.values), graph.constant(1)};
}

SparseNode SparseNode::from_dense(Node matrix, size_t rows) {
  const size_t cols = matrix.size() / rows;
  EntryList list;
  Indices kept;
  for (size_t e = 0; e < matrix.size(); ++e) {
    if (matrix.is_constant() && matrix.values()[e] == 0) continue;
    list.rows.push_back(e / cols);
    list.columns.push_back(e % cols);
    kept.push_back(e);
  }
  list.take(matrix, kept);
  return list.assemble(rows, cols, matrix.graph().constant(1));
}

SparseNode SparseNode::diagonal(Node entries) {
  return {std::make_shared<SparsePattern>(SparsePattern::identity(entries.size())), entries,
          entries.graph().constant(1)};
}

Node SparseNode::scaled_values() const {
  return row_scales ? times(values, gather(row_scales, pattern->entry_rows())) : values;
}

Node SparseNode::dense() const {
  Indices places = pattern->entry_rows();
  for (size_t e = 0; e < places.size(); ++e) places[e] = places[e] * cols() + pattern->columns[e];
  return scatter(factor * scaled_values(), places_node(values.graph(), places), rows() * cols());
}

SparseNode scale_rows(SparseNode a, Node scales) {
  if (scales.size() == 1) {
    a.factor = a.factor * scales;
  } else {
    a.row_scales = a.row_scales ? times(a.row_scales, scales) : scales;
  }
  return a;
}

SparseNode operator+(const SparseNode& a, const SparseNode& b) {
  const bool shared = a.factor == b.factor;
  const Node first = shared ? a.scaled_values() : a.factor * a.scaled_values();
  const Node second = shared ? b.scaled_values() : b.factor * b.scaled_values();
  const Node factor = shared ? a.factor : first.graph().constant(1);
  if (*a.pattern == *b.pattern) return {a.pattern, first + second, factor};
  EntryList list{a.pattern->entry_rows(), entry_columns(*a.pattern)};
  append(list.rows, b.pattern->entry_rows());
  append(list.columns, entry_columns(*b.pattern));
  if (first.is_constant() && second.is_constant()) {
    list.constants = first.values();
    append(list.constants, second.values());
  } else {
    list.node = concatenate({first, second});
  }
  return list.assemble(a.rows(), a.cols(), factor);
}

SparseNode transpose(const SparseNode& a) {
  const Node values = a.scaled_values();
  EntryList list{entry_columns(*a.pattern), a.pattern->entry_rows()};
  if (values.is_constant()) {
    list.constants = values.values();
  } else {
    list.node = values;
  }
  return list.assemble(a.cols(), a.rows(), a.factor);
}

Node diagonal(const SparseNode& a) {
  Indices places = a.pattern->entry_rows();  // those off the diagonal go to a place beyond it
  for (size_t e = 0; e < places.size(); ++e)
    places[e] = places[e] == a.pattern->columns[e] ? places[e] : a.rows();
  const Node sums = scatter(a.scaled_values(), places_node(a.values.graph(), places), a.rows() + 1);
  return a.factor * slice(sums, 0, a.rows());
}

Node product(const SparseNode& a, Node vector) {
  const Node sums = scatter(a.values * gather(vector, entry_columns(*a.pattern)),
                            places_node(vector.graph(), a.pattern->entry_rows()), a.rows());
  return a.factor * (a.row_scales ? a.row_scales * sums : sums);
}

Node multiple_of_identity(const SparseNode& matrix) {
  if (!matrix.values.is_constant() || matrix.row_scales ||
      *matrix.pattern != SparsePattern::identity(matrix.rows()))
    return {};
  const Vector& values = matrix.values.values();
  return std::ranges::count(values, values[0]) == std::ssize(values) ? values[0] * matrix.factor
                                                                     : Node{};
}

std::optional<SparseNode> product(const SparseNode& a, const SparseNode& b, size_t most) {
  const SparsePattern &left = *a.pattern, &right = *b.pattern;
  size_t count = 0;
  for (const size_t inner : left.columns) count += right.starts[inner + 1] - right.starts[inner];
  if (count > most) return std::nullopt;
  if (const Node multiple = multiple_of_identity(b))
    return SparseNode{a.pattern, a.values, a.factor * multiple, a.row_scales};
  EntryList list;
  Indices from_left, from_right;
  for (Indices* entries : {&list.rows, &list.columns, &from_left, &from_right})
    entries->reserve(count);
  for (size_t i = 0; i < left.rows(); ++i) {
    for (size_t p = left.starts[i]; p < left.starts[i + 1]; ++p) {
      for (size_t q = right.starts[left.columns[p]]; q < right.starts[left.columns[p] + 1]; ++q) {
        list.rows.push_back(i);
        list.columns.push_back(right.columns[q]);
        from_left.push_back(p);
        from_right.push_back(q);
      }
    }
  }
  if (count > 0) list.take_products(a.values, from_left, b.scaled_values(), from_right);
  SparseNode result = list.assemble(a.rows(), b.cols(), a.factor * b.factor);
  result.row_scales = a.row_scales;
  return result;
}

SparseNode kronecker(const SparseNode& a, const SparseNode& b) {
  const Indices outer_rows = a.pattern->entry_rows(), inner_rows = b.pattern->entry_rows();
  EntryList list;
  Indices from_outer, from_inner;
  for (size_t p = 0; p < outer_rows.size(); ++p) {
    for (size_t q = 0; q < inner_rows.size(); ++q) {
      list.rows.push_back(outer_rows[p] * b.rows() + inner_rows[q]);
      list.columns.push_back(a.pattern->columns[p] * b.cols() + b.pattern->columns[q]);
      from_outer.push_back(p);
      from_inner.push_back(q);
    }
  }
  list.take_products(a.scaled_values(), from_outer, b.scaled_values(), from_inner);
  return list.assemble(a.rows() * b.rows(), a.cols() * b.cols(), a.factor * b.factor);
}

namespace {

/// Works forward through the graph: each step is a sparse matrix, times that of its argument.
class JacobianBuilder {
 public:
  JacobianBuilder(Node input, size_t most) : graph_(input.graph()), most_(most) {
    known_[input] = SparseNode::diagonal(graph_.constant(Vector(input.size(), 1.0)));
  }

  std::optional<SparseNode> of(Node output) {
    const Node input = known_.begin()->first;
    for (const Node node : ancestors({output}, {input})) {
      if (node == input ||
          std::ranges::none_of(node.arguments(), [&](Node x) { return varies(x); }))
        continue;
      std::optional<SparseNode> matrix = step(node);
      if (!matrix) return std::nullopt;
      known_[node] = std::move(*matrix);
    }
    if (varies(output)) return known_.at(output);
    return EntryList().assemble(output.size(), input.size(), graph_.constant(1));
  }

 private:
  bool varies(Node node) const { return known_.contains(node); }

  /// The matrix with a 1 at each of these places, times that of x.
  std::optional<SparseNode> moved(Indices to, Indices from, size_t height, Node x) const {
    const size_t count = to.size();
    EntryList list{std::move(to), std::move(from), Vector(count, 1.0)};
    return product(list.assemble(height, x.size(), graph_.constant(1)), known_.at(x), most_);
  }

  static Indices counting(size_t count, size_t first = 0) {
    Indices all(count);
    std::iota(all.begin(), all.end(), first);
    return all;
  }

  std::optional<SparseNode> spread_to(Node x, size_t size) const {
    return x.size() == size ? known_.at(x) : moved(counting(size), Indices(size), size, x);
  }

  std::optional<SparseNode> step(Node y) const {
    const Node a = y.argument(0), b = y.arguments().back();
    const size_t size = y.size();
    if (y.op() == Op::concatenate) return joined(y);
    if (is_elementwise(y.op())) return elementwise(y.op(), a, b, size);
    if (y.op() == Op::sum) return moved(Indices(a.size()), counting(a.size()), 1, a);
    if (varies(a) == varies(b)) return std::nullopt;
    if (y.op() == Op::matmul || y.op() == Op::dot) return multiplied(y);
    if ((y.op() != Op::gather && y.op() != Op::scatter) || !b.is_constant()) return std::nullopt;
    const Indices places(b.values().begin(), b.values().end());
    return y.op() == Op::gather ? moved(counting(size), places, size, a)
                                : moved(places, counting(a.size()), size, a);
  }

  std::optional<SparseNode> elementwise(Op op, Node a, Node b, size_t size) const {
    const auto scaled = [&](Node x, Node scales) {
      const std::optional<SparseNode> matrix = spread_to(x, size);
      return matrix ? std::optional(scale_rows(*matrix, scales)) : std::nullopt;
    };
    const Node sign = graph_.constant(op == Op::add ? 1 : -1);
    if (op == Op::negate) return scaled(a, sign);
    if (op == Op::add || op == Op::subtract) {
      if (!varies(b)) return spread_to(a, size);
      std::optional<SparseNode> second = scaled(b, sign);
      if (!varies(a) || !second) return second;
      const std::optional<SparseNode> first = spread_to(a, size);
      return first ? std::optional(*first + *second) : std::nullopt;
    }
    if (varies(a) == varies(b)) return std::nullopt;
    if (op == Op::multiply || op == Op::times) return varies(a) ? scaled(a, b) : scaled(b, a);
    return op == Op::divide && varies(a) ? scaled(a, 1 / b) : std::nullopt;
  }

  std::optional<SparseNode> joined(Node y) const {
    std::optional<SparseNode> total;
    size_t first = 0;
    for (const Node part : y.arguments()) {
      first += part.size();
      if (!varies(part)) continue;
      const std::optional<SparseNode> own =
          moved(counting(part.size(), first - part.size()), counting(part.size()), y.size(), part);
      if (!own) return std::nullopt;
      total = total ? *total + *own : *own;
    }
    return total;
  }

  /// M X or X M, where only X varies. The zeros of a constant M are left out.
  std::optional<SparseNode> multiplied(Node y) const {
    const bool on_left = varies(y.argument(1)), is_dot = y.op() == Op::dot;
    const Node matrix = y.argument(on_left ? 0 : 1), x = y.argument(on_left ? 1 : 0);
    const size_t inner = is_dot ? x.size() : y.data().inner, cols = is_dot ? 1 : y.data().cols;
    const size_t copies = x.size() / inner;
    EntryList list;
    Indices chosen;
    for (size_t e = 0; e < matrix.size(); ++e) {
      if (matrix.is_constant() && matrix.values()[e] == 0) continue;
      if (chosen.size() + copies > most_) return std::nullopt;
      for (size_t k = 0; k < copies; ++k) {
        list.rows.push_back(on_left ? e / inner * cols + k : k * cols + e % cols);
        list.columns.push_back(on_left ? e % inner * cols + k : k * inner + e / cols);
        chosen.push_back(e);
      }
    }
    list.take(matrix, chosen);
    return product(list.assemble(y.size(), x.size(), graph_.constant(1)), known_.at(x), most_);
  }

  Graph& graph_;
  size_t most_;
  std::map<Node, SparseNode> known_;
};

}  // namespace

std::optional<SparseNode> sparse_jacobian(Node output, Node input, size_t most) {
  return JacobianBuilder(input, most).of(output);
}

}  // namespace retrodict::impl
