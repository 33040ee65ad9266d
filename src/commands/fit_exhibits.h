#pragma once

#include "contract/exhibits.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// The data beside one candidate's fit to them, for each of the first few observed names.
std::vector<FitExhibit> fit_exhibits(const Problem& problem, const Result& result, size_t candidate,
                                     const Random& random);

}  // namespace retrodict::impl
