#pragma once

// Methods that fit a density or a set of particles to the posterior. See docs/variational.md.

#include "methods/approximation.h"

namespace retrodict::impl {

Approximation fit_laplace(const TargetPtr& target, const Context& context);
Approximation fit_vi(const TargetPtr& target, const Context& context);
Approximation fit_gmvi(const TargetPtr& target, const Context& context);
Approximation fit_svgd(const TargetPtr& target, const Context& context);
Approximation fit_normalising_flow(const TargetPtr& target, const Context& context);
/// The same from a search that has found a mode.
Approximation fit_normalising_flow_from(const Search& search, const Context& context);

}  // namespace retrodict::impl
