#pragma once

#include "contract/asymptotics.h"
#include "contract/target.h"

namespace retrodict::impl {

struct GaussianGap {
  double distance = 1;  ///< also where no Gaussian exists, as when θ̂ lies on a bound
  size_t modes = 0;
  bool measured = true;
};

/// The total variation, in the user's own parameters, between a posterior and its limiting
/// Gaussian; or its Laplace fit, where the information is singular and there is no such limit.
GaussianGap gaussian_gap(const TargetPtr& posterior, bool singular, const Context& context);

/// The slope of log distance against log N over the last steps.
double closing_rate(const std::vector<Asymptotics::Step>& steps);

}  // namespace retrodict::impl
