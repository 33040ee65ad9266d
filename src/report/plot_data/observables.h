#pragma once

#include "contract/plot_data.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// Each observable of a PEtab problem, by condition. None for any other problem, or where the
/// candidate's likelihood cannot be run at new times. Throws Stopped.
std::vector<FitPlot> observable_plots(const Problem& problem, const Result& result,
                                      size_t candidate, Random random, const Budget& limit);

}  // namespace retrodict::impl
