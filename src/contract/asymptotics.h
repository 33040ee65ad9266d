#pragma once

#include "contract/inference.h"

namespace retrodict::impl {

/// How a posterior nears its Gaussian limit.
struct Asymptotics {
  struct Step {
    size_t size = 1;    ///< N experiments, or as much information through a noise of γ = 1/√N
    Estimate distance;  ///< the total variation, averaged over data sets
    size_t modes = 0;   ///< with mass: the fewest in any of those data sets
  };
  struct Route {
    enum class Kind { noise, repeats, observations };
    explicit Route(Kind which) : kind(which) {}
    Kind kind;
    std::vector<Step> steps;
    double rate = kNaN;  ///< at the end the distance goes as N to this power; the theory says −½
  };
  std::string title, candidate;
  std::uint64_t seed = 1;
  std::vector<std::string> names;
  Vector truth;
  std::vector<std::string> undetermined;  ///< in words, where the information is singular
  double distance_now = kNaN;             ///< for the real data
  std::vector<Route> routes;
  size_t evaluations = 0;
  std::vector<Warning> warnings;  ///< all of them flag
};

}  // namespace retrodict::impl
