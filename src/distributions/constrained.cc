#include "distributions/constrained.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "distributions/special.h"

namespace retrodict::impl {
namespace {

/// How far past 1 rounding may carry the sum of a simplex's elements.
constexpr double kSumSlack = 1e-12;

/// 1 if every element of a test is 1, and else 0.
Node all_true(Node test) { return equal(sum(1 - test), 0); }

/// A joint log density as a term that is added once for each element of x.
Terms shared_among(Node log_density, Node x) {
  return {log_density * (1 / static_cast<double>(x.size()))};
}

/// For coordinates that are the logits of independent beta variables.
void set_logit_beta_scores(Constraint& constraint, Node a, Node b) {
  constraint.from_normal = [=](Node scores) {
    const auto [log_share, log_rest] = log_beta_quantile(normal_tails(scores), a, b);
    return log_share - log_rest;
  };
  constraint.to_normal = [=](Node, Node u) {
    const Node share = inv_logit(u);
    return substitute({normal_score(beta_tails(share, a, b))},
                      {{log(share), -softplus(-u)}, {log1p(-share), -softplus(u)}})[0];
  };
}

/// Stick breaking: a coordinate is the logit of an element's share of what the earlier ones left.
Constraint simplex(size_t rows, size_t width) {
  const size_t breaks = width - 1;
  Constraint result{.rule = rows == 1 ? "sum to 1" : "have rows that sum to 1"};
  for (size_t row = 0; row < rows; ++row) {
    Indices sources(breaks);
    std::iota(sources.begin(), sources.end(), row * breaks);
    for (const size_t source : sources) result.free.push_back(source + row);
    result.determined.push_back({row * width + breaks, 1, -1, std::move(sources)});
  }
  const auto last = [=](Node x) { return max(1 - RowVectors{x, breaks}.sums(), 0); };
  const auto with_last = [=](Node x, Node rest) { return join_columns({{x, breaks}, {rest}}); };
  const auto all_elements = [=](Node x) { return with_last(x, last(x)).values; };
  const auto holds = [=](Node x) {
    return all_true(less_equal(RowVectors{x, breaks}.sums(), 1 + kSumSlack));
  };
  result.all_elements = all_elements;
  result.holds = holds;
  result.image = [=](Node x, Node u) {
    const RowVectors log_left = RowVectors{-softplus(u), breaks}.running_sums();
    const Node log_x = u + log_left.values;
    const Node log_last = log_left.columns(breaks - 1, 1).values;
    return Constraint::Image{{{x, exp(log_x)},
                              {last(x), exp(log_last)},
                              {all_elements(x), exp(with_last(log_x, log_last).values)}},
                             sum(log_x) + sum(log_last)};
  };
  result.coordinates = [=](Node x) {
    // The last element rounds to 0 long before the others do, and still needs a coordinate.
    const Node rest = max(last(x), std::numeric_limits<double>::min());
    return select(holds(x), log(x) - log(with_last(x, rest).sums_after().values), kNaN);
  };
  return result;
}

/// The elements above the diagonal of a correlation matrix, row by row. Their coordinates are
/// 2 atanh of the partial correlations of a C-vine (Lewandowski, Kurowicka and Joe 2009): that of
/// the pair (i, j) is given the variables before i.
class Correlations {
 public:
  Correlations(Graph& graph, size_t size) : size_(size) {
    Vector mirrored;
    Vector later;
    for (size_t i = 0; i < size; ++i) {
      for (size_t j = i + 1; j < size; ++j) {
        upper_.push_back(i * size + j);
        mirrored.push_back(j * size + i);
        later.push_back(size - i - 2);
      }
    }
    lower_ = graph.constant(std::move(mirrored));
    later_levels_ = graph.constant(std::move(later));
    identity_ = graph.constant(Matrix::identity(size).values());
  }

  const Indices& positions() const { return upper_; }
  /// For each pair, the number of levels of the vine after its own.
  Node later_levels() const { return later_levels_; }

  std::vector<Constraint::Determined> determined() const {
    std::vector<Constraint::Determined> elements;
    for (size_t i = 0; i < size_; ++i) {
      for (size_t j = 0; j < i; ++j) elements.push_back({i * size_ + j, 0, 1, {pair(j, i)}});
      elements.push_back({i * size_ + i, 1});
    }
    return elements;
  }

