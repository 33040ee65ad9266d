#pragma once

// What a model gives at parameters that are already known: see Candidate.

#include "problem/model.h"

namespace retrodict::impl {

NamedRows report_quantities(const Model& model, const Matrix& parameters, Quantities which,
                            const Budget* limit);
Vector report_log_likelihood(const Model& model, const Matrix& parameters,
                             const Budget* limit = nullptr);
std::vector<Observed> report_observations(Model& model, const Matrix& parameters, Random& random,
                                          const Budget* limit);
std::vector<Observed> report_simulation(Model& model, const Matrix& parameters, Random& random);
Prediction report_prediction(Model& model, const Matrix& parameters, const NewInputs& inputs,
                             Random& random, const Budget* limit);

}  // namespace retrodict::impl
