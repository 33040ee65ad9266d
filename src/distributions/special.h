#pragma once

// Special functions as graph nodes. Probabilities go in and out as logarithms.

#include "distributions/distribution.h"

namespace retrodict::impl {

using Partial = Node (*)(const std::vector<Node>& arguments, Node result, size_t which);

/// One shared Special for each scalar function, so that equal calls are one node.
template <auto Function, class... Arguments>
Node each(Partial partial, Arguments... arguments) {
  constexpr size_t kCount = sizeof...(Arguments);
  static const auto kSpecial = std::make_shared<const Special>(
      Special{[](const double* a, [[maybe_unused]] const double* b,
                 [[maybe_unused]] const double* c, double* out, size_t count) {
                for (size_t i = 0; i < count; ++i) {
                  if constexpr (kCount == 1) out[i] = Function(a[i]);
                  if constexpr (kCount == 2) out[i] = Function(a[i], b[i]);
                  if constexpr (kCount == 3) out[i] = Function(a[i], b[i], c[i]);
                }
              },
              partial});
  return call(kSpecial, {arguments...});
}

/// log |Γ(x)|
Node log_gamma(Node x);
/// The same, but NaN unless x is positive.
Node log_gamma_of_positive(Node x);
Node log_beta(Node a, Node b);
Node trigamma(Node x);
/// log(1 − eˣ)
Node log_complement(Node x);

Tails normal_tails(Node z);
Node normal_score(const Tails& p);
/// The tails of a symmetric distribution at z, from the log of the smaller one.
Tails symmetric_tails(Node z, Node log_smaller);
/// The quantile of a symmetric distribution, from its left half as a function of log p.
Node symmetric_quantile(const Tails& p, const std::function<Node(Node)>& left_half);

// With location 0 and scale 1.
Terms student_log_density(Node z, Node freedom);
Tails student_tails(Node z, Node freedom);
Node student_left_quantile(Node log_p, Node freedom);

// With unit rate.
Tails gamma_tails(Node x, Node shape);
Node log_gamma_quantile(const Tails& p, Node shape);

Node log_beta_below(Node x, Node a, Node b);
Tails beta_tails(Node x, Node a, Node b);
Node beta_quantile(const Tails& p, Node a, Node b);
/// log x and log(1 − x) at that quantile.
std::pair<Node, Node> log_beta_quantile(const Tails& p, Node a, Node b);

/// Tails that hold for counts from 0 to `most`, carried on beyond them.
Tails within_counts(Node x, Node most, const Tails& inside);
/// The quantile at a normal score of counts with variance = mean + excess × mean²: Poisson for no
/// excess, negative binomial for a positive one, and binomial for −1 / trials.
Node count_quantile(Node score, Node mean, Node excess);

// The arguments with which a family has the quantile x1 at p1 and x2 at p2.
double gamma_shape_for_ratio(double ratio, double p1, double p2);
std::pair<double, double> beta_for_quantiles(double x1, double p1, double x2, double p2);

}  // namespace retrodict::impl