  Node matrix(Node x) const {
    Indices sources;
    for (size_t i = 0; i < size_; ++i) {
      for (size_t j = 0; j < size_; ++j)
        sources.push_back(i == j ? x.size() : pair(std::min(i, j), std::max(i, j)));
    }
    return gather(concatenate({x, x.graph().constant(1)}), sources);
  }

  Node is_positive_definite(Node x) const { return 1 - apply(Op::is_nan, {sum(factor(x))}); }

  Node log_determinant(Node x) const {
    return select(is_positive_definite(x), 2 * sum(log(diagonal(factor(x), size_))), 0);
  }

  Constraint::Image image(Node x, Node u) const {
    const size_t cells = size_ * size_;
    const Node log_unexplained = 2 * std::numbers::ln2 + u - 2 * softplus(u);  // log(1 − z²)
    const RowVectors log_left =
        RowVectors{scatter(log_unexplained, lower_ + 1, cells), size_}.running_sums();
    const Node root = (scatter(apply(Op::tanh, {0.5 * u}), lower_, cells) + identity_) *
                      exp(0.5 * log_left.values);
    const Node product = matmul(root, transpose(root, size_, size_), size_, size_, size_);
    return {{{x, gather(product, upper_)},
             {factor(x), root},
             {log_determinant(x), sum(log_unexplained)}},
            sum((1 + 0.5 * later_levels_) * log_unexplained - std::numbers::ln2)};
  }

  Node coordinates(Node x) const {
    const Node root = factor(x);
    const RowVectors later = RowVectors{square(root), size_}.sums_after();
    const Node entry = gather(root, lower_);
    // The rows of `later` are one shorter than the matrix's.
    const Node row = apply(Op::floor, {(lower_ + 0.5) / static_cast<double>(size_)});
    const Node length = sqrt(square(entry) + gather(later.values, lower_ - row));
    return log(length + entry) - log(length - entry);
  }

 private:
  /// For i < j.
  size_t pair(size_t i, size_t j) const { return i * size_ - i * (i + 1) / 2 + (j - i - 1); }
  Node factor(Node x) const { return cholesky(matrix(x), size_); }

  size_t size_;
  Indices upper_;
  Node lower_, later_levels_, identity_;
};

/// A row's first element, and the logarithms of the gaps, once the bounds are taken away.
class Gaps {
 public:
  Gaps(const Distribution& base, size_t width)
      : bounds_{.lower = base.lower, .upper = base.upper},
        width_(width),
        sign_(base.upper && !base.lower ? -1 : 1) {}

  /// A row's first element, and then each less the one before.
  RowVectors differences(Node x) const {
    const RowVectors all{x, width_};
    const Node steps = all.columns(1, width_ - 1).values - all.columns(0, width_ - 1).values;
    return join_columns({all.columns(0, 1), {steps, width_ - 1}});
  }
  RowVectors later(const RowVectors& all) const { return all.columns(1, width_ - 1); }

  Node coordinates_of_unbounded(Node v) const {
    const RowVectors steps = differences(sign_ * v);
    return join_columns({steps.columns(0, 1), {log(later(steps).values), width_ - 1}}).values;
  }

  Constraint::Image image(Node x, Node u) const {
    const RowVectors all{u, width_};
    const RowVectors steps =
        join_columns({all.columns(0, 1), {exp(later(all).values), width_ - 1}});
    const Node v = sign_ * steps.running_sums().values;
    return {pieces_within_bounds(bounds_, x, v),
            sum(later(all).values) + log_stretch_of_bounds(bounds_, v)};
  }

