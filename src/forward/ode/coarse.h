#pragma once

#include "forward/forward_model.h"

namespace retrodict::impl {

/// The same equations at a loose tolerance, which soon give up on a hard point. Null if the model
/// is not an ODE.
std::shared_ptr<ForwardModel> coarse_ode(const ForwardModel& model);

}  // namespace retrodict::impl
