#pragma once

#include "contract/plot_data.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// What the report needs beyond the result. It starts no simulator and counts no evaluations.
PlotData gather_plot_data(const Problem& problem, const Result& result);

}  // namespace retrodict::impl
