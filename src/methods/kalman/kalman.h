#pragma once

// Kalman methods: no derivatives, and one batch of model runs a step. They need Gaussian noise
// and a proper prior. See docs/kalman.md.

#include "methods/approximation.h"

namespace retrodict::impl {

Approximation fit_uki(const TargetPtr& target, const Context& context);
Approximation fit_gmki(const TargetPtr& target, const Context& context);
Approximation fit_eki(const TargetPtr& target, const Context& context);
Approximation fit_es_mda(const TargetPtr& target, const Context& context);
Approximation fit_aldi(const TargetPtr& target, const Context& context);

}  // namespace retrodict::impl
