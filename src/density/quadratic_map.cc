#include "density/quadratic_map.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

using Term = QuadraticMap::Term;
using Regression = QuadraticMap::Regression;

/// Forward selection among all the terms, from their weighted inner products. Term i is
/// coordinate i, term d is the constant, and the quadratic ones follow.
class TermSelector {
 public:
  TermSelector(const Matrix& standard, const Vector& weights, double ess, bool curved)
      : dimension_(standard.rows() - 1), ess_(ess) {
    constexpr size_t kMostWithProducts = 32;  // beyond it, squares only
    for (size_t i = 0; i <= dimension_; ++i) terms_.push_back({i, dimension_});
    for (size_t i = 0; curved && i < dimension_; ++i) {
      for (size_t j = dimension_ > kMostWithProducts ? i : 0; j <= i; ++j) terms_.push_back({i, j});
    }
    Vector roots = weights;
    for (double& root : roots) root = std::sqrt(root);
    values_ = Matrix(terms_.size(), standard.cols());
    for (size_t t = 0; t < terms_.size(); ++t) {
      for (size_t n = 0; n < roots.size(); ++n) {
        values_(t, n) = roots[n] * standard(terms_[t].first, n) * standard(terms_[t].second, n);
      }
      squares_.push_back(dot(values_.row(t), values_.row(t)));
    }
    products_.resize(terms_.size());

    Matrix sizes = values_.row_block(0, dimension_);
    for (double& size : sizes.values()) size = std::abs(size);
    widening_ = sizes * transpose(values_.row_block(0, dimension_ + 1));
  }

  /// The regression of one coordinate on terms in the `allowed` ones. Each step is one column of
  /// a Cholesky factorisation of the inner products, pivoted on the most useful term.
  Regression regress(size_t coordinate, const std::vector<bool>& allowed, bool curved) {
    Vector unexplained = squares_;
    Vector with_residual = products(coordinate);
    Indices chosen;
    std::vector<Vector> columns;
    for (std::optional<size_t> next = dimension_; next;
         next = best_term(coordinate, allowed, curved, unexplained, with_residual)) {
      Vector column = products(*next);
      for (const Vector& earlier : columns) column = column - earlier[*next] * earlier;
      column = (1 / std::sqrt(unexplained[*next])) * column;
      for (size_t t = 0; t < terms_.size(); ++t) {
        unexplained[t] -= column[t] * column[t];
        with_residual[t] -= column[t] * column[coordinate];
      }
      chosen.push_back(*next);
      columns.push_back(std::move(column));
      if (2.0 * chosen.size() > ess_) break;
    }
    Matrix lower(chosen.size(), chosen.size());
    Vector projections;
    for (size_t c = 0; c < chosen.size(); ++c) {
      for (size_t r = c; r < chosen.size(); ++r) lower(r, c) = columns[c][chosen[r]];
      projections.push_back(columns[c][coordinate]);
    }
    // Fitted residuals are smaller than new ones will be.
    const double inflation = 1 + 2.0 * chosen.size() / ess_;
    return {pick(terms_, chosen), solve_lower_transposed(lower, projections),
            std::sqrt(inflation * std::max(unexplained[coordinate], kRoundOff))};
  }

  std::vector<Regression> regress_in_order(const Indices& order) {
    std::vector<Regression> regressions;
    std::vector<bool> allowed(dimension_ + 1);
    allowed.back() = true;
    for (size_t coordinate : order) {
      regressions.push_back(regress(coordinate, allowed, true));
      allowed[coordinate] = true;
    }
    return regressions;
  }

  /// Roughly the log-likelihood that a flow's first layer will gain in this order, by letting
  /// each coordinate's spread depend on an earlier one.
  double funnel_gain(const Indices& order) const {
    double total = 0;
    for (size_t i = 0; i < order.size(); ++i) {
      total += funnel_gain(order[i], std::span(order).first(i));
    }
    return total;
  }

  /// The coordinates, with those last that the others do most to bend or to widen.
  Indices order_by_curvature() {
    Indices order(dimension_);
    std::iota(order.begin(), order.end(), 0);
    Vector gains(dimension_);
    for (size_t i = 0; i < dimension_; ++i) {
      std::vector<bool> others(dimension_ + 1, true);
      others[i] = false;
      gains[i] = std::log(regress(i, others, false).spread / regress(i, others, true).spread) +
                 funnel_gain(i, order);
    }
    std::ranges::stable_sort(order, {}, [&](size_t i) { return gains[i]; });
    return order;
  }

 private:
  static constexpr double kRoundOff = 1e-13;

  /// The largest squared correlation of the coordinate's size with one of the others.
  double funnel_gain(size_t coordinate, std::span<const size_t> others) const {
    const double variance = 1 - std::pow(widening_(coordinate, dimension_), 2);
    double best = 0;
    for (size_t other : others) {
      if (other != coordinate) best = std::max(best, std::pow(widening_(coordinate, other), 2));
    }
    return best / std::max(variance, kRoundOff);
  }

  const Vector& products(size_t term) {
    if (products_[term].empty()) products_[term] = values_ * values_.row_block(term, 1).values();
    return products_[term];
  }

