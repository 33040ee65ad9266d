#pragma once

#include "contract/plot_data.h"

namespace retrodict::impl {

/// The quantiles of the finite draws in each of `rows`; NaN where there are none.
Band band_of(const Matrix& draws, const Indices& rows);

/// Evens out the Monte Carlo noise along a predictive band that came from `draws` draws, moving no
/// edge by more than that noise allows. `centre` is the model at the same points.
void even_out(Band& band, const Vector& centre, size_t draws);

}  // namespace retrodict::impl
