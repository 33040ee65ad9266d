#include "distributions/categories.h"

#include <numeric>

#include "distributions/special.h"

namespace retrodict::impl {
namespace {

/// A term for each row: 0, or NaN where an element is negative.
Node none_negative(const RowVectors& rows) {
  const Node shortfall = RowVectors{min(rows.values, 0), rows.width}.sums();
  return select(less_equal(0, shortfall), rows.values.graph().constant(0), kNaN);
}

/// The nearest of `count` positions from 0, so that a datum outside the support picks something.
Node nearest_position(Node position, size_t count) {
  return min(max(position, 0), static_cast<double>(count - 1));
}

/// Completes a law on 1 to `count`, given its tails at the cuts between them, numbered from 0.
Distribution on_categories(Distribution result, size_t count,
                           const std::function<Tails(Node cut)>& tails_at) {
  Graph& graph = result.centre.graph();
  result.lower = graph.constant(1);
  result.upper = graph.constant(static_cast<double>(count));
  result.discrete = true;
  result.tails = [=, most = result.upper](Node x) {
    const Node from_zero = apply(Op::floor, {x}) - 1;
    return within_counts(from_zero, most - 1, tails_at(nearest_position(from_zero, count - 1)));
  };
  result.quantile = [=, first = result.lower](const Tails& p) {
    Node category = first;
    for (size_t cut = 0; cut + 1 < count; ++cut) {
      const Tails there = tails_at(first.graph().constant(static_cast<double>(cut)));
      category = category + less(there.below - there.above, p.below - p.above);
    }
    return category;
  };
  return result;
}

}  // namespace

Distribution categorical(const RowVectors& probabilities) {
  const Node p = probabilities.values;
  const size_t count = probabilities.width;
  const Node sums = probabilities.sums();
  Vector categories(count);
  std::iota(categories.begin(), categories.end(), 1.0);
  const auto log_density = [=](Node x) {
    const Node position = nearest_position(x - 1, count);
    // The logarithms are taken wherever there are fewer.
    const Node chosen =
        probabilities.count() == 1 ? gather(log(p), position) : log(probabilities.at(position));
    return Terms{chosen, -log(sums), none_negative(probabilities)};
  };
  const Node mean =
      matmul(p, p.graph().constant(std::move(categories)), probabilities.count(), count, 1) / sums;
  return on_categories(
      {.log_density = log_density, .centre = mean}, count,
      [=, below = probabilities.running_sums(), above = probabilities.sums_after()](Node cut) {
        return Tails{log(below.at(cut) / sums), log(above.at(cut) / sums)};
      });
}

// inv_logit(b) − inv_logit(a) = inv_logit(b) inv_logit(−a) (1 − exp(a − b)), in which nothing
// cancels. The first category has no a, and the last no b.
Distribution ordered_logistic(Node eta, const RowVectors& cuts) {
  const size_t width = cuts.width;
  const auto tails_at = [=](Node cut) {
    const Node margin = cuts.at(cut) - eta;
    return Tails{-softplus(-margin), -softplus(margin)};
  };
  const auto log_density = [=](Node x) {
    const Node has_above = less_equal(x, static_cast<double>(width));
    const Node has_below = less(1, x);
    Terms terms{times(has_above, tails_at(nearest_position(x - 1, width)).below),
                times(has_below, tails_at(nearest_position(x - 2, width)).above)};
    if (width == 1) return terms;
    const RowVectors gaps{cuts.columns(1, width - 1).values - cuts.columns(0, width - 1).values,
                          width - 1};
    const RowVectors log_shares{log_complement(-gaps.values), width - 1};
    terms.push_back(
        times(has_above * has_below, log_shares.at(nearest_position(x - 2, width - 1))));
    terms.push_back(none_negative(gaps));
    return terms;
  };
  Node mean = eta.graph().constant(1);
  for (size_t k = 0; k < width; ++k) mean = mean + inv_logit(eta - cuts.columns(k, 1).values);
  return on_categories({.log_density = log_density, .centre = mean}, width + 1, tails_at);
}

Distribution multinomial(const RowVectors& probabilities, Node totals) {
  const Node p = probabilities.values;
  const size_t width = probabilities.width;
  const Node sums = probabilities.sums();
  const auto log_density = [=](Node x) {
    const Node trials = RowVectors{x, width}.sums();
    const Node of_row =
        log_gamma(trials + 1) - times(trials, log(sums)) + none_negative(probabilities);
    return Terms{times(x, log(p)), -log_gamma(x + 1),
                 fill_rows(of_row / static_cast<double>(width), width)};
  };
  // Each count is binomial, among the trials that the earlier categories left.
  const auto quantile = [=](const Tails& levels) {
    const RowVectors scores{normal_score(levels), width};
    const RowVectors after = probabilities.sums_after();
    std::vector<RowVectors> drawn;
    Node left = totals;
    for (size_t k = 0; k + 1 < width; ++k) {
      const Node own = probabilities.columns(k, 1).values;
      const Node share = times(own, 1 / (own + after.columns(k, 1).values));
      drawn.push_back(
          {count_quantile(scores.columns(k, 1).values, left * min(share, 1), -1 / max(left, 1))});
      left = left - drawn.back().values;
    }
    drawn.push_back({left});
    return join_columns(drawn).values;
  };
  return {.lower = p.graph().constant(0),
          .log_density = log_density,
          .quantile = quantile,
          .centre = p * fill_rows(totals / sums, width),
          .rows = probabilities.count(),
          .joint = true,
          .discrete = true};
}

}  // namespace retrodict::impl
