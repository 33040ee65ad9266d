#pragma once

// The posterior of one number, and of a whole vector. A number that is not known is NaN.

#include <array>
#include <memory>
#include <string>

#include "linalg/field_layout.h"

namespace retrodict::impl {

/// The standard normal quantile at 95%.
inline constexpr double kScoreOf95 = 1.6448536269514722;

struct Quantity {
  std::string name;
  double mean = kNaN, sd = kNaN, mcse = kNaN;
  double q05 = kNaN, q50 = kNaN, q95 = kNaN;
  double rhat = kNaN, ess = kNaN, tail_ess = kNaN;  ///< from Markov chains only
};

/// A vector with more elements is left out of summary.json and draws.csv.
inline constexpr size_t kMostListedElements = 5000;

/// A long vector or a field, element by element.
struct VectorSummary {
  std::string name;
  Indices shape;
  std::vector<std::string> labels;  ///< each element's subscript; empty where it is its position
  Vector mean, sd, mcse, q05, q50, q95;
  Matrix draws;                               ///< a thinned set, equally weighted: a row for each
  std::shared_ptr<const FieldLayout> layout;  ///< null unless it is a field over points
  Indices sensors;                            ///< the elements that are observed on their own

  bool is_long() const { return mean.size() > kMostListedElements; }
  /// Its statistics in the order in which they are stored.
  std::array<const Vector*, 6> statistics() const { return {&mean, &sd, &mcse, &q05, &q50, &q95}; }
  /// Sets the quantiles to those of normal distributions with these means and sds.
  void set_normal_quantiles();
};

/// The draws that are kept of a vector with that many elements: 100, or fewer to stay within 16 MB,
/// but at least 4.
size_t thinned_draws(size_t elements);

}  // namespace retrodict::impl
