#include "distributions/beta_binomial.h"
#include "distributions/families.h"
#include "distributions/saddle_point.h"
#include "distributions/special.h"

namespace retrodict::impl {
namespace {

std::vector<InformationRow> one_row(Node argument, Node weight) {
  return {InformationRow{InformationTerm{argument, weight}}};
}

Node whole(Node x) { return apply(Op::floor, {x}); }

/// `excess` is as in count_quantile. Adds the term that fails the point unless `valid` holds.
Distribution counts(Distribution result, Node mean, Node excess, Node valid) {
  Graph& graph = mean.graph();
  result.lower = graph.constant(0);
  result.centre = mean;
  result.discrete = true;
  result.quantile = [=](const Tails& p) { return count_quantile(normal_score(p), mean, excess); };
  result.tails = [tails = result.tails, most = result.upper](Node x) {
    return within_counts(x, most ? most : x.graph().constant(kInfinity), tails(whole(x)));
  };
  result.log_density = [density = result.log_density,
                        guard = select(valid, result.lower, kNaN)](Node x) {
    Terms terms = density(x);
    terms.push_back(guard);
    return terms;
  };
  return result;
}

/// log(Γ(a + k) / (Γ(a) aᵏ)). Past 1e6 the log gammas cancel badly, and their series is exact
/// enough.
Node log_rising_over_power(Node a, Node k) {
  return select(less(a, 1e6), log_gamma(k + a) - log_gamma_of_positive(a) - k * log(a),
                (k + a - 0.5) * log1p(k / a) - k);
}

Distribution poisson(const std::vector<Node>& a) {
  const Node mean = a[0];
  return counts({.log_density =
                     [=](Node k) {
                       if (is_huge(k)) return poisson_saddle_point(k, mean);
                       return Terms{times(k, log(mean)), -mean, -log_gamma(k + 1)};
                     },
                 .tails =
                     [=](Node k) {
                       const Tails waiting = gamma_tails(mean, k + 1);
                       return Tails{waiting.above, waiting.below};
                     },
                 .information = one_row(mean, 1 / sqrt(max(mean, 1e-300)))},
                mean, mean.graph().constant(0), less_equal(0, mean));
}

Distribution negative_binomial(const std::vector<Node>& a) {
  const Node mean = a[0];
  const Node dispersion = a[1];
  const Node both = mean + dispersion;
  Distribution result{
      .log_density =
          [=](Node k) {
            if (is_huge(k)) {
              // dispersion / (k + dispersion) times a binomial with k successes, and that many
              // failures
              Terms terms = binomial_saddle_point({k, log(mean) - log(both)},
                                                  {dispersion, -log1p(mean / dispersion)},
                                                  (mean - k) * (dispersion / both));
              terms.push_back(-log1p(k / dispersion));
              return terms;
            }
            const Node rising = log_rising_over_power(dispersion, k);
            return Terms{times(k, log(mean)), -((k + dispersion) * log1p(mean / dispersion)),
                         rising, -log_gamma(k + 1)};
          },
      .tails =
          [=](Node k) {
            return Tails{log_beta_below(dispersion / both, dispersion, k + 1),
                         log_beta_below(mean / both, k + 1, dispersion)};
          }};
  if (dispersion.is_constant()) {  // its own information has no closed form
    result.information = one_row(mean, sqrt(dispersion / max(mean * both, 1e-300)));
  }
  return counts(result, mean, 1 / dispersion, less_equal(0, mean));
}

Distribution binomial(const std::vector<Node>& a) {
  const Node trials = a[0];
  const Node p = a[1];
  return counts(
      {.upper = trials,
       .log_density =
           [=](Node k) {
             // One logarithm in place of two, which are most of a logistic model's cost.
             if (trials.is_constant() && trials.values() == Vector{1})
               return Terms{log((1 - k) + (2 * k - 1) * p)};
             if (is_huge(trials) || !trials.is_constant()) {
               // From whichever of p and 1 − p is smaller, and so is not rounded.
               const Node surplus =
                   select(less(p, 0.5), trials * p - k, (trials - k) - trials * (1 - p));
               return binomial_saddle_point({k, log(p)}, {max(trials - k, 0), log1p(-p)}, surplus);
             }
             return Terms{times(k, log(p)), times(trials - k, log1p(-p)),
                          log_gamma(trials + 1) - log_gamma(k + 1) - log_gamma(trials - k + 1)};
           },
       .tails =
           [=](Node k) {
             return Tails{log_beta_below(1 - p, trials - k, k + 1),
                          log_beta_below(p, k + 1, trials - k)};
           },
       .information = one_row(p, sqrt(trials / max(p * (1 - p), 1e-300)))},
      trials * p, -1 / max(trials, 1), less_equal(0, p * (1 - p)));
}

Distribution beta_binomial(const std::vector<Node>& arguments) {
  const Node trials = arguments[0];
  const Node a = arguments[1];
  const Node b = arguments[2];
  const auto log_density = [=](Node k) {
    const Node failures = max(trials - k, 0);
    return Terms{log_rising_over_power(a, k) - k * log1p(b / a),
                 log_rising_over_power(b, failures) - failures * log1p(a / b),
                 -log_rising_over_power(a + b, trials),
                 log_gamma(trials + 1) - log_gamma(k + 1) - log_gamma(failures + 1)};
  };
  Distribution result =
      counts({.upper = trials,
              .log_density = log_density,
              .tails = [=](Node k) { return beta_binomial_tails(k, trials, a, b); }},
             trials * a / (a + b), {}, less(0, min(a, b)));
  result.quantile = [=](const Tails& p) { return beta_binomial_quantile(p, whole(trials), a, b); };
  return result;
}

}  // namespace

const std::vector<Family>& count_families() {
  const Family::Argument mean{"mean", Range::non_negative};
  const Family::Argument p{"p", Range::probability};
  static const std::vector<Family> kFamilies{
      {"poisson", {mean}, poisson},
      {"negative_binomial", {mean, {"dispersion", Range::positive}}, negative_binomial},
      {"binomial", {{"trials", Range::count}, p}, binomial},
      {"beta_binomial",
       {{"trials", Range::count}, {"a", Range::positive}, {"b", Range::positive}},
       beta_binomial},
      {"bernoulli", {p}, [](const std::vector<Node>& a) {
         return binomial({a[0].graph().constant(1), a[0]});
       }}};
  return kFamilies;
}

}  // namespace retrodict::impl
