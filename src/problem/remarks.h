#pragma once

// What a problem says that its author may not mean. None of these stops or flags a run.

#include "problem/model.h"

namespace retrodict::impl {

using Models = std::vector<std::shared_ptr<Model>>;

/// On what is observed, and on `log_density`.
std::vector<Warning> remarks_on_likelihood(const Models& models);
/// On an ODE's events.
std::vector<Warning> remarks_on_events(const Model& model);

}  // namespace retrodict::impl
