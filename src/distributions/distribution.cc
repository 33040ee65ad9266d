#include "distributions/distribution.h"

#include <algorithm>
#include <cmath>

#include "distributions/constraint.h"
#include "distributions/families.h"
#include "distributions/rows.h"
#include "distributions/special.h"

namespace retrodict::impl {
namespace {

/// The share of each variance that is added to a covariance which is nearly singular, or might be.
constexpr double kJitter = 1e-10;
constexpr int kBisections = 48;

/// log P(from < X ≤ to), by whichever tail loses no digits. An unset end is infinite.
Node log_mass_between(const Distribution& base, Node from, Node to) {
  if (!from) return base.tails(to).below;
  const Tails low = base.tails(from);
  if (!to) return low.above;
  const Tails high = base.tails(to);
  const Node right = less(low.above, high.below);
  const Node larger = select(right, low.above, high.below);
  return larger + log_complement(select(right, high.above, low.below) - larger);
}

Node clamped(Node x, Node lower, Node upper) {
  if (lower) x = max(x, lower);
  return upper ? min(x, upper) : x;
}

/// The log density, and −∞ outside the support, whatever the formula gives there.
Node log_density_anywhere(const Distribution& distribution, Node x) {
  const Node density = add_terms(distribution.log_density(x));
  const Terms support = support_terms(distribution, x);
  return support.empty() ? density : select(add_terms(support), add_terms(support), density);
}

Node stable_factor(Node covariance, size_t size) {
  const Node variances = diagonal(covariance, size);
  if (covariance.is_constant()) {
    const Node exact = cholesky(covariance, size);
    const Node left = square(diagonal(exact, size)) / variances;
    if (std::ranges::all_of(left.values(), [](double share) { return share > 1e-13; }))
      return exact;
  }
  return cholesky(covariance + diagonal_matrix(kJitter * variances), size);
}

/// log x and log(1 − x) at a quantile of a law on [0, 1], by bisection on asinh(logit x).
std::pair<Node, Node> log_quantile_by_bisection(const std::function<Tails(Node)>& tails,
                                                const Tails& p) {
  Graph& graph = p.below.graph();
  const auto logit_at = [](Node place) { return 0.5 * (exp(place) - exp(-place)); };
  Node place = graph.constant(0);
  for (int i = 0; i < kBisections; ++i) {
    const Node logit = logit_at(place);
    const Node x = inv_logit(logit);
    const Node inside = clamped(x, graph.constant(0), graph.constant(1));
    const Tails there = tails(x);
    const Node odds =
        substitute({there.below - there.above},
                   {{log(inside), -softplus(-logit)}, {log1p(-inside), -softplus(logit)}})[0];
    place = place + std::ldexp(16.0, -i) * (less(odds, p.below - p.above) - 0.5);
  }
  return {-softplus(-logit_at(place)), -softplus(logit_at(place))};
}

}  // namespace

bool Distribution::proper() const {
  return constraint ? constraint->from_normal != nullptr : quantile != nullptr;
}

Node add_terms(const Terms& terms) {
  Node result = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) result = result + terms[i];
  return result;
}

Terms support_terms(const Distribution& distribution, Node x) {
  const Node zero = x.graph().constant(0);
  Terms terms;
  if (distribution.lower)
    terms.push_back(select(less_equal(distribution.lower, x), zero, -kInfinity));
  if (distribution.upper)
    terms.push_back(select(less_equal(x, distribution.upper), zero, -kInfinity));
  if (distribution.constraint)
    terms.push_back(select(distribution.constraint->holds(x), zero, -kInfinity));
  return terms;
}

Distribution truncated(const Distribution& base, Node lower, Node upper) {
  if (lower && base.lower) lower = max(lower, base.lower);
  if (upper && base.upper) upper = min(upper, base.upper);
  const Node log_mass = log_mass_between(base, lower, upper);
  Distribution result{.lower = lower ? lower : base.lower, .upper = upper ? upper : base.upper};
  result.log_density = [=](Node x) {
    Terms terms = base.log_density(x);
    terms.push_back(-log_mass);
    return terms;
  };
  result.tails = [=](Node x) {
    const Node inside = clamped(x, lower, upper);
    return Tails{log_mass_between(base, lower, inside) - log_mass,
                 log_mass_between(base, inside, upper) - log_mass};
  };
  const auto in_base = [=](const Tails& p) {
    Tails whole{p.below + log_mass, p.above + log_mass};
    if (lower) whole.below = log_add_exp(whole.below, base.tails(lower).below);
    if (upper) whole.above = log_add_exp(whole.above, base.tails(upper).above);
    return whole;
  };
  result.quantile = [=](const Tails& p) {
    return clamped(base.quantile(in_base(p)), lower, upper);
  };
  if (base.log_quantile)
    result.log_quantile = [=](const Tails& p) { return base.log_quantile(in_base(p)); };
  result.centre = clamped(base.centre, lower, upper);
  return result;
}

