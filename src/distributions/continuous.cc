#include <cmath>
#include <numbers>

#include "distributions/families.h"
#include "distributions/saddle_point.h"
#include "distributions/special.h"

namespace retrodict::impl {
namespace {

using Arguments = std::vector<Node>;
using Rows = std::vector<InformationRow>;
using std::numbers::ln2;
using std::numbers::pi;

/// A symmetric distribution with location 0 and scale 1.
struct Standard {
  std::function<Terms(Node z)> log_density;
  std::function<Tails(Node z)> tails;
  std::function<Node(const Tails&)> quantile;
  double location_information = 1, scale_information = 2;
};

Distribution shifted_and_scaled(const Standard& standard, Node location, Node scale) {
  return {.log_density =
              [=](Node x) {
                Terms terms = standard.log_density((x - location) * (1 / scale));
                terms.push_back(-log(scale));
                return terms;
              },
          .tails = [=](Node x) { return standard.tails((x - location) / scale); },
          .quantile = [=](const Tails& p) { return location + scale * standard.quantile(p); },
          .centre = location,
          .information = Rows{{{location, std::sqrt(standard.location_information) / scale}},
                              {{scale, std::sqrt(standard.scale_information) / scale}}},
          .location = location,
          .scale = scale};
}

/// The rows for two arguments whose information matrix is [aa ab; ab bb].
Rows correlated(Node a, Node b, Node aa, Node ab, Node bb) {
  return {{{a, sqrt(aa)}, {b, ab / sqrt(aa)}}, {{b, sqrt(max(bb - square(ab) / aa, 0))}}};
}

Node number_like(Node x, double value) { return x.graph().constant(value); }

Distribution normal(const Arguments& a) {
  const Node mean = a[0];
  const Node sd = a[1];
  Distribution result = shifted_and_scaled({{}, normal_tails, normal_score}, mean, sd);
  result.residual = [=](Node x) { return (mean - x) * (1 / sd); };
  result.log_density = [=](Node x) -> Terms {
    // A shared sd leaves the loop, unless its square could overflow.
    const bool hoists = sd.size() == 1 && x.size() > 1 && !sd.is_constant();
    const Node misfit =
        hoists ? (-0.5 / square(sd)) * square(mean - x) : -0.5 * square((mean - x) * (1 / sd));
    return {misfit, -log(sd) - 0.5 * kLogTwoPi};
  };
  return result;
}

Distribution cauchy(const Arguments& a) {
  const auto tails = [](Node z) {
    const Node far = select(less(z, 0), -z, z);
    return symmetric_tails(z, log(apply(Op::atan2, {number_like(z, 1), far}) / pi));
  };
  const auto left_half = [](Node log_p) { return -1 / apply(Op::tan, {pi * exp(log_p)}); };
  return shifted_and_scaled(
      {[](Node z) { return Terms{-log(1 + square(z)), number_like(z, -std::log(pi))}; }, tails,
       [=](const Tails& p) { return symmetric_quantile(p, left_half); }, 0.5, 0.5},
      a[0], a[1]);
}

Distribution laplace(const Arguments& a) {
  return shifted_and_scaled(
      {[](Node z) { return Terms{-abs(z), number_like(z, -ln2)}; },
       [](Node z) { return symmetric_tails(z, select(less(z, 0), z, -z) - ln2); },
       [](const Tails& p) { return symmetric_quantile(p, [](Node log_p) { return log_p + ln2; }); },
       1, 1},
      a[0], a[1]);
}

Distribution logistic(const Arguments& a) {
  return shifted_and_scaled(
      {[](Node z) { return Terms{z - 2 * softplus(z)}; },
       [](Node z) { return Tails{-softplus(-z), -softplus(z)}; },
       [](const Tails& p) { return p.below - p.above; }, 1.0 / 3, (3 + pi * pi) / 9},
      a[0], a[1]);
}

Distribution student_t(const Arguments& a) {
  const Node df = a[0];
  const Standard standard{[=](Node z) { return student_log_density(z, df); },
                          [=](Node z) { return student_tails(z, df); },
                          [=](const Tails& p) {
                            return symmetric_quantile(
                                p, [=](Node log_p) { return student_left_quantile(log_p, df); });
                          }};
  const Node scale = a[2];
  Distribution result = shifted_and_scaled(standard, a[1], scale);
  const Node both = (df + 1) * (df + 3);
  result.information = correlated(
      scale, df, 2 * df / (df + 3) / square(scale), -2 / (scale * both),
      0.25 * (trigamma(0.5 * df) - trigamma(0.5 * (df + 1))) - (df + 5) / (2 * df * both));
  result.information->push_back({{a[1], sqrt((df + 1) / (df + 3)) / scale}});
  return result;
}

/// Marks a positive distribution whose arguments, but for its shape, only stretch it.
Distribution stretched_by(Node log_scale, Distribution result) {
  result.lower = number_like(log_scale, 0);
  result.location = log_scale;
  result.scale = number_like(log_scale, 1);
  return result;
}

/// |X|, for X symmetric about 0.
Distribution folded(const Distribution& whole) {
  // This near to 0 the density is level, and the tails of X have lost the digits that matter.
  constexpr double kLevel = 1e-5;
  const Node log_peak = add_terms(whole.log_density(whole.location)) + ln2;
  const auto log_density = [=](Node x) {
    Terms terms = whole.log_density(x);
    terms.push_back(number_like(x, ln2));
    return terms;
  };
  const auto tails = [=](Node x) {
    const Node above = min(whole.tails(x).above + ln2, 0);
    return Tails{
        select(less(x, kLevel * whole.scale), log(max(x, 0)) + log_peak, log_complement(above)),
        above};
  };
  const auto quantile = [=](const Tails& p) {
    return select(less(p.below, std::log(kLevel)), exp(p.below - log_peak),
                  whole.quantile({log1p(exp(p.below)) - ln2, p.above - ln2}));
  };
  return stretched_by(log(whole.scale), {.log_density = log_density,
                                         .tails = tails,
                                         .quantile = quantile,
                                         .centre = whole.scale,
                                         .information = Rows{whole.information->back()}});
}

/// exp(X)
Distribution exponentiated(const Distribution& base) {
  Distribution result = base;
  result.lower = base.lower ? exp(base.lower) : number_like(base.centre, 0);
  if (base.upper) result.upper = exp(base.upper);
  result.log_density = [=](Node x) {
    Terms terms = base.log_density(log(x));
    terms.push_back(-log(x));
    return terms;
  };
  result.tails = [=](Node x) { return base.tails(log(max(x, 0))); };
  result.quantile = [=](const Tails& p) { return exp(base.quantile(p)); };
  result.centre = exp(base.centre);
  if (base.residual) result.residual = [=](Node x) { return base.residual(log(x)); };
  return result;
}

Distribution log_uniform(const Arguments& a) {
  Distribution result = exponentiated(uniform(log(a[0]), log(a[1])));
  result.lower = a[0];
  result.upper = a[1];
  return result;
}

Distribution gamma(const Arguments& a) {
  const Node shape = a[0];
  const Node rate = a[1];
  return stretched_by(
      -log(rate),
      {.log_density =
           [=](Node x) {
             if (is_huge(shape)) {
               Terms terms = poisson_saddle_point(shape, rate * x);
               terms.push_back(log(shape) - log(x));
               return terms;
             }
             return Terms{times(shape - 1, log(x)), -(rate * x),
                          shape * log(rate) - log_gamma_of_positive(shape)};
           },
       .tails = [=](Node x) { return gamma_tails(rate * x, shape); },
       .quantile = [=](const Tails& p) { return exp(log_gamma_quantile(p, shape) - log(rate)); },
       .centre = shape / rate,
       .information = correlated(rate, shape, shape / square(rate), -1 / rate, trigamma(shape))});
}

Distribution inverse_gamma(const Arguments& a) {
  const Node shape = a[0];
  const Node scale = a[1];
  return stretched_by(log(scale),
                      {.log_density =
                           [=](Node x) {
                             return Terms{-((shape + 1) * log(x)), -(scale / x),
                                          shape * log(scale) - log_gamma_of_positive(shape)};
                           },
                       .tails =
                           [=](Node x) {
                             const Tails inverse = gamma_tails(scale / x, shape);
                             return Tails{inverse.above, inverse.below};
                           },
                       .quantile =
                           [=](const Tails& p) {
                             return exp(log(scale) - log_gamma_quantile({p.above, p.below}, shape));
                           },
                       .centre = scale / shape,
                       .information = gamma(a).information});
}

Distribution weibull(const Arguments& a) {
  constexpr double kShift = 1 - std::numbers::egamma;
  const Node shape = a[0];
  const Node scale = a[1];
  return stretched_by(
      log(scale), {.log_density =
                       [=](Node x) {
                         return Terms{times(shape - 1, log(x)), -pow(x / scale, shape),
                                      log(shape) - shape * log(scale)};
                       },
                   .tails =
                       [=](Node x) {
                         const Node above = -pow(x / scale, shape);
                         return Tails{log_complement(above), above};
                       },
                   .quantile =
                       [=](const Tails& p) {
                         const Node above =
                             select(less(p.below, p.above), log_complement(p.below), p.above);
                         return exp(log(scale) + log(-above) / shape);
                       },
                   .centre = scale * exp(log_gamma(1 + 1 / shape)),
                   .information = correlated(scale, shape, square(shape / scale), -kShift / scale,
                                             (kShift * kShift + pi * pi / 6) / square(shape))});
}

Distribution beta(const Arguments& arguments) {
  const Node a = arguments[0];
  const Node b = arguments[1];
  const Node shared = trigamma(a + b);
  return {.lower = number_like(a, 0),
          .upper = number_like(a, 1),
          .log_density =
              [=](Node x) {
                if (is_huge(a) || is_huge(b)) {
                  Terms terms =
                      binomial_saddle_point({a, log(x)}, {b, log1p(-x)}, b * x - a * (1 - x));
                  terms.push_back(log(a * b / (a + b)) - log(x) - log1p(-x));
                  return terms;
                }
                return Terms{times(a - 1, log(x)), times(b - 1, log1p(-x)), -log_beta(a, b)};
              },
          .tails = [=](Node x) { return beta_tails(x, a, b); },
          .quantile = [=](const Tails& p) { return beta_quantile(p, a, b); },
          .log_quantile = [=](const Tails& p) { return log_beta_quantile(p, a, b); },
          .centre = a / (a + b),
          .information = correlated(a, b, trigamma(a) - shared, -shared, trigamma(b) - shared)};
}

Tails tails_at(const QuantilePoint& point) {
  return {number_like(point.x, std::log(point.level)),
          number_like(point.x, std::log1p(-point.level))};
}

/// The location and scale that send z1 to x1 and z2 to x2.
Arguments line_through(Node z1, Node x1, Node z2, Node x2) {
  const Node scale = (x2 - x1) / (z2 - z1);
  return {x1 - scale * z1, scale};
}

template <Distribution (*Make)(const Arguments&)>
Arguments location_and_scale(const QuantilePoint& low, const QuantilePoint& high) {
  const Distribution standard = Make({number_like(low.x, 0), number_like(low.x, 1)});
  return line_through(standard.quantile(tails_at(low)), low.x, standard.quantile(tails_at(high)),
                      high.x);
}

QuantilePoint logged(const QuantilePoint& point) { return {log(point.x), point.level}; }

Arguments uniform_ends(const QuantilePoint& low, const QuantilePoint& high) {
  const Arguments line =
      line_through(number_like(low.x, low.level), low.x, number_like(low.x, high.level), high.x);
  return {line[0], line[0] + line[1]};
}

Arguments weibull_arguments(const QuantilePoint& low, const QuantilePoint& high) {
  const Arguments line =
      line_through(log(-tails_at(low).above), log(low.x), log(-tails_at(high).above), log(high.x));
  return {1 / line[1], exp(line[0])};
}

bool are_numbers(const QuantilePoint& low, const QuantilePoint& high) {
  return low.x.is_constant() && high.x.is_constant() && low.x.size() * high.x.size() == 1;
}

Arguments gamma_arguments(const QuantilePoint& low, const QuantilePoint& high) {
  if (!are_numbers(low, high)) return {};
  const double ratio = (high.x / low.x).values()[0];
  const Node shape = number_like(low.x, gamma_shape_for_ratio(ratio, low.level, high.level));
  return {shape, exp(log_gamma_quantile(tails_at(low), shape)) / low.x};
}

Arguments beta_arguments(const QuantilePoint& low, const QuantilePoint& high) {
  if (!are_numbers(low, high)) return {};
  const auto [a, b] =
      beta_for_quantiles(low.x.values()[0], low.level, high.x.values()[0], high.level);
  return {number_like(low.x, a), number_like(low.x, b)};
}

}  // namespace

Distribution uniform(Node lower, Node upper) {
  const Node width = upper - lower;
  return {.lower = lower,
          .upper = upper,
          .log_density = [=](Node) { return Terms{-log(width)}; },
          .tails =
              [=](Node x) {
                const Node inside = min(max(x, lower), upper);
                return Tails{log((inside - lower) / width), log((upper - inside) / width)};
              },
          .quantile = [=](const Tails& p) { return lower + width * exp(p.below); },
          .centre = 0.5 * (lower + upper)};
}

const std::vector<Family>& continuous_families() {
  using Point = const QuantilePoint&;
  constexpr Range kPositive = Range::positive;
  const Family::Argument scale{"scale", kPositive};
  const Family::Argument shape{"shape", kPositive};
  static const std::vector<Family> kFamilies{
      {"normal", {{"mean"}, {"sd", kPositive}}, normal, location_and_scale<normal>},
      {"half_normal",
       {{"sd", kPositive}},
       [](const Arguments& a) { return folded(normal({number_like(a[0], 0), a[0]})); }},
      {"lognormal",
       {{"log_mean"}, {"log_sd", kPositive}},
       [](const Arguments& a) { return exponentiated(normal(a)); },
       [](Point low, Point high) { return location_and_scale<normal>(logged(low), logged(high)); }},
      {"cauchy", {{"location"}, scale}, cauchy, location_and_scale<cauchy>},
      {"half_cauchy",
       {scale},
       [](const Arguments& a) { return folded(cauchy({number_like(a[0], 0), a[0]})); }},
      {"student_t", {{"df", kPositive}, {"location"}, scale}, student_t},
      {"laplace", {{"location"}, scale}, laplace, location_and_scale<laplace>},
      {"log_laplace",
       {{"log_location"}, {"log_scale", kPositive}},
       [](const Arguments& a) { return exponentiated(laplace(a)); },
       [](Point low, Point high) {
         return location_and_scale<laplace>(logged(low), logged(high));
       }},
      {"logistic", {{"location"}, scale}, logistic, location_and_scale<logistic>},
      {"uniform",
       {{"lower"}, {"upper"}},
       [](const Arguments& a) { return uniform(a[0], a[1]); },
       uniform_ends},
      {"log_uniform",
       {{"lower", kPositive}, {"upper", kPositive}},
       log_uniform,
       [](Point low, Point high) {
         const Arguments ends = uniform_ends(logged(low), logged(high));
         return Arguments{exp(ends[0]), exp(ends[1])};
       }},
      {"exponential",
       {{"rate", kPositive}},
       [](const Arguments& a) { return weibull({number_like(a[0], 1), 1 / a[0]}); }},
      {"gamma", {shape, {"rate", kPositive}}, gamma, gamma_arguments},
      {"inverse_gamma",
       {shape, scale},
       inverse_gamma,
       [](Point low, Point high) {
         return gamma_arguments({1 / high.x, 1 - high.level}, {1 / low.x, 1 - low.level});
       }},
      {"beta", {{"a", kPositive}, {"b", kPositive}}, beta, beta_arguments},
      {"weibull", {shape, scale}, weibull, weibull_arguments}};
  return kFamilies;
}

}  // namespace retrodict::impl
