#include "problem/language/implicit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/limits.h"

namespace retrodict::impl {
namespace {

bool is_scalar(const Operand& value) { return value.node && value.shape.empty(); }

std::optional<Operand> scaled_by(Operand matrix, Node factor) {
  ImplicitMatrix scaled = *matrix.implicit;
  if (auto* kernel = std::get_if<KernelNode>(&scaled.form)) {
    for (KernelNode::Term& term : kernel->terms) term.variance = factor * term.variance;
    if (kernel->nugget) kernel->nugget = factor * kernel->nugget;
  } else {
    scaled.form = scale_rows(std::get<SparseNode>(scaled.form), factor);
  }
  matrix.implicit = std::make_shared<ImplicitMatrix>(std::move(scaled));
  return matrix;
}

/// A constant is a kernel whose length is far beyond any distance. A negative one is no kernel.
std::optional<Operand> plus_constant(Operand matrix, Node constant) {
  constexpr double kEndless = 1e100;
  if (constant.is(0)) return matrix;
  if (constant.is_constant() && constant.values()[0] < 0) return std::nullopt;
  KernelNode kernel = *kernel_of(matrix);
  kernel.terms.push_back({Correlation::rbf, constant, constant.graph().constant(kEndless)});
  matrix.implicit = std::make_shared<ImplicitMatrix>(ImplicitMatrix{std::move(kernel)});
  return matrix;
}

std::optional<Operand> implicit_sum(const Operand& a, const Operand& b) {
  if (sparse_of(a) && sparse_of(b)) return implicit_operand({*sparse_of(a) + *sparse_of(b)});
  if (sparse_of(a)) return implicit_sum(b, a);
  KernelNode kernel = *kernel_of(a);
  const KernelNode* other = kernel_of(b);
  const Node nugget = other ? other->nugget : multiple_of_identity(*sparse_of(b));
  if (other ? other->points != kernel.points : !nugget) return std::nullopt;
  if (other) append(kernel.terms, other->terms);
  if (nugget) kernel.nugget = kernel.nugget ? kernel.nugget + nugget : nugget;
  return implicit_operand({kernel});
}

std::optional<Operand> sparse_product(const Operand& a, const Operand& b,
                                      const SourceLocation& place) {
  const SparseNode *left = sparse_of(a), *right = sparse_of(b);
  if (a.shape.empty() || b.shape.empty() || a.shape.back() != b.shape.front()) {
    place.fail(
        fmt::format("the shapes do not fit a matrix product: {} @ {}", a.describe(), b.describe()));
  }
  std::optional<Operand> result;
  if (left && right) {
    const std::optional<SparseNode> both = product(*left, *right, kMaxElements);
    if (!both) return std::nullopt;
    result = implicit_operand({*both});
    result->carry_labels(a.labels, b.column_labels);
  } else if (left && b.shape.size() == 1) {
    result = {product(*left, whole_of(b, place)), {left->rows()}};
    result->carry_labels(a.labels);
  } else if (right && a.shape.size() == 1) {
    result = {product(transpose(*right), whole_of(a, place)), {right->cols()}};
    result->carry_labels(b.column_labels);
  }
  return result;
}

/// Nothing where the result must be formed.
std::optional<Operand> stay_implicit(const std::string& symbol, const Operand& a, const Operand& b,
                                     const SourceLocation& place, Graph& graph) {
  if (symbol == "@") return sparse_product(a, b, place);
  if (symbol == "*" && is_scalar(a)) return scaled_by(b, a.node);
  if (symbol == "*" && is_scalar(b)) return scaled_by(a, b.node);
  if (symbol == "/" && is_scalar(b)) return scaled_by(a, 1 / b.node);
  if (symbol == "+" && kernel_of(a) && is_scalar(b)) return plus_constant(a, b.node);
  if (symbol == "+" && kernel_of(b) && is_scalar(a)) return plus_constant(b, a.node);
  if ((symbol != "+" && symbol != "-") || !b.implicit) return std::nullopt;
  if (symbol == "-" && !sparse_of(b)) return std::nullopt;
  std::optional<Operand> second = symbol == "+" ? b : scaled_by(b, graph.constant(-1));
  if (is_scalar(a) && a.node.is(0)) return second;
  if (!a.implicit || (symbol == "-" && !sparse_of(a))) return std::nullopt;
  const Operand form = spread_together({a, b}, place);
  std::optional<Operand> total = implicit_sum(a, *second);
  if (total) total->carry_labels(form.labels, form.column_labels);
  return total;
}

/// sd² × the correlation for each pair of points: a vector, or a matrix with a row for each point.
/// The length may differ by dimension.
Function kernel_function(std::string name, Correlation shape) {
  return {
      std::move(name), 3, 3, [shape](const Function::Arguments& x, const SourceLocation& place) {
        const Node points = whole_of(x[0], place), length = x[2].numbers(place);
        const size_t count = x[0].shape.empty() ? 1 : x[0].shape[0];
        const size_t dimensions = points.size() / count;
        if (x[1].size() != 1 || (length.size() != 1 && length.size() != dimensions)) {
          place.fail("the sd must be a scalar, and the length a scalar or one for each dimension");
        }
        const Operand matrix = implicit_operand(
            {KernelNode{points, dimensions, {{shape, square(x[1].numbers(place)), length}}}});
        return count > kMostFormedRows && points.is_constant() ? matrix : formed(matrix, place);
      }};
}

Operand grid_points(const Function::Arguments& axes, const SourceLocation& place) {
  std::vector<Node> nodes;
  double count = 1;
  for (const Operand& axis : axes) {
    if (axis.shape.size() > 1)
      place.fail(fmt::format("grid takes vectors, not {}", axis.describe()));
    count *= nodes.emplace_back(whole_of(axis, place)).size();
  }
  check_size(count * axes.size(), place);
  const Indices shape{static_cast<size_t>(count), axes.size()};
  Indices places(shape[0] * shape[1]);
  size_t first = 0, stride = 1;
  for (size_t d = 0; d < nodes.size(); ++d) {
    const size_t size = nodes[d].size();
    for (size_t i = 0; i < shape[0]; ++i) places[i * shape[1] + d] = first + i / stride % size;
    first += size;
    stride *= size;
  }
  const Node all = concatenate(nodes);
  return {
      all.is_constant() ? all.graph().constant(pick(all.values(), places)) : gather(all, places),
      shape};
}

Operand kronecker_product(const Function::Arguments& x, const SourceLocation& place) {
  std::vector<SparseNode> factors;
  for (const Operand& matrix : x) {
    if (matrix.shape.size() != 2)
      place.fail(fmt::format("kron takes two matrices, not {}", matrix.describe()));
    factors.push_back(sparse_of(matrix)
                          ? *sparse_of(matrix)
                          : SparseNode::from_dense(whole_of(matrix, place), matrix.shape[0]));
  }
  const SparseNode &a = factors[0], &b = factors[1];
  check_size(1.0 * a.pattern->entries() * b.pattern->entries(), place);
  check_size(std::max(1.0 * a.rows() * b.rows(), 1.0 * a.cols() * b.cols()), place);
  return implicit_operand({kronecker(a, b)});
}

}  // namespace

Operand implicit_operand(ImplicitMatrix matrix) {
  Operand value{.implicit = std::make_shared<ImplicitMatrix>(std::move(matrix))};
  const SparseNode* sparse = sparse_of(value);
  value.shape =
      sparse ? Indices{sparse->rows(), sparse->cols()} : Indices(2, kernel_of(value)->size());
  return value;
}

const SparseNode* sparse_of(const Operand& value) {
  return value.implicit ? std::get_if<SparseNode>(&value.implicit->form) : nullptr;
}

const KernelNode* kernel_of(const Operand& value) {
  return value.implicit ? std::get_if<KernelNode>(&value.implicit->form) : nullptr;
}

Operand formed(Operand value, const SourceLocation& place) {
  if (!value.implicit) return value;
  if (value.size() > kMaxElements) {
    place.fail(fmt::format(
        "this would have {} elements, and the limit on size is {}; {}", value.size(), kMaxElements,
        sparse_of(value)
            ? "a matrix stays sparse only through @, +, -, transpose, diag, kron and "
              "multiples, and in multi_normal_precision"
            : "so large a kernel can only be the covariance of a field's prior, alone or in a sum "
              "with kernels at the same points, a number and a multiple of identity(n)"));
  }
  value.node = std::visit([](const auto& form) { return form.dense(); }, value.implicit->form);
  value.implicit.reset();
  return value;
}

Operand combine_implicit(const std::string& symbol, const Operand& a, const Operand& b,
                         const SourceLocation& place, Graph& graph) {
  if (!a.implicit && !b.implicit) return combine(symbol, a, b, place, graph);
  if (std::optional<Operand> result = stay_implicit(symbol, a, b, place, graph)) return *result;
  return combine(symbol, formed(a, place), formed(b, place), place, graph);
}

std::vector<Function> field_functions() {
  constexpr size_t kMostAxes = 20;
  return {kernel_function("rbf", Correlation::rbf),
          kernel_function("matern12", Correlation::matern12),
          kernel_function("matern32", Correlation::matern32),
          kernel_function("matern52", Correlation::matern52),
          {"kron", 2, 2, kronecker_product, true},
          {"grid", 1, kMostAxes, grid_points}};
}

}  // namespace retrodict::impl
