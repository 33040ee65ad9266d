#include "distributions/special.h"

#include <cmath>
#include <numbers>

#include "distributions/scalar_functions.h"

namespace retrodict::impl {
namespace {

using Nodes = std::vector<Node>;

Node digamma_of(const Nodes& x, Node /*result*/, size_t /*which*/) {
  return each<scalar::digamma>([](const Nodes& y, Node, size_t) { return trigamma(y[0]); }, x[0]);
}

double scalar_log_gamma_of_positive(double x) { return x > 0 ? scalar::log_gamma(x) : kNaN; }

/// density / tail, which is the slope of a log tail.
Node gamma_hazard(const Nodes& x, Node log_tail, size_t which) {
  if (which > 0) return {};
  return exp(times(x[1] - 1, log(x[0])) - x[0] - log_gamma(x[1]) - log_tail);
}

/// The point in a logarithmic range at which a rising function is 0.
template <class Function>
double root_of_rising(Function function) {
  double low = std::log(1e-4);
  double high = std::log(1e10);
  while (high - low > 1e-12) {
    const double middle = (low + high) / 2;
    (function(std::exp(middle)) < 0 ? low : high) = middle;
  }
  return std::exp(low);
}

}  // namespace

Node log_gamma(Node x) { return each<scalar::log_gamma>(digamma_of, x); }
Node log_gamma_of_positive(Node x) { return each<scalar_log_gamma_of_positive>(digamma_of, x); }
Node trigamma(Node x) { return each<scalar::trigamma>(nullptr, x); }

Node log_beta(Node a, Node b) {
  return log_gamma_of_positive(a) + log_gamma_of_positive(b) - log_gamma_of_positive(a + b);
}

Node log_complement(Node x) {
  return select(less(-std::numbers::ln2, x), log(-expm1(x)), log1p(-exp(x)));
}

Tails symmetric_tails(Node z, Node log_smaller) {
  const Node left = less(z, 0);
  const Node log_larger = log1p(-exp(log_smaller));
  return {select(left, log_smaller, log_larger), select(left, log_larger, log_smaller)};
}

Node symmetric_quantile(const Tails& p, const std::function<Node(Node)>& left_half) {
  const Node left = left_half(min(p.below, p.above));
  return select(less(p.below, p.above), left, -left);
}

Tails normal_tails(Node z) {
  const Node far = select(less(z, 0), -z, z);
  const Node r = 1 / square(far);
  const Node series = log1p(r * (-1 + r * (3 + r * (-15 + r * (105 - 945 * r)))));
  Tails tails = symmetric_tails(
      z, select(less(far, 30), log(0.5 * apply(Op::erfc, {far / std::numbers::sqrt2})),
                series - 0.5 * square(far) - log(far) - 0.5 * kLogTwoPi));
  tails.score = z;
  return tails;
}

Node normal_score(const Tails& p) {
  if (p.score) return p.score;
  return symmetric_quantile(
      p, [](Node log_p) { return each<scalar::normal_left_quantile>(nullptr, log_p); });
}

Terms student_log_density(Node z, Node freedom) {
  // With many degrees of freedom the log gammas cancel badly, and their series is exact.
  const Node r = 1 / freedom;
  const Node log_peak = select(
      less(freedom, 1e3), -0.5 * log(freedom) - log_beta(0.5 * freedom, z.graph().constant(0.5)),
      r * (square(r) / 24 - 0.25) - 0.5 * kLogTwoPi);
  return {(-0.5 * (freedom + 1)) * log1p(square(z) * r), log_peak};
}

Tails student_tails(Node z, Node freedom) {
  const Partial falling = [](const Nodes& at, Node result, size_t which) {
    return which == 0 ? -exp(add_terms(student_log_density(at[0], at[1])) - result) : Node{};
  };
  return symmetric_tails(
      z, each<scalar::log_student_above>(falling, select(less(z, 0), -z, z), freedom));
}

Node student_left_quantile(Node log_p, Node freedom) {
  return each<scalar::student_left_quantile>(nullptr, log_p, freedom);
}

Tails gamma_tails(Node x, Node shape) {
  const Partial falling = [](const Nodes& at, Node result, size_t which) {
    return which == 0 ? -gamma_hazard(at, result, 0) : Node{};
  };
  return {each<scalar::log_gamma_below>(gamma_hazard, x, shape),
          each<scalar::log_gamma_above>(falling, x, shape)};
}

Node log_gamma_quantile(const Tails& p, Node shape) {
  return each<scalar::log_gamma_quantile>(nullptr, p.below, p.above, shape);
}

Node log_beta_below(Node x, Node a, Node b) {
  const Partial hazard = [](const Nodes& at, Node result, size_t which) {
    if (which > 0) return Node{};
    return exp(times(at[1] - 1, log(at[0])) + times(at[2] - 1, log1p(-at[0])) -
               log_beta(at[1], at[2]) - result);
  };
  return each<scalar::log_beta_below>(hazard, x, a, b);
}

// Near 0 the lower tail is xᵃ / (a B(a, b)), and likewise near 1. This needs only log x and
// log(1 − x), which a chart knows even where x has rounded.
Tails beta_tails(Node x, Node a, Node b) {
  const Node near_zero = less(log(x), -600);
  const Node near_one = less(log1p(-x), -30);
  const Node first = a * log(x) - log(a) - log_beta(a, b);
  const Node last = b * log1p(-x) - log(b) - log_beta(a, b);
  return {select(near_zero, first, select(near_one, log_complement(last), log_beta_below(x, a, b))),
          select(near_one, last,
                 select(near_zero, log_complement(first), log_beta_below(1 - x, b, a)))};
}

std::pair<Node, Node> log_beta_quantile(const Tails& p, Node a, Node b) {
  const Node left = less(p.below, log_beta_below(a.graph().constant(0.5), a, b));
  const Node tail = select(left, p.below, p.above);
  const Node shape = select(left, a, b);
  const Node near = each<scalar::beta_quantile>(nullptr, tail, shape, select(left, b, a));
  const Node leading = (tail + log(shape) + log_beta(a, b)) / shape;
  const Node log_near = select(less(leading, -600), leading, log(near));
  return {select(left, log_near, log1p(-near)), select(left, log1p(-near), log_near)};
}

Node beta_quantile(const Tails& p, Node a, Node b) {
  // Solved from whichever end the quantile is nearer to, where doubles are dense.
  const Node left = less(p.below, log_beta_below(a.graph().constant(0.5), a, b));
  const Node near = each<scalar::beta_quantile>(nullptr, select(left, p.below, p.above),
                                                select(left, a, b), select(left, b, a));
  return select(left, near, 1 - near);
}

Tails within_counts(Node x, Node most, const Tails& inside) {
  const Node never = x.graph().constant(-kInfinity);
  const Node always = x.graph().constant(0);
  const Node before = less(x, 0);
  const Node after = less_equal(most, x);
  return {select(before, never, select(after, always, inside.below)),
          select(before, always, select(after, never, inside.above))};
}

Node count_quantile(Node score, Node mean, Node excess) {
  return each<scalar::count_quantile>(nullptr, score, mean, excess);
}

double gamma_shape_for_ratio(double ratio, double p1, double p2) {
  return root_of_rising([&](double shape) {
    return std::log(ratio) + scalar::log_gamma_quantile(std::log(p1), std::log1p(-p1), shape) -
           scalar::log_gamma_quantile(std::log(p2), std::log1p(-p2), shape);
  });
}

std::pair<double, double> beta_for_quantiles(double x1, double p1, double x2, double p2) {
  const auto b_for = [&](double a) {
    return root_of_rising(
        [&](double b) { return scalar::log_beta_below(x1, a, b) - std::log(p1); });
  };
  const double a = root_of_rising(
      [&](double trial) { return scalar::log_beta_below(x2, trial, b_for(trial)) - std::log(p2); });
  return {a, b_for(a)};
}

}  // namespace retrodict::impl
