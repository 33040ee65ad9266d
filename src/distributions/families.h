#pragma once

#include <string>

#include "distributions/distribution.h"

namespace retrodict::impl {

enum class Range { real, positive, non_negative, probability, count };

/// x is the quantile at `level`.
struct QuantilePoint {
  Node x;
  double level;
};

/// A named family of scalar distributions.
struct Family {
  struct Argument {
    std::string name;
    Range range = Range::real;
  };
  std::string name;
  std::vector<Argument> arguments;
  Distribution (*make)(const std::vector<Node>& arguments);
  /// The arguments for two quantiles, the lower first; null unless the family has two arguments.
  /// Gives none where it needs the quantiles to be single constants and they are not.
  std::vector<Node> (*from_quantiles)(const QuantilePoint& low,
                                      const QuantilePoint& high) = nullptr;
};

const std::vector<Family>& continuous_families();
const std::vector<Family>& count_families();

Distribution uniform(Node lower, Node upper);

}  // namespace retrodict::impl
