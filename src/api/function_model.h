#pragma once

#include "forward/simulator/simulator.h"
#include "retrodict/simulator.h"

namespace retrodict::impl {

/// A user's function as a forward model, behind the store if it is costly.
std::shared_ptr<ForwardModel> make_function_model(const Simulator& simulator,
                                                  const SimulatorSetup& setup);

}  // namespace retrodict::impl
