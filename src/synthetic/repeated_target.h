#pragma once

#include "contract/target.h"

namespace retrodict::impl {

/// One data set's target, with its likelihood alone in both coordinates, since those are slow to
/// make.
struct Experiment {
  explicit Experiment(TargetPtr whole)
      : target(std::move(whole)),
        likelihood(target->variant({.with_prior = false})),
        own_likelihood(target->variant({.own_parameters = true, .with_prior = false})) {}
  TargetPtr target, likelihood, own_likelihood;
};

/// The posterior from several experiments: the prior once, times each one's likelihood to the
/// given power. The targets must differ in their data alone.
TargetPtr repeated_target(std::vector<Experiment> experiments, double power);

}  // namespace retrodict::impl
