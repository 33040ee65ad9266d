#include "problem/target/likelihood_bound.h"

#include <algorithm>

#include "formula/intervals.h"

namespace retrodict::impl {
namespace {

std::map<Node, Intervals> prior_supports(const Model& model) {
  std::map<Node, Intervals> supports;
  for (const size_t index : model.order) {
    const Parameter& parameter = model.parameters[index];
    const Distribution& prior = parameter.prior;
    const std::vector<Intervals> ends =
        enclose({prior.lower ? prior.lower : model.graph().constant(-kInfinity),
                 prior.upper ? prior.upper : model.graph().constant(kInfinity)},
                supports);
    Intervals& support = supports[parameter.value.node];
    for (size_t i = 0; i < std::max(ends[0].size(), ends[1].size()); ++i)
      support.push_back({ends[0][i % ends[0].size()].lower, ends[1][i % ends[1].size()].upper});
  }
  return supports;
}

double find_likelihood_bound(const Model& model) {
  std::vector<Node> terms;
  for (const Observation& observation : model.observations)
    terms.push_back(observation.log_likelihood);
  if (model.extra_log_density) terms.push_back(model.extra_log_density);
  const std::vector<Intervals> ranges = enclose(terms, prior_supports(model));
  double most = 0;
  for (size_t k = 0; k < terms.size(); ++k) {
    const double upper = ranges[k][0].upper;
    if (upper == -kInfinity) return upper;
    const bool is_probability = k < model.observations.size() && model.observations[k].law.discrete;
    most += is_probability ? std::min(upper, 0.0) : upper;
  }
  return most;
}

}  // namespace

double most_log_likelihood(const Model& model) {
  if (!model.likelihood_bound) model.likelihood_bound = find_likelihood_bound(model);
  return *model.likelihood_bound;
}

}  // namespace retrodict::impl
