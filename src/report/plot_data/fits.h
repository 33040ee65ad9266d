#pragma once

#include "contract/plot_data.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// The data beside one candidate's fit to them, for each of the first few observed names.
std::vector<FitPlot> fit_plots(const Problem& problem, const Result& result, size_t candidate,
                               const Random& random, const Budget& limit);

}  // namespace retrodict::impl
