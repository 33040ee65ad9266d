#include "formula/intervals.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace retrodict::impl {
namespace {

/// Covers the rounding here, and that of the tape's own elementary functions.
constexpr double kOutward = 16 * std::numeric_limits<double>::epsilon();
constexpr Interval kAnyValue;
constexpr Interval kEitherTruth{0, 1};

/// An end that is not a number is no bound.
Interval outward(double lower, double upper) {
  return {std::isnan(lower) ? -kInfinity : lower * (lower > 0 ? 1 - kOutward : 1 + kOutward),
          std::isnan(upper) ? kInfinity : upper * (upper > 0 ? 1 + kOutward : 1 - kOutward)};
}

Interval hull(Interval a, Interval b) {
  return {std::min(a.lower, b.lower), std::max(a.upper, b.upper)};
}

Interval hull(const Intervals& all) {
  Interval whole = all[0];
  for (const Interval one : all) whole = hull(whole, one);
  return whole;
}

Interval negated(Interval a) { return {-a.upper, -a.lower}; }

Interval absolute(Interval a) {
  return {std::max({a.lower, -a.upper, 0.0}), std::max(-a.lower, a.upper)};
}

/// A term that is always −∞ leaves the sum −∞ or not a number, whatever the other is.
Interval plus(Interval a, Interval b) {
  if (a.upper == -kInfinity || b.upper == -kInfinity) return {-kInfinity, -kInfinity};
  return outward(a.lower + b.lower, a.upper + b.upper);
}

Interval product(Interval a, Interval b) {
  const auto corner = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [lower, upper] = std::minmax({corner(a.lower, b.lower), corner(a.lower, b.upper),
                                           corner(a.upper, b.lower), corner(a.upper, b.upper)});
  return outward(lower, upper);
}

/// A zero at an end is approached from within.
Interval reciprocal(Interval a) {
  if (a.lower >= 0) return outward(1 / std::abs(a.upper), 1 / std::abs(a.lower));
  return a.upper <= 0 ? outward(-1 / std::abs(a.upper), 1 / a.lower) : kAnyValue;
}

/// Of a function that rises over its domain.
Interval rising(double (*function)(double), Interval a, Interval domain = kAnyValue) {
  return outward(function(std::max(a.lower, domain.lower)),
                 function(std::min(a.upper, domain.upper)));
}

/// What underflows is still above 0.
Interval positive(Interval a) {
  constexpr double kLeast = std::numeric_limits<double>::min();
  return {a.lower < kLeast ? 0 : a.lower, std::max(a.upper, kLeast)};
}

Interval truth(bool always, bool never) {
  return always ? Interval{1, 1} : never ? Interval{0, 0} : kEitherTruth;
}

Interval enclose_element(Op op, Interval a, Interval b, Interval c) {
  using std::numbers::pi;
  constexpr Interval kNonNegative{0, kInfinity};
  // clang-format off
  switch (op) {
    case Op::add: return plus(a, b);
    case Op::subtract: return plus(a, negated(b));
    case Op::multiply:
    case Op::times: return product(a, b);
    case Op::divide: return product(a, reciprocal(b));
    case Op::pow:
      if (a.lower < 0) return kAnyValue;
      return positive(rising(std::exp, product(rising(std::log, a), b)));
    case Op::min: return {std::min(a.lower, b.lower), std::min(a.upper, b.upper)};
    case Op::max: return {std::max(a.lower, b.lower), std::max(a.upper, b.upper)};
    case Op::less: return truth(a.upper < b.lower, a.lower >= b.upper);
    case Op::less_equal: return truth(a.upper <= b.lower, a.lower > b.upper);
    case Op::equal: return truth(a == b && a.lower == a.upper, a.upper < b.lower || b.upper < a.lower);
    case Op::is_nan: return kEitherTruth;
    case Op::select: return a == Interval{0, 0} ? c : a.lower > 0 || a.upper < 0 ? b : hull(b, c);
    case Op::negate: return negated(a);
    case Op::abs: return absolute(a);
    case Op::sqrt: return rising(std::sqrt, a, kNonNegative);
    case Op::floor: return {std::floor(a.lower), std::floor(a.upper)};
    case Op::exp: return positive(rising(std::exp, a));
    case Op::expm1: return rising(std::expm1, a);
    case Op::log: return rising(std::log, a, kNonNegative);
    case Op::log10: return rising(std::log10, a, kNonNegative);
    case Op::log1p: return rising(std::log1p, a, {-1, kInfinity});
    case Op::sin:
    case Op::cos: return outward(-1, 1);
    case Op::asin: return rising(std::asin, a, {-1, 1});
    case Op::acos:
    case Op::atan2: return outward(op == Op::acos ? 0 : -pi, pi);
    case Op::atan: return rising(std::atan, a);
    case Op::sinh: return rising(std::sinh, a);
    case Op::cosh: return rising(std::cosh, absolute(a));
    case Op::tanh: return rising(std::tanh, a);
    case Op::erf: return rising(std::erf, a);
    case Op::erfc: return positive(outward(std::erfc(a.upper), std::erfc(a.lower)));
    default: return kAnyValue;
  }
  // clang-format on
}

/// Whether its enclosure makes use of its arguments'.
bool reads_arguments(Op op) {
  return op != Op::special && op != Op::tan && op != Op::sin && op != Op::cos && op != Op::locate &&
         op < Op::cholesky;
}

const Interval& element(const Intervals& all, size_t i) { return all[all.size() == 1 ? 0 : i]; }

Intervals enclose_elements(Op op, const std::vector<const Intervals*>& x, bool squares) {
  size_t size = 1;
  for (const Intervals* argument : x) size = std::max(size, argument->size());
  // A sum with what may be anything, or a product of it, needs no pass over the other argument.
  // This forgets a 0 factor or a −∞ term in a long vector, so it is only for long ones.
  constexpr size_t kLongVector = 10'000;
  const auto is_any = [](const Intervals* one) { return *one == Intervals{kAnyValue}; };
  if (size > kLongVector && op <= Op::times && std::ranges::any_of(x, is_any)) return {kAnyValue};
  Intervals result(size);
  for (size_t i = 0; i < size; ++i) {
    const Interval a = element(*x[0], i);
    result[i] = squares
                    ? product(absolute(a), absolute(a))
                    : enclose_element(op, a, element(*x[1 % x.size()], i), element(*x.back(), i));
  }
  return result;
}

Interval sum_of(const Intervals& terms, size_t count) {
  const auto n = static_cast<double>(count);
  if (terms.size() == 1) return product(terms[0], {n, n});
  Interval total{0, 0};
  for (const Interval term : terms) total = plus(total, term);
  return total;
}

Intervals enclose_node(Node node, const std::vector<const Intervals*>& x) {
  const bool squares = (node.op() == Op::multiply || node.op() == Op::dot) && x[0] == x[1];
  if (is_elementwise(node.op())) return enclose_elements(node.op(), x, squares);
  const size_t count = node.argument(0).size();
  Intervals result;
  switch (node.op()) {
    case Op::sum:
      return {sum_of(*x[0], count)};
    case Op::dot:
      return {sum_of(enclose_elements(Op::multiply, x, squares), count)};
    case Op::gather:
      if (x[0]->size() == 1 || !node.argument(1).is_constant()) return {hull(*x[0])};
      for (const double at : node.argument(1).values())
        result.push_back((*x[0])[static_cast<size_t>(at)]);
      return result;
    case Op::concatenate:
      for (size_t k = 0; k < x.size(); ++k) {
        for (size_t i = 0; i < node.argument(k).size(); ++i) result.push_back(element(*x[k], i));
      }
      return result;
    case Op::cumsum:
      for (size_t i = 0; i < count; ++i)
        result.push_back(plus(i > 0 ? result.back() : Interval{0, 0}, element(*x[0], i)));
      return result;
    case Op::scatter:
      return {sum_of({hull(hull(*x[0]), {0, 0})}, count)};
    case Op::matmul:
      return {sum_of({product(hull(*x[0]), hull(*x[1]))}, node.data().inner)};
    default:
      return {kAnyValue};
  }
}

Intervals points_of(const Vector& values) {
  Intervals points;
  points.reserve(values.size());
  for (const double value : values)
    points.push_back(std::isnan(value) ? kAnyValue : Interval{value, value});
  return points;
}

}  // namespace

