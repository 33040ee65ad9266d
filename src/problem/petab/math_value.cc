#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "distributions/special.h"
#include "formula/build.h"
#include "problem/petab/math.h"

namespace retrodict::impl::petab {
namespace {

using Unary = Node (*)(Node);
using Binary = Node (*)(Node, Node);

template <Op Operation>
Node plain(Node x) {
  return apply(Operation, {x});
}
template <Unary Function>
Node reciprocal(Node x) {
  return 1 / Function(x);
}
template <Unary Function>
Node of_reciprocal(Node x) {
  return Function(1 / x);
}

/// As a comparison, which the solver follows, where an equality would escape it.
Node truth(Node x) { return x.op() == Op::less || x.op() == Op::less_equal ? x : less(0, abs(x)); }
Node ceiling(Node x) { return -plain<Op::floor>(-x); }
Node towards_zero(Node x) { return select(less(x, 0), ceiling(x), plain<Op::floor>(x)); }
Node arcsinh(Node x) {
  const auto of_positive = [](Node y) { return log1p(y + square(y) / (1 + sqrt(1 + square(y)))); };
  return select(less(x, 0), -of_positive(-x), of_positive(x));
}
Node arccosh(Node x) { return log(x + sqrt(x - 1) * sqrt(x + 1)); }
Node arctanh(Node x) { return 0.5 * (log1p(x) - log1p(-x)); }

const std::map<std::string, Unary, std::less<>>& unary_operations() {
  static const std::map<std::string, Unary, std::less<>> kAll{
      {"-", plain<Op::negate>},
      {"!", [](Node x) { return 1 - truth(x); }},
      {"abs", plain<Op::abs>},
      {"sign", [](Node x) { return less(0, x) - less(x, 0); }},
      {"floor", plain<Op::floor>},
      {"ceiling", ceiling},
      {"factorial", [](Node x) { return exp(log_gamma(x + 1)); }},
      {"sqrt", plain<Op::sqrt>},
      {"exp", plain<Op::exp>},
      {"ln", plain<Op::log>},
      {"log", plain<Op::log>},
      {"log2", [](Node x) { return log(x) / std::numbers::ln2; }},
      {"log10", plain<Op::log10>},
      {"sin", plain<Op::sin>},
      {"cos", plain<Op::cos>},
      {"tan", plain<Op::tan>},
      {"csc", reciprocal<plain<Op::sin>>},
      {"sec", reciprocal<plain<Op::cos>>},
      {"cot", reciprocal<plain<Op::tan>>},
      {"sinh", plain<Op::sinh>},
      {"cosh", plain<Op::cosh>},
      {"tanh", plain<Op::tanh>},
      {"csch", reciprocal<plain<Op::sinh>>},
      {"sech", reciprocal<plain<Op::cosh>>},
      {"coth", reciprocal<plain<Op::tanh>>},
      {"arcsin", plain<Op::asin>},
      {"arccos", plain<Op::acos>},
      {"arctan", plain<Op::atan>},
      {"arccsc", of_reciprocal<plain<Op::asin>>},
      {"arcsec", of_reciprocal<plain<Op::acos>>},
      {"arccot", of_reciprocal<plain<Op::atan>>},
      {"arcsinh", arcsinh},
      {"arccosh", arccosh},
      {"arctanh", arctanh},
      {"arccsch", of_reciprocal<arcsinh>},
      {"arcsech", of_reciprocal<arccosh>},
      {"arccoth", of_reciprocal<arctanh>}};
  return kAll;
}

struct BinaryOperation {
  Binary apply;
  bool folds = false;  ///< over any number of operands
};

const std::map<std::string, BinaryOperation, std::less<>>& binary_operations() {
  static const std::map<std::string, BinaryOperation, std::less<>> kAll{
      {"+", {[](Node a, Node b) { return a + b; }, true}},
      {"*", {[](Node a, Node b) { return a * b; }, true}},
      {"min", {[](Node a, Node b) { return min(a, b); }, true}},
      {"max", {[](Node a, Node b) { return max(a, b); }, true}},
      {"&&", {[](Node a, Node b) { return truth(a) * truth(b); }, true}},
      {"||", {[](Node a, Node b) { return less(0, truth(a) + truth(b)); }, true}},
      {"xor", {[](Node a, Node b) { return square(truth(a) - truth(b)); }, true}},
      {"implies", {[](Node a, Node b) { return less_equal(truth(a), truth(b)); }}},
      {"-", {[](Node a, Node b) { return a - b; }}},
      {"/", {[](Node a, Node b) { return a / b; }}},
      {"pow", {[](Node a, Node b) { return pow(a, b); }}},
      {"log", {[](Node a, Node base) { return log(a) / log(base); }}},
      {"quotient", {[](Node a, Node b) { return towards_zero(a / b); }}},
      {"rem", {[](Node a, Node b) { return a - b * towards_zero(a / b); }}},
      {"<", {[](Node a, Node b) { return less(a, b); }}},
      {"<=", {[](Node a, Node b) { return less_equal(a, b); }}},
      {">", {[](Node a, Node b) { return less(b, a); }}},
      {">=", {[](Node a, Node b) { return less_equal(b, a); }}},
      {"==", {[](Node a, Node b) { return equal(a, b); }}},
      {"!=", {[](Node a, Node b) { return 1 - equal(a, b); }}}};
  return kAll;
}

/// Values and conditions in turn, then the value where none holds, which SBML may leave undefined.
Node piecewise(const std::vector<Node>& parts, Graph& graph) {
  Node result = parts.size() % 2 == 1 ? parts.back() : graph.constant(kNaN);
  for (size_t k = parts.size() / 2; k-- > 0;)
    result = select(parts[2 * k + 1], parts[2 * k], result);
  return result;
}

[[noreturn]] void refuse_operation(const Math& call) {
  std::vector<std::string> known{"piecewise"};
  for (const auto& [name, _] : unary_operations()) known.push_back(name);
  for (const auto& [name, _] : binary_operations()) known.push_back(name);
  if (std::ranges::count(known, call.word) > 0) {
    call.place.fail(
        fmt::format("'{}' cannot take {} argument(s)", call.word, call.operands.size()));
  }
  call.place.fail(fmt::format("unknown function '{}'{}", call.word, suggestion(call.word, known)));
}

}  // namespace

Node math_value(const Math& math, Graph& graph, const Resolver& resolve) {
  if (math.kind == Math::Kind::number) return graph.constant(math.number);
  if (math.kind != Math::Kind::operation || math.word == "rateOf") return resolve(math);
  std::vector<Node> operands;
  operands.reserve(math.operands.size());
  for (const Math& operand : math.operands) operands.push_back(math_value(operand, graph, resolve));
  if (math.word == "piecewise") return piecewise(operands, graph);

  const auto unary = unary_operations().find(math.word);
  if (operands.size() == 1 && unary != unary_operations().end()) return unary->second(operands[0]);
  const auto binary = binary_operations().find(math.word);
  if (binary == binary_operations().end() || operands.empty() ||
      (operands.size() != 2 && !binary->second.folds))
    refuse_operation(math);
  Node result = operands[0];
  for (size_t k = 1; k < operands.size(); ++k) result = binary->second.apply(result, operands[k]);
  return result;
}

}  // namespace retrodict::impl::petab
