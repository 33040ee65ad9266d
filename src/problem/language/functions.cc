#include "problem/language/functions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "distributions/bessel.h"
#include "distributions/special.h"
#include "problem/language/implicit.h"

namespace retrodict::impl {
namespace {

using Arguments = Function::Arguments;
using Nodes = std::vector<Node>;
constexpr size_t kAnyNumber = 1000;

Operand element_by_element(const Arguments& arguments, const SourceLocation& place,
                           const std::function<Node(const Nodes&)>& formula) {
  Operand result = spread_together(arguments, place);
  Nodes nodes;
  for (const Operand& argument : arguments) nodes.push_back(argument.numbers(place));
  result.node = formula(nodes);
  return result;
}

Function elementwise(std::string name, size_t count, std::function<Node(const Nodes&)> formula) {
  return {std::move(name), count, count,
          [formula = std::move(formula)](const Arguments& arguments, const SourceLocation& place) {
            return element_by_element(arguments, place, formula);
          }};
}

Function operation(std::string name, Op op, size_t count = 1) {
  return elementwise(std::move(name), count, [op](const Nodes& x) { return apply(op, x); });
}

template <Bessel Kind>
Function bessel_function(std::string name) {
  return elementwise(std::move(name), 2, [](const Nodes& x) { return bessel(Kind, x[0], x[1]); });
}

/// Of one vector's elements, or else element by element among the arguments.
Function extreme(std::string name, Op op) {
  return {std::move(name), 1, kAnyNumber,
          [op](const Arguments& arguments, const SourceLocation& place) {
            if (arguments.size() > 1) {
              return element_by_element(arguments, place, [op](const Nodes& x) {
                Node result = x[0];
                for (size_t k = 1; k < x.size(); ++k) result = apply(op, {result, x[k]});
                return result;
              });
            }
            return Operand{fold_elements(op, whole_of(arguments[0], place))};
          }};
}

/// The value at the last knot that is not beyond x; before them all, the first.
Node step_between(Node x, Node knots, Node values) {
  if (knots.size() == 1) return values + 0 * x;
  const Node at = locate(x, knots);
  return select(less(x, gather(knots, at + 1)), gather(values, at), gather(values, at + 1));
}

template <Node (*Between)(Node x, Node knots, Node values)>
Operand interp(const Arguments& x, const SourceLocation& place) {
  const Node knots = whole_of(x[1], place);
  const Node values = whole_of(x[2], place);
  if (knots.size() != values.size()) {
    place.fail(fmt::format("interp needs as many values as knots, but their lengths are {} and {}",
                           values.size(), knots.size()));
  }
  Indices order(knots.size());
  for (size_t i = 0; i < order.size(); ++i) order[i] = i;
  if (knots.is_constant()) {
    if (std::isnan(sum(abs(knots)).values()[0])) place.fail("a knot of interp is not a number");
    std::ranges::stable_sort(order, {}, [&](size_t i) { return knots.values()[i]; });
  }
  return element_by_element({x[0]}, place, [&](const Nodes& at) {
    return Between(at[0], gather(knots, order), gather(values, order));
  });
}

}  // namespace

Node whole_of(const Operand& value, const SourceLocation& place) {
  if (value.column_per_row)
    place.fail(
        "outside its own equations, a vector state takes only an index, sum, mean, softmax or @");
  refuse_gaps(value);
  if (value.on_new_rows)
    place.fail("this mixes the rows of the data, so it has no value at new inputs");
  return value.numbers(place);
}

bool Function::takes_whole(size_t argument, size_t count) const {
  if (interpolates()) return argument > 0;
  return count == 1 && (name == "sum" || name == "mean" || name == "sd" || name == "min" ||
                        name == "max" || name == "logsumexp");
}

bool Function::mixes_rows(size_t count) const {
  return takes_whole(0, count) || name == "cumsum" || name == "diff" || name == "softmax" ||
         name == "sum_by";
}

bool Function::interpolates() const { return name == "interp" || name == "interp_step"; }

bool Function::needs_sign() const { return name == "log" || name == "log10" || name == "sqrt"; }

const std::vector<Function>& functions() {
  static const std::vector<Function> kFunctions = [] {
    std::vector<Function> all{
        operation("atan2", Op::atan2, 2),
        operation("ifelse", Op::select, 3),
        elementwise("lgamma", 1, [](const Nodes& x) { return log_gamma(x[0]); }),
        elementwise("inv_logit", 1, [](const Nodes& x) { return inv_logit(x[0]); }),
        elementwise("logaddexp", 2, [](const Nodes& x) { return log_add_exp(x[0], x[1]); }),
        extreme("min", Op::min),
        extreme("max", Op::max),
        elementwise("logit", 1, [](const Nodes& x) { return log(x[0]) - log1p(-x[0]); }),
        elementwise("exp1", 1,
                    [](const Nodes& x) {
                      return select(less(x[0], 0), x[0].graph().constant(kNaN),
                                    -exponential_integral(-x[0]));
                    }),
        elementwise("expi", 1, [](const Nodes& x) { return exponential_integral(x[0]); }),
        bessel_function<Bessel::j>("besselj"),
        bessel_function<Bessel::y>("bessely"),
        bessel_function<Bessel::i>("besseli"),
        bessel_function<Bessel::k>("besselk"),
        operation("is_missing", Op::is_nan),
        {"interp", 3, 3, interp<interpolate>},
        {"interp_step", 3, 3, interp<step_between>}};
    append(all, field_functions());
    append(all, array_functions());
    for (int code = static_cast<int>(Op::abs); code <= static_cast<int>(Op::erfc); ++code) {
      all.push_back(operation(std::string(op_name(static_cast<Op>(code))), static_cast<Op>(code)));
    }
    return all;
  }();
  return kFunctions;
}

}  // namespace retrodict::impl
