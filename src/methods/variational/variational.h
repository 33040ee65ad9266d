#pragma once

// Methods that fit a density or a set of particles to the posterior. See docs/variational.md.

#include "methods/approximation.h"

namespace retrodict::impl {

Approximation fit_laplace(const TargetPtr& target, const Context& context);
Approximation fit_vi(const TargetPtr& target, const Context& context);
Approximation fit_gmvi(const TargetPtr& target, const Context& context);
Approximation fit_svgd(const TargetPtr& target, const Context& context);
Approximation fit_normalising_flow(const TargetPtr& target, const Context& context);

}  // namespace retrodict::impl