Distribution censored(const Distribution& base, Node lower, Node upper, Node valid) {
  Distribution result{.tails = base.tails, .centre = base.centre, .discrete = base.discrete};
  result.log_density = [=](Node x) {
    Node density = log_density_anywhere(base, x);
    if (lower) density = select(less_equal(x, lower), base.tails(lower).below, density);
    if (upper) {
      const Node before = base.discrete ? -apply(Op::floor, {1 - upper}) : upper;
      density = select(less_equal(upper, x), base.tails(before).above, density);
    }
    return Terms{density, select(valid, x.graph().constant(0), kNaN)};
  };
  result.quantile = [=](const Tails& p) { return clamped(base.quantile(p), lower, upper); };
  return result;
}

Distribution mixture(std::vector<Node> weights, const std::vector<Distribution>& parts) {
  const Node whole = add_terms(weights);
  for (Node& weight : weights) weight = weight / abs(whole);  // negative ones stay so
  const auto log_average = [=](const auto& log_value) {
    Node average = log(weights[0]) + log_value(parts[0]);
    for (size_t k = 1; k < parts.size(); ++k) {
      average = log_add_exp(average, log(weights[k]) + log_value(parts[k]));
    }
    return average;
  };
  Distribution result{.lower = parts[0].lower,
                      .upper = parts[0].upper,
                      .centre = whole.graph().constant(0),
                      .discrete = parts[0].discrete};
  for (size_t k = 0; k < parts.size(); ++k) {
    result.lower = result.lower && parts[k].lower ? min(result.lower, parts[k].lower) : Node{};
    result.upper = result.upper && parts[k].upper ? max(result.upper, parts[k].upper) : Node{};
    result.centre = result.centre + weights[k] * parts[k].centre;
  }
  result.log_density = [=](Node x) {
    return Terms{
        log_average([&](const Distribution& part) { return log_density_anywhere(part, x); })};
  };
  result.tails = [=](Node x) {
    const auto of = [&](const Distribution& part) {
      return part.tails(part.discrete ? x : clamped(x, part.lower, part.upper));
    };
    return Tails{log_average([&](const Distribution& part) { return of(part).below; }),
                 log_average([&](const Distribution& part) { return of(part).above; })};
  };
  // The quantile lies between the parts' own.
  result.quantile = [=, tails = result.tails, discrete = result.discrete](const Tails& p) {
    Node low = parts[0].quantile(p);
    Node high = low;
    for (const Distribution& part : parts) {
      low = min(low, part.quantile(p));
      high = max(high, part.quantile(p));
    }
    if (discrete) low = low - 0.5;
    for (int i = 0; i < kBisections; ++i) {
      const Node middle = 0.5 * (low + high);
      const Tails there = tails(middle);
      const Node short_of = less(there.below - there.above, p.below - p.above);
      low = select(short_of, middle, low);
      high = select(short_of, high, middle);
    }
    return discrete ? apply(Op::floor, {high}) : high;
  };
  const auto rounds = [](const Distribution& part) { return part.log_quantile != nullptr; };
  if (std::ranges::any_of(parts, rounds) && result.lower && result.upper && result.lower.is(0) &&
      result.upper.is(1)) {
    result.log_quantile = [tails = result.tails](const Tails& p) {
      return log_quantile_by_bisection(tails, p);
    };
  }
  return result;
}

Distribution zero_inflated(Node p, const Distribution& base) {
  const Node zero = p.graph().constant(0);
  const Node log_rest = log1p(-p);
  Distribution result{
      .lower = zero, .upper = base.upper, .centre = (1 - p) * base.centre, .discrete = true};
  result.log_density = [=](Node x) {
    const Node counted = log_rest + log_density_anywhere(base, x);
    return Terms{select(equal(x, 0), log_add_exp(log(p), counted), counted),
                 select(less_equal(0, p), zero, kNaN)};
  };
  result.tails = [=](Node x) {
    const Tails own = base.tails(x);
    return within_counts(x, x.graph().constant(kInfinity),
                         {log_add_exp(log(p), log_rest + own.below), log_rest + own.above});
  };
  result.quantile = [=](const Tails& level) {
    const Node above = min(level.above - log_rest, 0);
    return select(less(above, 0), base.quantile({log_complement(above), above}), 0);
  };
  return result;
}

Distribution multi_normal(Node mean, Node covariance, size_t size, size_t rows) {
  const Node factor = stable_factor(covariance, size);
  const auto residual = [=](Node x) {
    return whiten_rows(factor, {spread(mean - x, rows * size), size});
  };
  return {.log_density =
              [=](Node x) {
                return Terms{-0.5 * square(residual(x)),
                             repeat_row(-log(diagonal(factor, size)) - 0.5 * kLogTwoPi, rows)};
              },
          .quantile =
              [=](const Tails& p) { return mean + colour_rows(factor, {normal_score(p), size}); },
          .centre = mean,
          .location = mean,
          .factor = factor,
          .residual = residual,
          .rows = rows,
          .joint = true};
}

Distribution flat(Node lower, Node upper) {
  if (lower && upper) return uniform(lower, upper);
  return {.lower = lower, .upper = upper, .log_density = [](Node x) {
            return Terms{x.graph().constant(0)};
          }};
}

}  // namespace retrodict::impl
