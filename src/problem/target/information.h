#pragma once

// The least-squares structure of a likelihood, as functions of the parameters.

#include "problem/target/parameterisation.h"

namespace retrodict::impl {

/// The whitened residuals; unset unless all the noise is Gaussian.
Node all_residuals(const Model& model);

/// Whether some parameter moves the spread of Gaussian noise.
bool has_random_noise(const Model& model);

/// The parameters' elements that Gaussian noise depends on, and the means do not.
Indices noise_parameters(const Model& model);

/// The rows of a square root of the Fisher information; 0 where the likelihood has none.
size_t information_rows(const Model& model);

/// That root times a direction, given as one for each of `sources`.
Node information_column(const Model& model, const Parameterisation& parameterisation,
                        const std::vector<Node>& sources, const std::vector<Node>& directions);

/// The same as a function of the parameters themselves, and without the rows that the sources do
/// not move. Unset where that leaves none.
Node information_along(const Model& model, const std::vector<Node>& sources,
                       const std::vector<Node>& directions);

}  // namespace retrodict::impl