 private:
  Distribution bounds_;
  size_t width_;
  double sign_;  ///< under an upper bound alone, the unbounded value falls as x rises
};

/// Given those before it, an order statistic is the least of the draws that remain, so its upper
/// tail is the base's to the power of their number (Rényi 1953).
void set_order_scores(Constraint& constraint, const Distribution& base, const Gaps& gaps,
                      Node remaining) {
  constraint.from_normal = [=, width = constraint.increasing](Node scores) {
    const Node above =
        RowVectors{normal_tails(scores).above / remaining, width}.running_sums().values;
    const Tails levels{log_complement(above), above};
    if (base.log_quantile && base.lower.is(0) && base.upper.is(1)) {
      const auto [log_x, log_rest] = base.log_quantile(levels);
      return gaps.coordinates_of_unbounded(log_x - log_rest);
    }
    return gaps.coordinates_of_unbounded(without_bounds(base, base.quantile(levels)));
  };
  constraint.to_normal = [=](Node x, Node) {
    const Node above = min(remaining * gaps.differences(base.tails(x).above).values, 0);
    return normal_score({log_complement(above), above});
  };
}

}  // namespace

Distribution dirichlet(const RowVectors& concentrations) {
  const Node a = concentrations.values;
  const size_t width = concentrations.width;
  const Node sums = concentrations.sums();
  return {.lower = a.graph().constant(0),
          .upper = a.graph().constant(1),
          .log_density =
              [=](Node x) {
                return Terms{times(a - 1, log(x)), -log_gamma_of_positive(a),
                             fill_rows(log_gamma(sums) / static_cast<double>(width), width)};
              },
          // Independent gamma variables over their sum
          .quantile =
              [=](const Tails& p) {
                const RowVectors logs{log_gamma_quantile(p, a), width};
                Node log_sum = logs.columns(0, 1).values;
                for (size_t k = 1; k < width; ++k)
                  log_sum = log_add_exp(log_sum, logs.columns(k, 1).values);
                return exp(logs.values - fill_rows(log_sum, width));
              },
          .centre = a / fill_rows(sums, width),
          .rows = concentrations.count(),
          .joint = true};
}

Distribution dirichlet_prior(const RowVectors& concentrations) {
  const size_t width = concentrations.width;
  const Distribution whole = dirichlet(concentrations);
  Constraint constraint = simplex(whole.rows, width);
  set_logit_beta_scores(constraint, concentrations.columns(0, width - 1).values,
                        concentrations.sums_after().values);
  return {.lower = whole.lower,
          .upper = whole.upper,
          .log_density =
              [density = whole.log_density, all_elements = constraint.all_elements](Node x) {
                Terms sums = density(all_elements(x));
                for (Node& term : sums) term = sum(term);
                return shared_among(add_terms(sums), x);
              },
          .constraint = std::make_shared<const Constraint>(std::move(constraint)),
          .rows = whole.rows,
          .joint = true};
}

Distribution lkj(Node eta, size_t size) {
  Graph& graph = eta.graph();
  const Correlations pairs(graph, size);
  Constraint constraint{.rule = "be a correlation matrix",
                        .free = pairs.positions(),
                        .determined = pairs.determined(),
                        .all_elements = [=](Node x) { return pairs.matrix(x); },
                        .holds = [=](Node x) { return pairs.is_positive_definite(x); },
                        .image = [=](Node x, Node u) { return pairs.image(x, u); },
                        .coordinates = [=](Node x) { return pairs.coordinates(x); }};
  // The partial correlations are independent, and beta(shape, shape) on the range from −1 to 1.
  const Node shape = eta + 0.5 * pairs.later_levels();
  set_logit_beta_scores(constraint, shape, shape);
  const Node log_constant = sum((2 * shape - 1) * std::numbers::ln2 + log_beta(shape, shape));
  return {.lower = graph.constant(-1),
          .upper = graph.constant(1),
          .log_density =
              [=](Node x) {
                return shared_among(times(eta - 1, pairs.log_determinant(x)) - log_constant, x);
              },
          .constraint = std::make_shared<const Constraint>(std::move(constraint)),
          .joint = true};
}

Distribution ordered(const Distribution& base, size_t rows, size_t width) {
  const Gaps gaps(base, width);
  Constraint constraint{
      .rule = rows == 1 ? "increase" : "increase along each row",
      .free = Indices(rows * width),
      .increasing = width,
      .all_elements = [](Node x) { return x; },
      .holds =
          [=](Node x) { return all_true(less_equal(0, gaps.later(gaps.differences(x)).values)); },
      .image = [=](Node x, Node u) { return gaps.image(x, u); },
      .coordinates =
          [=](Node x) { return gaps.coordinates_of_unbounded(without_bounds(base, x)); }};
  std::iota(constraint.free.begin(), constraint.free.end(), 0);
  double log_orders = 0;  // log width!, by which a proper density rises
  if (base.proper()) {
    Vector remaining(width);
    std::iota(remaining.rbegin(), remaining.rend(), 1.0);
    for (const double count : remaining) log_orders += std::log(count);
    set_order_scores(constraint, base, gaps,
                     repeat_row(base.centre.graph().constant(remaining), rows));
  }
  return {.lower = base.lower,
          .upper = base.upper,
          .log_density =
              [=](Node x) {
                Terms terms = base.log_density(x);
                terms.push_back(x.graph().constant(log_orders / width));
                return terms;
              },
          .constraint = std::make_shared<const Constraint>(std::move(constraint)),
          .rows = rows,
          .joint = true};
}

}  // namespace retrodict::impl
