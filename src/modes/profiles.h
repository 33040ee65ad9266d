#pragma once

// Profile traces (Bates and Watts 1988): step one coordinate away from a mode, and maximise over
// the others. They follow a ridge round its bends, a plateau to its end and a funnel into its neck,
// where no draw from a fit near the mode would go.

#include "density/mixture.h"
#include "modes/search.h"

namespace retrodict::impl {

/// A Gaussian for each step, both ways along each of `axes`. Its weight is the Laplace estimate of
/// the mass there, over the mode's own. Throws Stopped.
std::vector<Component> trace_profiles(const Target& target, const Mode& mode, const Indices& axes);

}  // namespace retrodict::impl
