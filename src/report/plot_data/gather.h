#pragma once

#include "contract/plot_data.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// What the report needs beyond the result. It starts no simulator and counts no evaluations.
PlotData gather_plot_data(const Problem& problem, const Result& result);

/// The same, as part of a run. What its budget leaves no time for is left out, with a note.
PlotData gather_plot_data_in_time(const Problem& problem, const Budget& budget, Result& result);

}  // namespace retrodict::impl