std::vector<Intervals> enclose(const std::vector<Node>& outputs,
                               const std::map<Node, Intervals>& inputs) {
  std::map<Node, size_t> readers;
  std::vector<Node> waiting = outputs;
  while (!waiting.empty()) {
    const Node node = waiting.back();
    waiting.pop_back();
    if (readers[node]++ == 0 && reads_arguments(node.op())) append(waiting, node.arguments());
  }
  const Intervals any{kAnyValue};
  std::map<Node, Intervals> found;
  for (const auto& [node, _] : readers) {
    if (node.op() == Op::constant) continue;  // each is copied when it is needed
    if (node.op() == Op::input) {
      found[node] = inputs.contains(node) ? inputs.at(node) : any;
      continue;
    }
    const std::vector<Node> arguments = node.arguments();
    std::vector<const Intervals*> given(arguments.size(), &any);
    for (size_t k = 0; reads_arguments(node.op()) && k < arguments.size(); ++k) {
      const Node argument = arguments[k];
      if (argument.is_constant()) found.try_emplace(argument, points_of(argument.values()));
      given[k] = &found.at(argument);
    }
    Intervals& result = found[node] = enclose_node(node, given);
    if (std::ranges::count(result, result[0]) == std::ssize(result)) result = {result[0]};
    for (const Node argument : arguments) {
      if (reads_arguments(node.op()) && --readers.at(argument) == 0) found.erase(argument);
    }
  }
  std::vector<Intervals> results;
  for (const Node output : outputs)
    results.push_back(output.is_constant() ? points_of(output.values()) : found.at(output));
  return results;
}

}  // namespace retrodict::impl
