#pragma once

#include "contract/plot_data.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// None for an optimiser, which has no draws. Throws Stopped.
std::vector<EffectPlot> effect_plots(const Candidate& candidate, const CandidateResult& found,
                                     Random random, const Budget& limit);

}  // namespace retrodict::impl