  /// A term must raise twice the log-likelihood by more than the best of so many would by chance.
  std::optional<size_t> best_term(size_t coordinate, const std::vector<bool>& allowed, bool curved,
                                  const Vector& unexplained, const Vector& with_residual) const {
    const double linear_bar = -std::expm1(-4 / ess_);
    // A weak quadratic term gains little and extrapolates badly.
    constexpr double kLeastExplained = 0.1;
    const double quadratic_bar =
        std::max(kLeastExplained, -std::expm1(-(6 + 2 * std::log(terms_.size())) / ess_));
    std::optional<size_t> best;
    double best_margin = 0;
    if (unexplained[coordinate] < kRoundOff) return best;
    for (size_t t = 0; t < (curved ? terms_.size() : dimension_); ++t) {
      if (!allowed[terms_[t].first] || !allowed[terms_[t].second]) continue;
      if (unexplained[t] <= 1e3 * kRoundOff * squares_[t]) continue;
      const double explained =
          with_residual[t] * with_residual[t] / (unexplained[t] * unexplained[coordinate]);
      const double margin = explained - (t < dimension_ ? linear_bar : quadratic_bar);
      if (margin > best_margin) {
        best = t;
        best_margin = margin;
      }
    }
    return best;
  }

  size_t dimension_;
  double ess_;
  std::vector<Term> terms_;
  Matrix values_;  ///< a row for each term, times the root of each point's weight
  Vector squares_;
  Matrix widening_;               ///< the weighted mean of |coordinate i| × term j
  std::vector<Vector> products_;  ///< of one term with all, found when first needed
};

double total_log_spread(const std::vector<Regression>& regressions) {
  double total = 0;
  for (const Regression& regression : regressions) total += std::log(regression.spread);
  return total;
}

Vector regression_at(const Regression& regression, const Matrix& standard) {
  Vector values(standard.cols());
  for (size_t t = 0; t < regression.terms.size(); ++t) {
    const std::span<const double> first = standard.row(regression.terms[t].first);
    const std::span<const double> second = standard.row(regression.terms[t].second);
    const double coefficient = regression.coefficients[t];
    for (size_t n = 0; n < values.size(); ++n) values[n] += coefficient * first[n] * second[n];
  }
  return values;
}

}  // namespace

QuadraticMap::QuadraticMap(const Matrix& points, const Vector& weights, double ess, bool curved)
    : centre_(points * weights) {
  Matrix squares = shifted(points, -1.0 * centre_);
  for (double& value : squares.values()) value *= value;
  scale_ = squares * weights;
  for (double& scale : scale_) scale = scale > 0 ? std::sqrt(scale) : 1;

  const size_t d = points.rows();
  order_.resize(d);
  std::iota(order_.begin(), order_.end(), 0);
  TermSelector selector(standardise(points), weights, ess, curved);
  regressions_ = selector.regress_in_order(order_);
  if (curved) {
    constexpr double kGainWorthReordering = 0.05;
    for (const Indices& order :
         {Indices(order_.rbegin(), order_.rend()), selector.order_by_curvature()}) {
      std::vector<Regression> rival = selector.regress_in_order(order);
      const double gain = total_log_spread(regressions_) - total_log_spread(rival) +
                          selector.funnel_gain(order) - selector.funnel_gain(order_);
      if (gain < kGainWorthReordering) continue;
      regressions_ = std::move(rival);
      order_ = order;
    }
  }
  funnel_gain_ = selector.funnel_gain(order_);
  Indices row_of(d + 1, d);
  for (size_t row = 0; row < d; ++row) row_of[order_[row]] = row;
  for (Regression& regression : regressions_) {
    for (Term& term : regression.terms) term = {row_of[term.first], row_of[term.second]};
  }
}

Matrix QuadraticMap::standardise(const Matrix& points) const {
  Matrix standard(points.rows() + 1, points.cols(), 1);
  for (size_t row = 0; row < order_.size(); ++row) {
    const size_t i = order_[row];
    for (size_t n = 0; n < points.cols(); ++n) {
      standard(row, n) = (points(i, n) - centre_[i]) / scale_[i];
    }
  }
  return standard;
}

Matrix QuadraticMap::restore(const Matrix& standard) const {
  Matrix points(order_.size(), standard.cols());
  for (size_t row = 0; row < order_.size(); ++row) {
    const size_t i = order_[row];
    for (size_t n = 0; n < points.cols(); ++n) {
      points(i, n) = centre_[i] + scale_[i] * standard(row, n);
    }
  }
  return points;
}

Matrix QuadraticMap::straighten(const Matrix& standard) const {
  Matrix result(order_.size(), standard.cols());
  for (size_t row = 0; row < order_.size(); ++row) {
    const Vector expected = regression_at(regressions_[row], standard);
    for (size_t n = 0; n < expected.size(); ++n) {
      result(row, n) = (standard(row, n) - expected[n]) / regressions_[row].spread;
    }
  }
  return result;
}

void QuadraticMap::bend(size_t row, std::span<double> values, const Matrix& standard) const {
  const Vector expected = regression_at(regressions_[row], standard);
  for (size_t n = 0; n < values.size(); ++n) {
    values[n] = expected[n] + regressions_[row].spread * values[n];
  }
}

double QuadraticMap::log_jacobian() const {
  double total = -total_log_spread(regressions_);
  for (double scale : scale_) total -= std::log(scale);
  return total;
}

}  // namespace retrodict::impl
